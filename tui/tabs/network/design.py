"""Every setting, beside a picture of the network, its cost, and the command that trains it."""

import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from perceptui.core.boards import find_board, is_fqbn
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config
from perceptui.core.model.options import OPTIONS, parse_setting
from perceptui.core.model.recipes import RECIPES, with_recipe
from perceptui.tui.bindings import bind
from perceptui.tui.command_line import train_command
from perceptui.tui.keys import Key
from perceptui.tui.state.session import Session
from perceptui.tui.style import MUTED
from perceptui.tui.tabs.base import NetworkView, panel
from perceptui.tui.tabs.empty import why_no_network
from perceptui.tui.tabs.shape import Shape, costs
from perceptui.tui.text import safe
from perceptui.tui.widgets.abridged import Abridged
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import Notice, ask_to_save
from perceptui.tui.widgets.fields import UNIT_COUNTS, next_rung, setting_field
from perceptui.tui.widgets.form import Field, Form

_HIDDEN = "network.hidden"
_FIRST_WIDTH = 4
_LAYER_HELP = f"The neurons in this layer. {Key.ADD} adds a layer, and {Key.DROP} drops this one."
_MOST_SPELLED_WEIGHTS = 50
_SECTIONS = {"network": "Network", "training": "Training", "data": "Data", "seed": "Data"}


class DesignView(NetworkView):
    NAME, TITLE = "design", "The settings, and the cost on the board"
    HELP = (
        "A value marked auto is our choice for this data; type auto to have it back. The meters "
        "show how full the board is with the network and our sketch together."
    )
    SCOPED_CSS = False  # some rules depend on the size of the screen
    DEFAULT_CSS = """
    DesignView Form { width: 37; }
    .-wide DesignView Form { width: 50; }
    DesignView #costs { height: 6; }
    DesignView #command { height: auto; max-height: 6; padding: 0 2; }
    .-short DesignView #command { max-height: 2; }
    """
    NEEDS = {"": "open data"}
    BINDINGS = [
        bind(Key.ADD, "add_layer", "add layer", "Add a hidden layer"),
        bind(Key.DROP, "remove_layer", "drop layer", "Drop this hidden layer, or the last one"),
        bind(Key.SAVE, "save", about="Save the config to a TOML file"),
        bind(Key.INFO, "command", about="Show and copy the command that repeats this run"),
    ]

    def compose(self) -> ComposeResult:
        self._form, self._shape = Form(classes="panel"), panel(Shape(self.session), "Network")
        self._costs = panel(Lines(id="costs"), "The whole sketch, on the board")
        self._command, self._form.help_lines = Abridged(id="command"), 3
        yield Horizontal(self._form, Vertical(self._shape, self._costs))
        yield self._command

    def update(self) -> None:
        session, form = self.session, self._form
        fields = self.settings()
        labels = [field.label for field in fields]
        if form.fields and form.field.label in labels:  # layers come and go above the cursor
            form.cursor = labels.index(form.field.label)
        elif form.cursor:
            form.cursor -= 1
        form.show(fields, why_no_network(self.session))
        form.border_title = self.settings_title
        self._shape.redraw()
        self._costs.show(costs(session))
        command = [Text("$ ", MUTED) + safe(self._command_line())] if session.data.table else []
        self._command.show(command)

    def _command_line(self) -> str:
        name, config = self.session.data.name, self.session.training.repeatable_config
        weights = sum(len(layer) * len(layer[0]) for layer in config.network.weights or () if layer)
        if weights > _MOST_SPELLED_WEIGHTS:
            return (
                f"perceptui train {shlex.quote(name)}.toml  # once {Key.SAVE} has saved the weights"
            )
        return train_command(name, config)

    @property
    def _hidden(self) -> list[int]:
        design = self.session.design
        return list(
            design.plan.network.hidden if design.plan else design.config.network.hidden or ()
        )

    def settings(self) -> list[Field]:
        if not self.session.data.table:
            return []
        session, hidden = self.session, self._hidden
        section = _SECTIONS["network"]
        fields = [setting_field(session, _HIDDEN, section)]
        for at, width in enumerate(hidden):
            enter, nudge = partial(self._enter_width, at), partial(self._nudge_width, at)
            fields.append(
                Field(
                    f"  in layer {at + 1}", str(width), _LAYER_HELP, enter, nudge, section=section
                )
            )
        for key in OPTIONS:
            if key != _HIDDEN:
                section = _SECTIONS.get(key.partition(".")[0], "Board")
                fields.append(setting_field(session, key, section))
            if key == "network.bias_range":
                fields += self._starting_points()
            if key == "board":
                fields.append(self._fqbn())
        return fields

    def _fqbn(self) -> Field:
        design = self.session.design
        return Field(
            "  FQBN",
            find_board(design.config.board).fqbn,
            "For any other board, type Arduino's name for it, such as arduino:samd:mkr1000.",
            lambda typed: design.change({"board": typed}),
            auto=not is_fqbn(design.config.board),
            section="Board",
        )

    def _starting_points(self) -> Iterator[Field]:
        session = self.session
        if session.design.config.network.weights:
            yield Field(
                "given weights",
                "yes",
                "Training starts from weights that are given. With no, it draws them at random.",
                lambda _: session.design.change({"network.weights": None, "network.biases": None}),
                choices=["no"],
                section=_SECTIONS["network"],
            )
        yield Field(
            "recipe",
            _recipe_of(session),
            "Sets all of these at once: our defaults, evolve's (classic) or Elektor's.",
            lambda name: session.design.edit(with_recipe(session.design.config, name)),
            choices=list(RECIPES),
            section=_SECTIONS["training"],
        )

    def _set_hidden(self, widths: Sequence[int] | None) -> None:
        self.session.design.change({_HIDDEN: widths})

    def _enter_width(self, at: int, text: str) -> None:
        hidden, widths = self._hidden, parse_setting(_HIDDEN, text)
        if widths is None:
            raise PerceptuiError("Type a number of neurons.")
        self._set_hidden([*hidden[:at], *widths, *hidden[at + 1 :]])

    def _nudge_width(self, at: int, direction: int) -> None:
        self._enter_width(at, str(next_rung(UNIT_COUNTS, self._hidden[at], direction)))

    @property
    def _layer(self) -> int:
        """The hidden layer at the cursor, or else the last."""
        count = len(self._hidden)
        return self._form.cursor - 1 if 1 <= self._form.cursor <= count else count - 1

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.session.data.table is not None

    def action_add_layer(self) -> None:
        hidden, at = self._hidden, self._layer
        hidden.insert(at + 1, hidden[at] if hidden else _FIRST_WIDTH)
        self._set_hidden(hidden)

    def action_remove_layer(self) -> None:
        if hidden := self._hidden:
            del hidden[self._layer]
            self._set_hidden(hidden)

    def action_save(self) -> None:
        default, writer = Path(f"{self.session.data.name}.toml"), self.session.writer("config")
        ask_to_save(self.app, "Save the config", default, writer, self.session.drafts.save_config)

    def action_command(self) -> None:
        self.app.copy_to_clipboard(self._command_line())
        self.app.push_screen(Notice("The same run, without the workbench", self._command_line()))


def _recipe_of(session: Session) -> str:
    """The recipe that the network and its training follow in full."""
    if (session.design.config.network, session.design.config.training) == (
        Config().network,
        Config().training,
    ):
        return "auto"
    for name, settings in RECIPES.items():
        own = [key for key in settings if not key.startswith("data.")]
        if own and all(session.in_use(key) == settings[key] for key in own):
            return name
    return "your own"
