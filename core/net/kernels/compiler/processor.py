"""The processor that the kernels are compiled for: this one, unless numba's variables differ."""

import os

import llvmlite.binding as llvm


def _host_features() -> str:
    try:
        return llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on some systems; the name then implies them
        return ""


llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

TRIPLE = llvm.get_process_triple()
NAME = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", "" if NAME == "generic" else _host_features())

_has = set(FEATURES.split(",")).__contains__
LANES = 16 if _has("+avx512f") else 8 if _has("+avx") else 4  # float32 values in a register
REGISTERS = 32 if _has("+avx512f") or TRIPLE.startswith(("aarch64", "arm64")) else 16


def target_machine() -> llvm.TargetMachine:
    target = llvm.Target.from_triple(TRIPLE)
    relocation = "static" if target.name.startswith("x86") else "default"  # as numba's own JIT
    return target.create_target_machine(NAME, FEATURES, opt=2, reloc=relocation, jit=True)
