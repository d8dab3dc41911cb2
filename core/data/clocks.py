"""Whether numbers keep step with the lines that they are on, as a clock's or a counter's do."""

import numpy as np

FEWEST_STEPS = 9  # to tell a pattern from chance
_FEWEST_TICKS = 20  # of a clock slower than the lines; fewer could be classes in order
_MOST_JUDGED = 5000


def rises_in_step(values: np.ndarray, recordings: np.ndarray | None = None) -> bool:
    """Whether values only rise, and by about as much on every line.

    A clock may jitter, pause, tick more slowly than the lines come, and start again: at the first
    line of each of the `recordings`, and now and then within one.
    """
    known = np.flatnonzero(np.isfinite(values[:_MOST_JUDGED]))
    values = values[known]
    steps = np.diff(values)
    within = np.ones(len(steps), bool) if recordings is None else np.diff(recordings[known]) == 0
    rises, falls = np.flatnonzero(within & (steps > 0)), steps[within & (steps < 0)]
    if len(rises) < FEWEST_STEPS or len(falls) > len(rises) // 20:
        return False
    step = np.median(steps[rises])
    if (falls > -5 * step).any():  # a restart falls a long way, and noise does not
        return False
    whole = bool((values % 1 == 0).all())
    if not _are_steady(steps[rises], 0.5 if whole else 0.25, whole):
        return False
    if len(rises) >= 0.8 * np.count_nonzero(within):
        return True
    return len(rises) >= _FEWEST_TICKS and _are_steady(np.diff(rises), 0.25, True)


def _are_steady(steps: np.ndarray, share: float, whole: bool) -> bool:
    """Whether most steps are within a share of the usual one. Whole ticks round it up or down."""
    usual = np.median(steps)
    if whole and usual <= 2:  # the gaps in a sorted column are often 1, 2 or 3 as well
        shares = np.array([np.mean(steps == size) for size in (1, 2, 3)])
        return bool(shares.max() >= 0.8 or (shares[1:] + shares[:-1]).max() >= 0.95)
    return bool(np.mean(np.abs(steps - usual) <= max(share * usual, whole)) >= 0.8)
