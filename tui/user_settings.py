"""What a user has chosen for every folder, such as the theme."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import encode_json, read_json, write_atomic


def user_settings() -> dict[str, object]:
    """A file that is missing or damaged gives none."""
    with suppress(PerceptuiError):
        return read_json(_path())
    return {}


def save_user_setting(name: str, value: object) -> None:
    write_atomic(_path(), encode_json(user_settings() | {name: value}))


def _path() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME")  # on every system, so that it can always be moved
    folder = Path(home, "perceptui") if home else user_config_path("perceptui", appauthor=False)
    return folder / "settings.json"
