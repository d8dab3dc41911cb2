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
    # Whole ticks of a clock round a step up or down.
    if not _mostly_within(steps[rises], 0.5 if (values % 1 == 0).all() else 0.25):
        return False
    if len(rises) >= 0.8 * np.count_nonzero(within):
        return True
    return len(rises) >= _FEWEST_TICKS and _mostly_within(np.diff(rises), 0.5, slack=1)


def _mostly_within(steps: np.ndarray, share: float, slack: int = 0) -> bool:
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) <= max(share * usual, slack)) >= 0.8)
