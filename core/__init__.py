"""The numpy library behind the workbench and the commands. See docs/reference/python.md."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the commands that need none of them start at once.
_HOMES = {
    "Model": "model.model",
    "PerceptuiError": "errors",
    "compare": "api",
    "correct": "api",
    "export": "api",
    "export_onnx": "api",
    "flash": "api",
    "from_sklearn": "api",
    "import_onnx": "api",
    "inspect": "api",
    "load_model": "formats.sources",
    "new": "api",
    "predict": "api",
    "pull": "api",
    "push": "api",
    "runs": "api",
    "takes": "api",
    "train": "api",
    "verify": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    globals()[name] = getattr(import_module(f"perceptui.core.{_HOMES[name]}"), name)
    return globals()[name]
