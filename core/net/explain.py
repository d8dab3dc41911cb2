"""One update in words, formulas and numbers: for the Network tab and the `explain` command.

Every result is read from the trace. Nothing is calculated here.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from perceptui.core.data.encoder import Encoder
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.defaults import parameter_count
from perceptui.core.net.settings import Hyperparameters
from perceptui.core.net.unit_names import (
    Unit,
    Wire,
    output_labels,
    unit_name,
    units,
    wire_name,
    wires_into,
    wires_out_of,
)

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.net.network import Network
    from perceptui.core.net.trace import LayerTrace, Trace

MAX_PARAMETERS = 50_000
_MOST_TERMS = 6

Phase = Literal["inputs", "forward", "error", "back", "update", "after"]
PHASES: dict[Phase, str] = {
    "inputs": "The row",
    "forward": "Forward: each neuron adds up its weighted inputs and bends the sum",
    "error": "The error: how far the outputs are from their targets",
    "back": "Back: a neuron's delta is how fast the error grows with its sum",
    "update": "Learn: each weight moves against its share of the error",
    "after": "The same row again, with the new weights",
}
# In each formula {0} is the sum; in each slope it is the neuron's value.
_ACTIVATIONS = {
    "sigmoid": ("1 / (1 + exp(-{0}))", "{0} * (1 - {0})"),
    "tanh": ("tanh({0})", "(1 - {0}^2)"),
    "relu": ("max({0}, 0)", "({0} > 0)"),
    "linear": ("{0}", "1"),
    "softmax": ("exp({0}) / ({1})", "1"),
}


class Step(NamedTuple):
    phase: Phase
    unit: Unit | None = None
    wire: Wire | None = None  # in an update: the weight, or None for the unit's bias


class Equation(NamedTuple):
    name: str
    formula: str  # in names
    numbers: str  # the same with the numbers filled in
    result: float

    def sides(self) -> list[str]:
        """What stands to the right of each equals sign, without repeats."""
        sides = (self.formula, self.numbers, figure(self.result))
        return [side for side in dict.fromkeys(sides) if side and side != f"({sides[-1]})"]


def figure(value: float) -> str:
    """Seven digits are what the trainer's float32 holds."""
    return f"{value + 0.0:.7g}"


def _operand(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)


def _total(terms: Sequence[str]) -> str:
    if len(terms) > _MOST_TERMS:
        terms = [*terms[: _MOST_TERMS - 1], f"({len(terms) - _MOST_TERMS + 1:,} more)"]
    return " + ".join(terms) or "0"


def require_small(widths: Sequence[int]) -> None:
    if (count := parameter_count(widths)) > MAX_PARAMETERS:
        raise PerceptuiError(
            f"A network of {count:,} weights is too large to go through by hand; the limit "
            f"is {MAX_PARAMETERS:,}. Use smaller hidden layers or fewer columns."
        )


class Explanation:
    def __init__(
        self, trace: Trace, encoder: Encoder, settings: Hyperparameters, learn_biases: bool
    ) -> None:
        self.trace, self.widths = trace, trace.before.widths
        self._names = {0: encoder.input_names(), len(trace.layers): output_labels(encoder)}
        self._settings, self._learn_biases = settings, learn_biases
        self.steps = list(self._steps())

    @property
    def caveat(self) -> str:
        """How real training differs from the step that is shown, if it does."""
        settings = self._settings
        if settings.optimizer == "sgd" and settings.batch_size == 1 and not settings.weight_decay:
            return ""
        return (
            "This is plain gradient descent on one row. Training works out the same deltas, "
            f"then steps by {settings.optimizer} in batches of {settings.batch_size}."
        )

    def title(self, step: Step) -> str:
        if step.unit is None:
            return ""
        if step.wire:
            start, end = map(self._name, step.wire)
            return f"{wire_name(self.widths, step.wire)}, from {start} to {end}"
        names = self._names.get(step.unit.level)
        name = self._name(step.unit)
        if names and names[step.unit.position] != name:
            name += f" ({names[step.unit.position]})"
        return f"the bias of {name}" if step.phase == "update" else name

    def wires(self, step: Step) -> list[Wire]:
        """The wires that take part."""
        if step.unit and step.phase == "forward":
            return wires_into(self.widths, step.unit)
        if step.unit and step.phase == "back" and not self._is_output(step.unit):
            return wires_out_of(self.widths, step.unit)
        return [step.wire] if step.wire else []

    def equations(self, step: Step) -> list[Equation]:
        if step.unit is None:
            whole = {"inputs": self._row, "error": self._error, "after": self._after}
            return list(whole[step.phase]())
        if step.phase == "update":
            return [self._update(step.unit, step.wire)]
        return list((self._forward if step.phase == "forward" else self._back)(step.unit))

    def _steps(self) -> Iterator[Step]:
        levels = range(1, len(self.widths))
        backwards = [unit for level in reversed(levels) for unit in units(self.widths, level)]
        yield Step("inputs")
        yield from (Step("forward", unit) for unit in sorted(backwards))
        yield Step("error")
        yield from (Step("back", unit) for unit in backwards)
        for unit in backwards:
            yield from (Step("update", unit, wire) for wire in wires_into(self.widths, unit))
            if self._learn_biases:
                yield Step("update", unit)
        yield Step("after")

    def _row(self) -> Iterator[Equation]:
        for unit, value in zip(units(self.widths, 0), self.trace.inputs, strict=True):
            yield Equation(self.title(Step("inputs", unit)), "", "", value)
        for unit, value in zip(self._outputs, self.trace.targets, strict=True):
            yield Equation(f"target of {self.title(Step('inputs', unit))}", "", "", value)

    def _forward(self, unit: Unit) -> Iterator[Equation]:
        layer, at, name = self._layer(unit), unit.position, self._name(unit)
        wires = wires_into(self.widths, unit)
        if len(wires) > _MOST_TERMS:  # most one-hot inputs are 0, and add nothing
            wires = [wire for wire in wires if layer.inputs[wire.start.position]]
        formula, numbers = _products(
            (
                wire_name(self.widths, wire),
                self._name(wire.start),
                self._weight(wire),
                layer.inputs[wire.start.position],
            )
            for wire in wires
        )
        yield Equation(
            "sum", f"{formula} + bias", f"{numbers} + {_operand(layer.biases[at])}", layer.sums[at]
        )
        activation = _ACTIVATIONS[layer.activation][0].format
        powers = _total([f"exp({figure(value)})" for value in layer.sums])
        yield Equation(
            name,
            activation("sum", "exp of every sum, added up"),
            activation(_operand(layer.sums[at]), powers),
            layer.values[at],
        )

    def _error(self) -> Iterator[Equation]:
        yield self._total_error("error", self.trace.layers[-1].values, self.trace.error)

    def _total_error(self, name: str, outputs: Iterable[float], result: float) -> Equation:
        pairs = zip(self.trace.targets, outputs, strict=True)
        formula = _total([f"(target - {self._name(unit)})^2" for unit in self._outputs])
        numbers = _total([f"({figure(target)} - {_operand(value)})^2" for target, value in pairs])
        return Equation(name, f"({formula}) / 2", f"({numbers}) / 2", result)

    def _back(self, unit: Unit) -> Iterator[Equation]:
        layer, at, name = self._layer(unit), unit.position, self._name(unit)
        value = _operand(layer.values[at])
        if self._is_output(unit):
            formula, numbers = f"{name} - target", f"{value} - {_operand(self.trace.targets[at])}"
        else:
            above = self.trace.layers[unit.level]
            classic = self._settings.rule == "classic"
            word, passed = ("error", above.errors) if classic else ("delta", above.deltas)
            formula, numbers = _products(
                (
                    wire_name(self.widths, wire),
                    f"{word}({self._name(wire.end)})",
                    self._weight(wire),
                    passed[wire.end.position],
                )
                for wire in wires_out_of(self.widths, unit)
            )
        yield Equation(f"error({name})", formula, numbers, layer.errors[at])
        if self._is_output(unit) and self._settings.loss == "cross-entropy":
            formula, numbers = "error, since cross-entropy cancels the slope", ""
        else:
            slope = _ACTIVATIONS[layer.activation][1].format
            formula, numbers = (
                f"error * {slope(name)}",
                f"{_operand(layer.errors[at])} * {slope(value)}",
            )
        yield Equation(f"delta({name})", formula, numbers, layer.deltas[at])

    def _update(self, unit: Unit, wire: Wire | None) -> Equation:
        layer, at = self._layer(unit), unit.position
        formula = f"rate * delta({self._name(unit)})"
        numbers = f"{figure(self.trace.learning_rate)} * {_operand(layer.deltas[at])}"
        if wire is None:
            name, old, new = "bias", layer.biases[at], layer.new_biases[at]
        else:
            name, old = wire_name(self.widths, wire), self._weight(wire)
            new = layer.new_weights[at, wire.start.position]
            formula += f" * {self._name(wire.start)}"
            numbers += f" * {_operand(layer.inputs[wire.start.position])}"
        return Equation(f"new {name}", f"{name} - {formula}", f"{figure(old)} - {numbers}", new)

    def _after(self) -> Iterator[Equation]:
        for level, layer in enumerate(self.trace.layers, 1):
            for unit, value in zip(units(self.widths, level), layer.values_after, strict=True):
                yield Equation(self._name(unit), "", "", value)
        yield Equation("error before", "", "", self.trace.error)
        yield self._total_error("error now", self.trace.outputs_after, self.trace.error_after)

    @property
    def _outputs(self) -> list[Unit]:
        return units(self.widths, len(self.trace.layers))

    def _is_output(self, unit: Unit) -> bool:
        return unit.level == len(self.trace.layers)

    def _layer(self, unit: Unit) -> LayerTrace:
        return self.trace.layers[unit.level - 1]

    def _weight(self, wire: Wire) -> float:
        return self._layer(wire.end).weights[wire.end.position, wire.start.position]

    def _name(self, unit: Unit) -> str:
        return unit_name(self.widths, unit)


def _products(factors: Iterable[tuple[str, str, float, float]]) -> tuple[str, str]:
    """A sum of products in names and in numbers, from each pair's names and values."""
    terms = [(f"{a} * {b}", f"{_operand(x)} * {_operand(y)}") for a, b, x, y in factors]
    return _total([names for names, _ in terms]), _total([numbers for _, numbers in terms])


def layout(equation: Equation, width: int) -> list[str]:
    """On one line if it fits, else with the equals signs under each other."""
    sides = equation.sides()
    line = " = ".join([equation.name, *sides])
    if len(line) <= width or len(sides) == 1:
        return [line]
    indent = " " * len(equation.name)
    if len(f"{indent} = {sides[-2]} = {sides[-1]}") <= width and len(sides) > 2:
        sides[-2:] = [" = ".join(sides[-2:])]
    return [f"{indent if at else equation.name} = {side}" for at, side in enumerate(sides)]


def explain_row(
    network: Network, dataset: Dataset, settings: Hyperparameters, learn_biases: bool, row: int
) -> Explanation:
    """One update of `network` on a training row, as `backprop` computes it."""
    from perceptui.core.net.trace import trace_row

    require_small(network.widths)
    train = dataset.train
    trace = trace_row(network, train.inputs, train.targets, row, settings, learn_biases)
    return Explanation(trace, dataset.encoder, settings, learn_biases)
