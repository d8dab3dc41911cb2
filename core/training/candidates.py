"""The networks that the search tries, for the settings that a config leaves open."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.settings import USUAL_RAMPS
from perceptui.core.model.choice import Picks
from perceptui.core.model.config import Config
from perceptui.core.model.familiarity import usual_size
from perceptui.core.training.plan import Plan, candidate_plans, is_calibration
from perceptui.core.training.trials import Fit, Size, size_on_board

_TINY, SMALL, _MEDIUM, _WIDE, _WIDEST = (8,), (16,), (32, 32), (48, 48), (64, 64)
_ROWS_FOR_LARGER = 300
_ROWS_FOR_A_RAMP, _MOST_RAMPED_CELLS = 2, 16_000_000
_THRESHOLDS, _ROWS_FOR_THRESHOLDS, _ROWS_A_NUMBER = 16, 100, 16
_RAMPS_DECAY = 0.5  # ramps vary less than a z-score, so their weights have to be larger
_LESS_DECAY, _MORE_DECAY = 0.25, 2.5
_MANY_COLUMNS, _TOP_FOR_A_BOARD = 10, (64, 32)
_CURVE_DECAYS = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0)


class Candidate(NamedTuple):
    picks: Picks
    plan: Plan
    size: Size


class Candidates:
    """Gives the usual network for a dataset, and others that differ from it or from a winner.

    Whoever gives layers or weights, or chooses another way to learn, has designed the network.
    Then only the decay is varied, and only where no one value suits such data.
    """

    def __init__(self, config: Config, dataset: Dataset) -> None:
        self._config, self._dataset = config, dataset
        self._classifies = dataset.encoder.classifies
        self._other_plans = candidate_plans(config, dataset)[1:]
        network, training = config.network, config.training
        self._shapes_open = (
            network.hidden is None
            and not (network.weights or network.biases)
            and (training.optimizer, training.rule) == ("adamw", "textbook")
            and not is_calibration(dataset)
        )

    @property
    def are_several(self) -> bool:
        if not self._config.training.search or self._dataset.window:
            return False
        return not self._dataset.encoder.detects and (self._shapes_open or bool(self._other_plans))

    @cached_property
    def usual(self) -> Candidate:
        return self.make(Picks())

    def make(self, picks: Picks, decay_factor: float = 1) -> Candidate:
        """With the defaults for what is open and `picks` do not give."""
        config, dataset = picks.fill(self._config), self._dataset.with_inputs(*picks.inputs)
        network, training = candidate_plans(config, dataset)[0]
        if self._shapes_open:
            picks = replace(picks, hidden=network.hidden)
        if self._config.training.weight_decay is None:
            decay = float(f"{training.weight_decay * decay_factor:.2g}")
            picks = replace(picks, weight_decay=decay)
            training = replace(training, weight_decay=decay)
        size = size_on_board(config, dataset, network, usual_size(dataset.encoder))
        return Candidate(picks, Plan(network, training), size)

    def fits(self, candidate: Candidate) -> bool:
        """A regression often needs floats. Where not even a tiny network fits, all are let in."""
        as_int16 = self._classifies or self.usual.size.fit is not Fit.YES
        fit = candidate.size.fit
        return fit is Fit.YES or (as_int16 and fit is Fit.AS_INT16) or self.none_fits

    def first(self) -> Iterator[Candidate]:
        """The usual network and a linear model. No shape suits a curve if its decay is far off."""
        yield self.usual
        if self._shapes_open:
            yield self.make(Picks(hidden=()))
        if not self._classifies:
            yield from self._other_decays(Picks())

    def smaller(self, winner: Candidate, small_too: bool) -> Iterator[Candidate]:
        if self._shapes_open and not self.fits(self.usual):
            yield from self._first_fitting(winner, (64,), (32,), SMALL, _TINY)
        if self._shapes_open and small_too:
            yield from self._first_fitting(winner, SMALL)

    def larger(self, winner: Candidate) -> Iterator[Candidate]:
        if not self._shapes_open:
            return
        hidden, ample = self.usual.plan.network.hidden, self._dataset.train.rows >= _ROWS_FOR_LARGER
        if max(hidden) < max(_WIDE) and (ample or not self._classifies):
            wider = _MEDIUM if hidden == SMALL else _WIDE if self._classifies else _WIDEST
            yield from self._first_fitting(winner, wider)
        ramped = self._first_fitting(winner, SMALL, _TINY, ramps=USUAL_RAMPS)
        yield from ramped
        if ample and not ramped:
            yield from self._first_fitting(winner, SMALL, ramps=USUAL_RAMPS // 2)
        yield from (stepped := self._with_thresholds(winner))
        if ample and not self._classifies:
            finer = self._first_fitting(winner, _MEDIUM, ramps=2 * USUAL_RAMPS)
            yield from finer or self._first_fitting(winner, _MEDIUM, ramps=USUAL_RAMPS)
        elif ample and not stepped:  # more ramps draw a sharper edge
            yield from self._first_fitting(winner, (16, 16), ramps=2 * USUAL_RAMPS)

    def selective(self) -> Iterator[Candidate]:
        """On the top columns alone: where most seem useless, or no network on them all fits."""
        dataset, selector = self._dataset, self._dataset.pool.selector
        is_open = self._shapes_open and self._config.data.top_columns is None
        if not is_open or len(selector.names) < _MANY_COLUMNS:
            return
        ranking = selector.ranking(dataset.train.source_rows)
        if ranking.is_sparse and 0 < (top := ranking.telling) <= len(selector.names) / 2:
            yield from self._first_fitting(None, (), top=top)
            shapes = (SMALL,) if self._classifies else (_MEDIUM, SMALL)
            yield from self._first_fitting(None, *shapes, top=top)
            yield from self._first_fitting(None, SMALL, ramps=USUAL_RAMPS, top=top)
            yield from (stepped := self._with_thresholds(None, top))
            if dataset.train.rows >= _ROWS_FOR_LARGER and not stepped:
                yield from self._first_fitting(None, (16, 16), ramps=2 * USUAL_RAMPS, top=top)
        if self.none_fits:
            tops = (top for top in _TOP_FOR_A_BOARD if top < len(selector.names))
            made = (self.make(Picks(SMALL, top_columns=top)) for top in tops)
            yield from islice((it for it in made if it.size.fit is not Fit.NO), 1)

    def retuned(self, winner: Candidate, has_rare_class: bool) -> Iterator[Candidate]:
        """The winner with less decay, with more, and with no balancing."""
        shape, training = replace(winner.picks, weight_decay=None), self._config.training
        if self._classifies:
            yield from self._other_decays(shape)
        if not self._shapes_open:
            return
        if self._classifies:
            yield from (self.make(shape, factor) for factor in (_LESS_DECAY, _MORE_DECAY))
            if has_rare_class and training.balance is None:
                yield self.make(replace(shape, balance=False), 2)
        elif (decay := winner.picks.weight_decay) is not None:
            less = [it for it in _CURVE_DECAYS if it < decay][-1:]
            more = [it for it in _CURVE_DECAYS if it > decay][:1]
            yield from (self.make(replace(shape, weight_decay=it)) for it in less + more)

    def _other_decays(self, shape: Picks) -> Iterator[Candidate]:
        for plan in self._other_plans:
            yield self.make(replace(shape, weight_decay=plan.training.weight_decay))

    def _first_fitting(
        self,
        winner: Candidate | None,
        *shapes: tuple[int, ...],
        ramps: int | None = None,
        top: int | None = None,
        thresholds: int | None = None,
    ) -> list[Candidate]:
        if ramps and not self._takes_ramps(ramps, top):
            return []
        # A classifier's decay follows from its size.
        decay = winner.picks.weight_decay if winner and not self._classifies else None
        factor = _RAMPS_DECAY if ramps and self._classifies else 1
        picks = Picks(None, ramps, decay, top_columns=top, thresholds=thresholds)
        made = (self.make(replace(picks, hidden=hidden), factor) for hidden in shapes)
        return next(([it] for it in made if self.fits(it)), [])

    def _with_thresholds(self, winner: Candidate | None, top: int | None = None) -> list[Candidate]:
        data, plain = self._config.data, self._dataset.with_inputs(None, top)
        numbers, rows = len(plain.encoder.number_inputs), plain.train.rows
        if (
            (data.ramps, data.thresholds) != (None, None)
            or rows < max(_ROWS_FOR_THRESHOLDS, _ROWS_A_NUMBER * numbers)
            or rows * (numbers + 2 * _THRESHOLDS) > _MOST_RAMPED_CELLS
            or self._dataset.with_inputs(None, top, _THRESHOLDS).encoder == plain.encoder
        ):
            return []
        return self._first_fitting(winner, SMALL, top=top, thresholds=_THRESHOLDS)

    def _takes_ramps(self, ramps: int, top: int | None) -> bool:
        dataset = self._dataset.with_inputs(None, top)
        inputs, rows = ramps * len(dataset.encoder.number_inputs), dataset.train.rows
        return (
            self._config.data.ramps is None
            and 0 < _ROWS_FOR_A_RAMP * inputs <= rows
            and inputs * rows <= _MOST_RAMPED_CELLS
            and self._dataset.with_inputs(ramps, top).encoder != dataset.encoder
        )

    @cached_property
    def none_fits(self) -> bool:
        return self.make(Picks(hidden=_TINY)).size.fit is Fit.NO
