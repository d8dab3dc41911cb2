"""Builds programs for a Cortex-M0 or M4F, and runs them on QEMU."""

import subprocess
from typing import NamedTuple

from tests.core.firmware import rig

needs_qemu = rig.needs("arm-none-eabi-gcc", "arm-none-eabi-g++", "qemu-system-arm")

_START = rig.HERE / "cortex_m.c"
_LINKING = "-nostartfiles --specs=nano.specs --specs=rdimon.specs -Wl,--gc-sections"


class Chip(NamedTuple):
    machine: str
    flags: str

    def compiler(self, *flags):
        """At -Os and in GNU's dialect, as the cores build: it allows fused multiply-adds."""
        start = ["-x", "c", _START, "-x", "none", "-T", rig.HERE / "cortex_m.ld"]
        common = f"{self.flags} -mthumb -Os -ffunction-sections {_LINKING}"
        return ["arm-none-eabi-gcc", *common.split(), *start, *flags]

    def qemu(self, program):
        options = f"-M {self.machine} -display none -monitor none -nic none -semihosting"
        return ["qemu-system-arm", *options.split(), "-kernel", str(program)]

    def run(self, program, feed):
        """What the program writes, given `feed` to read."""
        (program.parent / "in").write_bytes(feed)
        subprocess.run(
            [*self.qemu(program), "-serial", "none"],
            cwd=program.parent,
            stdin=subprocess.DEVNULL,
            timeout=60,
            check=True,
        )
        return (program.parent / "out").read_bytes()


CHIPS = {
    "cortex-m0": Chip("microbit", "-mcpu=cortex-m0"),
    "cortex-m4f": Chip("mps2-an386", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"),
}
