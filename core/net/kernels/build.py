"""Run as a program: writes the kernels to standard output as one optimized object file."""

import gc
import os
import sys
from typing import Any

import llvmlite.binding as llvm

from perceptui.core.net.kernels.compiler import processor
from perceptui.core.net.kernels.compiler.machine_code import ENTRY


def _skip_numbas_machine_code() -> None:
    """numba would compile each kernel with all that it calls, which takes a second for nothing."""
    from numba.core.codegen import JITCodeLibrary, JITCPUCodegen

    def finalize(library: Any) -> None:
        library._finalized = True

    def no_address(library: Any, name: str) -> int:
        library._ensure_finalized()
        return 0

    JITCodeLibrary._finalize_final_module = finalize
    JITCodeLibrary.get_pointer_to_function = no_address
    JITCPUCodegen.set_env = lambda *_: None


def _translate() -> llvm.ModuleRef:
    """numba's LLVM IR, with one way in and each function marked for inlining or not."""
    import numba

    _skip_numbas_machine_code()
    from perceptui.core.net.kernels.compiler import language
    from perceptui.core.net.kernels.training import train

    entry = numba.cfunc(language.signature(train), **language.OPTIONS)(train)
    module = llvm.parse_assembly(entry.inspect_llvm())
    for variable in module.global_variables:
        if not variable.is_declaration:
            variable.linkage = "internal"
    for function in module.functions:
        if function.name == entry.native_name:
            function.name = ENTRY
        elif not function.is_declaration:
            function.linkage = "internal"
            shared = function.name in language.SUBROUTINES
            function.add_function_attribute("noinline" if shared else "alwaysinline")
    return module


def _optimize(module: llvm.ModuleRef) -> bytes:
    # Loops of known length must unroll; unrolling the others only slows the compiler.
    llvm.set_option("", "-unroll-runtime=false")
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = False  # the vectors are explicit
    machine = processor.target_machine()
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


if __name__ == "__main__":
    # The user is waiting: skip garbage collection, numba's search for a BLAS, and tidying up.
    gc.disable()
    sys.modules["scipy"] = None  # type: ignore[assignment]
    sys.stdout.buffer.write(_optimize(_translate()))
    sys.stdout.buffer.flush()
    os._exit(0)
