"""Short names for a network's neurons and weights, as Mazur's example uses them: i1, h2, w5."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from perceptui.core.data.encoder import Encoder


class Unit(NamedTuple):
    level: int  # 0 holds the inputs, 1 the first layer of neurons
    position: int


class Wire(NamedTuple):
    start: Unit
    end: Unit


def unit_name(widths: Sequence[int], unit: Unit) -> str:
    """Hidden neurons are counted through all their layers."""
    if unit.level == 0:
        return f"i{unit.position + 1}"
    if unit.level == len(widths) - 1:
        return f"o{unit.position + 1}"
    return f"h{sum(widths[1 : unit.level]) + unit.position + 1}"


def wire_name(widths: Sequence[int], wire: Wire) -> str:
    start, end = wire
    earlier = sum(fan_in * units for fan_in, units in pairwise(widths[: end.level]))
    return f"w{earlier + end.position * widths[start.level] + start.position + 1}"


def units(widths: Sequence[int], level: int) -> list[Unit]:
    return [Unit(level, position) for position in range(widths[level])]


def wires_into(widths: Sequence[int], unit: Unit) -> list[Wire]:
    return [Wire(start, unit) for start in units(widths, unit.level - 1)]


def wires_out_of(widths: Sequence[int], unit: Unit) -> list[Wire]:
    return [Wire(unit, end) for end in units(widths, unit.level + 1)]


def output_labels(encoder: Encoder) -> Sequence[str]:
    """Where each output is one label of the only target, that label is name enough."""
    one_each = len(encoder.targets) == 1 and encoder.output_width == len(encoder.labels)
    return encoder.labels if one_each else encoder.output_names()


def level_names(widths: Sequence[int], encoder: Encoder) -> list[Sequence[str]]:
    """What a reader calls each unit: inputs and outputs by their columns, the others h1, h2."""
    hidden = (units(widths, level) for level in range(1, len(widths) - 1))
    named = ([unit_name(widths, unit) for unit in level] for level in hidden)
    return [encoder.input_names(), *named, output_labels(encoder)]
