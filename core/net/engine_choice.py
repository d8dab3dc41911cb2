"""Which engine trains: the kernels wherever they can be built and loaded, and otherwise numpy."""

import os
import threading
from collections.abc import Callable
from typing import NamedTuple

from perceptui.core.cores import core_count
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.engine import Engine

VARIABLE = "PERCEPTUI_ENGINE"
KERNELS, NUMPY = "kernels", "numpy"

_lock = threading.Lock()
_failure: str | None = None  # why the kernels did not load; a process tries only once


class EngineChoice(NamedTuple):
    name: str
    make: Callable[..., Engine]
    fallback_cause: str | None = None  # where numpy stands in for the kernels unasked


def choose_engine(on_compile: Callable[[], None] | None = None) -> EngineChoice:
    """The engine, loaded and ready. `on_compile` is called if the kernels must be compiled first.

    Raises PerceptuiError if PERCEPTUI_ENGINE names no engine, or kernels that cannot be had.
    """
    wanted = os.environ.get(VARIABLE, "").strip().lower()
    if wanted not in ("", KERNELS, NUMPY):
        raise PerceptuiError(
            f"{VARIABLE} is {os.environ[VARIABLE]!r}, which is not an engine. "
            f"Set it to {KERNELS} or {NUMPY}, or unset it."
        )
    cause = None if wanted == NUMPY else _load_kernels(on_compile)
    if cause and wanted:
        raise PerceptuiError(
            f"{VARIABLE} asks for the kernels, but {cause}. "
            f"Install numba afresh, or unset {VARIABLE} to train with numpy."
        )
    if cause or wanted == NUMPY:
        from perceptui.core.net.numpy_engine import NumpyEngine

        return EngineChoice(NUMPY, NumpyEngine, cause)
    from perceptui.core.net.kernels.engine import KernelEngine

    return EngineChoice(KERNELS, KernelEngine)


def side_by_side() -> int:
    """How many trainings to run at once, in threads.

    The kernels release the GIL. Numpy's small steps would only fight over it.
    """
    return core_count() if choose_engine().name == KERNELS else 1


def _load_kernels(on_compile: Callable[[], None] | None) -> str | None:
    """Returns the cause, if that cannot be done."""
    global _failure
    with _lock:
        if _failure is None:
            try:
                from perceptui.core.net.kernels.compiler.machine_code import load

                load(on_compile)
            except Exception as error:  # a broken compiler can raise anything
                _failure = _cause(error)
        return _failure


def _cause(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"{error.name.partition('.')[0]} is not installed"
    first_line = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    if isinstance(error, ChildProcessError):
        return f"the kernels did not compile ({first_line})"
    return f"the kernels did not load ({first_line})"
