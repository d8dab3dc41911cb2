"""What a saved model keeps of its training rows: statistics, and none of the rows."""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from perceptui.core.data.coarse import grid_step, outward
from perceptui.core.data.encoder import Column, Encoder, LabelColumn, NumberColumn
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.familiarity import Familiarity, as_float32
from perceptui.core.net.backprop import ACTIVATIONS
from perceptui.core.net.network import Network

SAMPLE_ROWS = 1000
_SAMPLE_VALUES = 200_000  # a wide table gives fewer rows
_FEWEST_MEMBERS = 10  # different rows in a group
_MOST_GROUPS, _GROUP_VALUES = 32, 2048
_MOST_CELLS = 64
_STRAYS = 2  # at each end of a column, which would show in their group's figures
_DIGITS = 4
_LARGEST = 1e30

_Share = Annotated[float, Meta(ge=0, le=1)]
_Figures = tuple[Annotated[float, Meta(ge=-1e39, le=1e39)], ...]


class Group(Struct, frozen=True):
    """Rows that lie near each other, by each number column's mean and standard deviation."""

    share: _Share
    means: _Figures
    deviations: _Figures


class Cells(Struct, frozen=True, omit_defaults=True):
    """How often a column holds each label, missing-value code or blank (None)."""

    values: tuple[float | None, ...] = ()
    shares: tuple[_Share, ...] = ()
    whole: bool = False  # its other values are whole numbers


class LayerProfile(Struct, frozen=True):
    """The mean of each of a layer's inputs, and the extremes of each of its neurons' sums."""

    means: _Figures
    least: _Figures
    most: _Figures


class Measured(Struct, frozen=True):
    """How far a board's answers are from the trained model's."""

    rows: Annotated[int, Meta(ge=1, le=1 << 62)]
    max_error: float  # of any output, in its own units
    label_agreement: _Share | None  # of the first target, where it has labels
    changed: _Share  # the share of rows with any answer changed
    blurred: tuple[str, ...]  # targets whose values have more digits than a float32


class Profile(Struct, frozen=True, omit_defaults=True):
    """All that `export`, `push` and `verify` need of the training rows, once those are gone.

    `layers` sets the scales of fixed point, and `measured` says what that cost on the real rows.
    `groups` and `cells` are enough to generate rows much like them, to try a board with.
    """

    groups: tuple[Group, ...]
    cells: tuple[Cells, ...]
    layers: tuple[LayerProfile, ...]
    measured: dict[str, Measured] = {}  # by the hash of the model's form for a board

    def check(self, encoder: Encoder, network: Network) -> None:
        """Refuse one that was not made for this model, as in a damaged file."""
        numbers = len(encoder.number_inputs)
        if (
            len(self.cells) != len(encoder.inputs)
            or any(len(cells.values) != len(cells.shares) for cells in self.cells)
            or any(not len(it.means) == len(it.deviations) == numbers for it in self.groups)
            or [(len(it.least), len(it.means)) for it in self.layers]
            != [weights.shape for weights in network.weights]
            or any(len(it.least) != len(it.most) for it in self.layers)
        ):
            raise PerceptuiError("The profile of the training rows does not fit the network.")

    def rows(self, encoder: Encoder, familiarity: Familiarity) -> np.ndarray:
        """Generated raw rows. They are the same on every machine."""
        count, numbers = _sample_size(len(encoder.inputs)), encoder.number_inputs
        random = np.random.RandomState(0)  # its sequence is the same in every numpy
        values = random.uniform(size=(len(encoder.inputs), count))
        if self.groups:
            groups = _draw([group.share for group in self.groups], random.uniform(size=count))
            groups = groups.clip(max=len(self.groups) - 1)
            means, deviations = (
                np.array([getattr(group, name) for group in self.groups])[groups].T
                for name in ("means", "deviations")
            )
            values[numbers] = means + (2 * values[numbers] - 1) * 3**0.5 * deviations
        bounds = dict(zip(familiarity.watched, familiarity.bounds().astype(float), strict=True))
        for at, (own, column, cells) in enumerate(
            zip(values, encoder.inputs, self.cells, strict=True)
        ):
            if isinstance(column, LabelColumn):
                own[:] = np.floor(own * len(column.labels))
            else:
                low, high = column.low, column.high
                if at in bounds:
                    low, high = max(bounds[at].min(), low), min(bounds[at].max(), high)
                if not self.groups:  # the middle of its range, which has margins
                    own[:] = low + (1 + 4 * own) / 6 * (high - low)
                own[:] = (np.rint(own) + 0 if cells.whole else own).clip(low, high)
            chances = random.uniform(size=count)
            if cells.values:
                special = (drawn := _draw(cells.shares, chances)) < len(cells.values)
                own[special] = np.array(cells.values, np.float64)[drawn[special]]
        return as_float32(values).T


class HeldRows(NamedTuple):
    """Raw rows that stand in for a `Profile` in memory, and become one when the model is saved.

    A model of format 1 brings them in its file, and an imported network takes them from its data.
    """

    raw: np.ndarray


def sample_rows(raw: np.ndarray, seed: int) -> np.ndarray:
    """A bounded, seeded choice of rows."""
    count = min(len(raw), _sample_size(raw.shape[1]))
    return raw[np.sort(np.random.default_rng(seed).choice(len(raw), count, replace=False))]


def profile_of(encoder: Encoder, network: Network, raw: np.ndarray) -> Profile:
    """`raw` is a sample of the training rows."""
    distinct = raw[list({row.tobytes(): at for at, row in enumerate(raw)}.values())]
    columns = zip(encoder.inputs, raw.T, strict=True)
    return Profile(
        _groups(encoder, distinct),
        tuple(_cells(column, values) for column, values in columns),
        _layers(encoder, network, raw, len(distinct) >= _FEWEST_MEMBERS),
    )


def _sample_size(columns: int) -> int:
    return min(SAMPLE_ROWS, max(_SAMPLE_VALUES // columns, 50))


def _draw(shares: list[float] | tuple[float, ...], chances: np.ndarray) -> np.ndarray:
    """The share in which each chance falls, or their count where it falls past them all."""
    return np.cumsum(shares).searchsorted(chances, side="right")


def _groups(encoder: Encoder, raw: np.ndarray) -> tuple[Group, ...]:
    """Cuts the most scattered group in two, again and again, at the mean of its widest column."""
    numbers = encoder.number_inputs
    if not numbers or len(raw) < _FEWEST_MEMBERS:
        return ()
    values = raw.T[numbers].astype(np.float64)
    for own, position in zip(values, numbers, strict=True):
        column = encoder.inputs[position]
        assert isinstance(column, NumberColumn)
        own[:] = np.where(column.is_missing(own), column.fill, own).clip(column.low, column.high)
    ends = np.sort(values, axis=1)[:, [_STRAYS, -1 - _STRAYS]]
    values = values.clip(ends[:, :1], ends[:, 1:])
    whole = values.var(axis=1) + 1e-100

    def scatter(group: np.ndarray) -> np.ndarray:
        size = group.shape[1]
        return group.var(axis=1) / whole * size * (size >= 2 * _FEWEST_MEMBERS)

    groups, scatters = [values], [scatter(values)]
    while len(groups) < min(_MOST_GROUPS, _GROUP_VALUES // len(numbers)):
        widest = int(np.argmax(np.max(scatters, axis=1)))
        if not scatters[widest].any():
            break
        group, column_at = groups.pop(widest), scatters.pop(widest).argmax()
        along = group[column_at]
        below = np.clip(np.sum(along < along.mean()), _FEWEST_MEMBERS, len(along) - _FEWEST_MEMBERS)
        groups += np.split(group[:, along.argsort(kind="stable")], [below], axis=1)
        scatters += map(scatter, groups[-2:])
    return tuple(_group(group, len(raw)) for group in groups)


def _group(values: np.ndarray, rows: int) -> Group:
    # Exact means, taken from the column's own, would leave the strays.
    deviations = values.std(axis=1)
    step = grid_step(deviations)
    means = as_float32(np.rint(values.mean(axis=1) / step) * step)
    share = round(values.shape[1] / rows, _DIGITS)
    return Group(share, tuple(float(str(mean)) for mean in means), _rounded(deviations))


def _cells(column: Column, values: np.ndarray) -> Cells:
    special, whole = values, False
    if isinstance(column, NumberColumn):
        missing = column.is_missing(values)
        special, whole = values[missing], bool(((np.rint(values) == values) | missing).all())
        if not len(special):
            return Cells(whole=whole)
    found, counts = np.unique(special, return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CELLS])
    return Cells(
        tuple(None if np.isnan(value) else value for value in found[common].tolist()),
        _rounded(counts[common] / len(values)),
        whole,
    )


def _layers(
    encoder: Encoder, network: Network, raw: np.ndarray, enough: bool
) -> tuple[LayerProfile, ...]:
    """The mean of too few rows would be too like them, and is left at 0."""
    values = encoder.encode(raw).matrix().astype(np.float64)
    layers: list[LayerProfile] = []
    for weights, biases, name in zip(
        network.weights, network.biases, network.activations, strict=True
    ):
        sums = (values @ weights.T + biases).clip(-_LARGEST, _LARGEST)
        least, most = sums.min(axis=0), sums.max(axis=0)
        # With the weights, exact extremes are equations for a row. A predicted number's are not.
        if encoder.classifies or len(layers) + 1 < len(network.weights):
            slack = (most - least) / 4
            least, most = outward(least, slack, -1), outward(most, slack, 1)
        figures = values.mean(axis=0) * enough, least, most
        layers.append(LayerProfile(*map(_rounded, figures)))
        values = ACTIVATIONS[name](sums)
    return tuple(layers)


def _rounded(figures: np.ndarray) -> tuple[float, ...]:
    return tuple(float(f"{figure:.{_DIGITS}g}") for figure in as_float32(figures).tolist())
