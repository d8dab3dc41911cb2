"""The settings as people meet them: a name, a line of help, and how a value is typed."""

import re
import tomllib
from typing import Any, Literal, NamedTuple, get_args

from perceptui.core.boards import BOARDS, Precision, board_key
from perceptui.core.data.settings import (
    MAX_RAMPS,
    MAX_THRESHOLDS,
    DataSettings,
    Encoding,
    Motion,
    Scaling,
    Settings,
    SplitChoice,
)
from perceptui.core.errors import PerceptuiError
from perceptui.core.net import settings as net
from perceptui.core.pins import format_outputs, parse_outputs
from perceptui.core.sensors import FASTEST_RATE, FORMS, SLOWEST_RATE

Form = Literal[
    "choice", "switch", "count", "number", "widths", "range", "text", "pins", "window", "labels"
]
_SWITCH = {"yes": True, "true": True, "on": True, "no": False, "false": False, "off": False}
_UNITS = {"data.holdback": "%", "data.rate": "hz", "rate": "hz"}
_SECTIONS: dict[str, type[Settings]] = {
    "data": DataSettings,
    "network": net.NetworkSettings,
    "training": net.TrainingSettings,
}


class Option(NamedTuple):
    """One setting, as the forms, the help and a saved config's comments describe it."""

    key: str
    label: str
    form: Form
    example: str  # as TOML
    help: str
    allowed: str = ""
    choices: tuple[str, ...] = ()

    def complaint(self) -> str:
        allowed = self.allowed or f"one of {', '.join(self.choices)}"
        return f"The {self.label} setting ({self.key}) must be {allowed}."


def _choice(key: str, label: str, names: Any, help: str) -> Option:
    choices = names if isinstance(names, tuple) else get_args(names)
    return Option(key, label, "choice", f'"{choices[0]}"', help, choices=choices)


def _count(key: str, label: str, example: str, help: str) -> Option:
    return Option(key, label, "count", example, help, "a whole number, 1 or more")


def _switch(key: str, label: str, help: str) -> Option:
    return Option(key, label, "switch", "true", help, "yes or no")


def _range(key: str, label: str, help: str) -> Option:
    return Option(key, label, "range", "[-1, 1]", help, "two numbers, such as -1,1")


# fmt: off
OPTIONS = {option.key: option for option in (
    Option("network.hidden", "hidden neurons", "widths", "[40, 40]",
           "Neurons in each hidden layer: 8,4 is two layers. With none, it can only draw a line.",
           f"`none`, or up to {net.MAX_LAYERS} widths from 1 to {net.MAX_WIDTH}, such as 40,40"),
    _choice("network.activation", "activation", net.Activation,
            "How a hidden neuron bends its sum. ReLU is the cheapest on a board."),
    _choice("network.output", "output", net.OutputActivation,
            "The last layer: softmax for classes, sigmoid for yes/no, linear for numbers."),
    _switch("network.learn_biases", "learn biases",
            "With no, the biases keep their starting values."),
    _range("network.weight_range", "start weights",
           "The range of the starting weights. Auto suits it to each layer (Glorot)."),
    _range("network.bias_range", "start biases", "The range of the starting biases. Auto is 0."),
    _choice("training.loss", "loss", net.Loss,
            "The error to lower: cross-entropy for classes, squared for numbers."),
    _choice("training.optimizer", "optimizer", net.Optimizer,
            "AdamW sizes each weight's step by itself; SGD is plain gradient descent."),
    _choice("training.rule", "rule", net.Rule,
            "Textbook backpropagation, or evolve's, which sends back the plain errors."),
    Option("training.learning_rate", "learning rate", "number", "0.01",
           "The size of each step. Too high diverges, too low crawls.", "a number above 0"),
    _choice("training.schedule", "schedule", net.Schedule,
            "Linear lowers the learning rate to 0 by the end, so that the run settles."),
    Option("training.momentum", "momentum", "number", "0.9",
           "How much of the last step carries into the next. Plain SGD ignores it.",
           "a number from 0 to below 1"),
    Option("training.weight_decay", "weight decay", "number", "0.1",
           "Pulls weights towards 0. Raise it when the network overfits.",
           "a number from 0 to 1000"),
    _count("training.batch_size", "batch size", "32", "Rows averaged into each step."),
    _count("training.epochs", "epochs", "50", "Passes over the training rows."),
    _count("training.iterations", "steps", "10000",
           "Steps in all. When set, it takes the place of epochs."),
    Option("training.target_error", "target error", "number", "0.0005",
           "Stop once half the squared error of a training row averages below this.",
           "a number above 0"),
    Option("training.target_margin", "target margin", "number", "0.01",
           "With 0.01, aim at 0.01 and 0.99, which a sigmoid can reach, not at 0 and 1.",
           "a number from 0 to below 0.5"),
    _switch("training.balance", "balance classes",
            "Gives rare classes more weight, so that they get learned."),
    _switch("training.all_rows", "learn all rows",
            "Once scored, train again with the held-back takes, objects or tail."),
    _switch("training.search", "try networks",
            "Where layers, ramps or decay are on auto, try a few and take the smallest good one."),
    _choice("data.split", "split", get_args(SplitChoice)[1:],  # the first is auto
            "What to hold back: rows at random, the last rows, or whole files."),
    Option("data.holdback", "held back", "number", "20",
           "The percentage of rows kept out of training.", "a percentage from 0 to 90"),
    Option("data.window", "window", "window", '"1.5s"',
           "How many readings of motion are judged together. With none, each row is by itself.",
           "auto, none, a number of readings, or seconds such as 1.5s"),
    _choice("data.motion", "motion", Motion,
            "A gesture is answered once, after it starts; continuous motion, again and again."),
    Option("data.background", "background", "labels", '["idle"]',
           "The classes that are no gesture, and so are right to give no event.",
           "auto, none, or classes with commas between them"),
    Option("data.rate", "data rate", "number", "100",
           "Readings a second, for data with no clock. Data with one is resampled to this.",
           "a number of readings a second, above 0"),
    _switch("data.header", "header", "Whether the files start with a line of names."),
    _switch("data.takes", "takes in a file",
            "Whether blank or marker lines may divide a file into several takes."),
    _choice("data.scaling", "normalization", Scaling, "How numbers are brought to one size."),
    _choice("data.encoding", "encoding", Encoding,
            "One input for each label, or one input with the labels spread over 0 to 1."),
    Option("data.ramps", "ramps", "count", "8",
           "Inputs for each number, which rise from 0 to 1 in turn between its quantiles.",
           f"a whole number from 0 to {MAX_RAMPS}"),
    Option("data.thresholds", "thresholds", "count", "16",
           "Put a steep ramp at up to so many values where the target changes abruptly.",
           f"a whole number from 0 to {MAX_THRESHOLDS}"),
    Option("data.top_columns", "top columns", "count", "8",
           "Use only so many number columns, those that tell most about the target; 0 for all.",
           "a whole number, 0 or more"),
    _switch("data.flag_codes", "an input per code",
            "Whether each far, repeated value such as -200 gets an input, or all share one."),
    Option("seed", "seed", "count", "0",
           "Decides the split, the starting weights and the order of the rows.",
           "a whole number from 0 to 4294967295"),
    _choice("board", "board", tuple(BOARDS),
            "The board that the network has to fit: one of these, or any other's FQBN."),
    _choice("precision", "precision", Precision,
            "Numbers on the board. Auto is int16, or wider if that would change answers."),
    Option("sensor", "sensor", "text", '"analog:A0,A1,A2"',
           f"What the sketch reads: {FORMS}.", FORMS),
    Option("rate", "sample rate", "number", "50",
           "Readings a second. Auto is the sensor's usual rate.",
           f"a number from {SLOWEST_RATE:g} to {FASTEST_RATE:g}"),
    Option("outputs", "output pins", "pins", "{open = 2, speed = {pin = 9, range = [0, 100]}}",
           "The wiring: a pin that a class turns on, or that a number sets by PWM.",
           "a pin for each name, such as open=2, speed=9:0..100"),
)}
# fmt: on


def full_key(name: str) -> str:
    """`learning-rate` or `learning_rate` for `training.learning_rate`. Others stay as they are."""
    field = name.strip().lower().replace("-", "_")
    if field in OPTIONS:
        return field
    for section, settings in _SECTIONS.items():
        if (own := field.removeprefix(f"{section}.")) in settings.__struct_fields__:
            return f"{section}.{own}"
    return name.strip()


def parse_setting(key: str, text: str) -> Any:
    """A value as a person types it; `auto` is None. `with_settings` then checks its bounds."""
    word = text.strip().lower()
    if word in ("", "auto"):
        return None
    option = OPTIONS.get(key)
    if option is None:
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            return text
    parts = word.strip("[]").replace(",", " ").split()
    try:
        match option.form:
            case "choice":
                return board_key(text) if key == "board" else word
            case "switch":
                return _SWITCH[word]
            case "count":
                return _whole(word)
            case "number":
                return float(word.removesuffix(_UNITS.get(key, "")))
            case "widths":
                return () if word == "none" else tuple(map(int, parts))
            case "range":
                return tuple(map(float, parts))
            case "text":
                return text.strip()
            case "labels":
                names = (name.strip(" \"'") for name in text.strip().strip("[]").split(","))
                return () if word == "none" else tuple(filter(None, names))
            case "window":
                return int(word) if word.isdecimal() else word
            case "pins":
                return parse_outputs(text)
    except (KeyError, ValueError):
        raise PerceptuiError(option.complaint()) from None


def _whole(word: str) -> int:
    """2000000, also as 2,000,000 or 2e6."""
    if re.fullmatch(r"\d{1,3}(,\d{3})+", word):
        return int(word.replace(",", ""))
    if power := re.fullmatch(r"(\d+)e(\d\d?)", word):
        return int(power[1] + "0" * int(power[2]))
    return int(word)


def format_setting(value: Any) -> str:
    """The inverse of `parse_setting`, for the values of OPTIONS."""
    match value:
        case None:
            return "auto"
        case bool():
            return "yes" if value else "no"
        case float():
            return repr(value).removesuffix(".0")
        case dict():
            return format_outputs(value)
        case tuple():
            return ",".join(map(format_setting, value)) or "none"
    return str(value)
