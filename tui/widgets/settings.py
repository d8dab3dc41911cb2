"""A form over the current tab, for settings that have no room on it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from textual.widget import Widget

from perceptui.tui.widgets.dialogs import Dialog
from perceptui.tui.widgets.form import Field, Form


class SettingsDialog(Dialog):
    """Each change takes effect at once. The fields are read again then, and with `listeners`."""

    DEFAULT_CSS = "SettingsDialog Form { max-height: 70vh; }"

    def __init__(
        self, title: str, fields: Callable[[], Sequence[Field]], listeners: list[Any] | None = None
    ) -> None:
        super().__init__(title)
        self._fields, self.form = fields, Form()
        self._listeners = [] if listeners is None else listeners
        self.form.help_lines = 3
        self._read()

    def compose_body(self) -> Iterable[Widget]:
        yield self.form

    def on_mount(self) -> None:
        self._listeners.append(self._read)

    def on_unmount(self) -> None:
        self._listeners.remove(self._read)

    def on_form_edited(self) -> None:
        self._read()

    def _read(self, _changed: object = None) -> None:
        fields = self._fields()
        sections = {field.section for field in fields} - {""}
        self.form.styles.height = len(fields) + len(sections) + self.form.help_lines + 1
        self.form.show(fields, "There is nothing to set.")
