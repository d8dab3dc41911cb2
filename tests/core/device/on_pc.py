"""A sketch built for the PC, with sanitizers and the stand-in Arduino core in host/."""

import shutil
import subprocess
from pathlib import Path

import pytest

from perceptui.core.device import protocol

HOST = Path(__file__).parent / "host"
ERASED = b"\xff" * 1024
SILENCE = b"\f"  # in what is typed: 200 ms in which the sketch gets on with its readings

needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="no g++")


class Firmware:
    def __init__(self, folder, sketch, macros=()):
        self.program, self.eeprom = folder / "board", folder / "eeprom"
        sketch.write(folder / "sketch")
        flags = "-std=c++17 -Wall -Wextra -Werror -fno-sanitize-recover=all"
        flags += " -fsanitize=address,undefined,float-cast-overflow"
        flags += "".join(f" -D{macro}" for macro in macros)
        sources = [f"-I{HOST}", f"-I{folder / 'sketch'}", HOST / "main.cpp"]
        subprocess.run(["g++", *flags.split(), *sources, "-o", self.program], check=True)

    def run(self, typed, eeprom=ERASED, writes=-1, silences=False):
        """The lines printed from power-on, until the input ends or `writes` are done."""
        self.eeprom.write_bytes(eeprom)
        result = subprocess.run(
            [self.program, self.eeprom, str(writes)],
            input=typed,
            capture_output=True,
            timeout=60,
            env={"ASAN_OPTIONS": "detect_leaks=0"} | ({"SILENCES": "1"} if silences else {}),
        )
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout.decode(errors="replace").split("\r\n")[:-1]


def push_lines(blob):
    chunks = [protocol.data_line(blob, at) for at in range(0, len(blob), protocol.CHUNK)]
    return "\n".join([protocol.load_line(blob), *chunks, "done\n"]).encode()
