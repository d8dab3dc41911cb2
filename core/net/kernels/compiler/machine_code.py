"""Compiles the kernels once, keeps their machine code on disk, and calls it.

numba works in a child process, so that compiling never holds this one's GIL. Later runs need only
llvmlite's loader, which starts ten times faster than numba and its own cache.
"""

import ctypes
import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import write_atomic
from perceptui.core.net import backprop, engine
from perceptui.core.net.kernels.compiler import processor

ENTRY = "perceptui_train"
_BUILDER = "perceptui.core.net.kernels.build"

Train = Callable[[bytes, int, int], None]  # a packed job, the steps to take, the thread's number

_lock = threading.Lock()
_loader: llvm.ExecutionEngine | None = None  # owns the memory that the code runs from


def load(on_compile: Callable[[], None] | None = None) -> Train:
    """The training kernel. ctypes releases the GIL while it runs."""
    global _loader
    with _lock:
        if _loader is None:
            llvm.check_jit_execution()  # some systems forbid a program to run code that it loads
            code = llvm.ObjectFileRef.from_data(_object_code(on_compile))
            loader = llvm.create_mcjit_compiler(llvm.parse_assembly(""), processor.target_machine())
            loader.add_object_file(code)
            loader.finalize_object()
            _loader = loader
        address = _loader.get_function_address(ENTRY)
    if not address:
        raise OSError("their machine code has no entry point")
    return ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int64, ctypes.c_int64)(address)


def cache_path() -> Path:
    """A name that changes with the processor, the compiler and every kernel source."""
    key = hashlib.sha256()
    for part in (processor.TRIPLE, processor.NAME, processor.FEATURES, llvmlite.__version__):
        key.update(part.encode())
    constants = [Path(backprop.__file__), Path(engine.__file__)]  # the kernels compile these in
    for source in [*sorted(Path(__file__).parent.parent.rglob("*.py")), *constants]:
        key.update(source.read_bytes())
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("perceptui")
    return Path(folder) / f"kernels-{key.hexdigest()[:16]}.bin"


def _object_code(on_compile: Callable[[], None] | None) -> bytes:
    path = cache_path()
    with suppress(OSError):
        stored = path.read_bytes()
        if stored == _with_checksum(code := stored[32:]):
            return code
    if not find_spec("numba"):
        raise ModuleNotFoundError(name="numba")
    if on_compile:
        on_compile()
    code = _compile()
    with suppress(PerceptuiError):  # with nowhere to write, each run compiles again
        write_atomic(path, _with_checksum(code))
    return code


def _with_checksum(code: bytes) -> bytes:
    return hashlib.sha256(code).digest() + code


def _compile() -> bytes:
    # numba's debugging switches would break the build, and `build` optimizes once, at the end.
    environment = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    environment |= {
        "NUMBA_CPU_NAME": processor.NAME,
        "NUMBA_CPU_FEATURES": processor.FEATURES,
        "NUMBA_OPT": "0",
    }
    child = subprocess.run(
        [sys.executable, "-P", "-m", _BUILDER],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(cause or f"status {child.returncode}")
    return child.stdout
