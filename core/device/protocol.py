"""The lines that pass between the PC and our sketches. See docs/reference/protocol.md."""

import math
import re
import struct
import zlib
from collections.abc import Iterable
from typing import NamedTuple

VERSION = 1
BAUD = 115200
CHUNK = 32  # bytes of weights in one `data` line
UNKNOWN = -1  # the index of an answer that the board refuses to give

_REPLY = re.compile(r"(ok|error) ([a-z]+)(?: (.*))?")
_IDENTITY = re.compile(
    r"(?:ready|# now|ok [a-z]+) protocol=(\d{1,4}) board=(\S+) sketch=(\S+)"
    r" model=(none|[0-9a-f]{8}) source=(none|flash|pushed|learned) room=(\d{1,9})"
    r" stream=(on|off) keys=(\S+)"
    r"(?: codes=([0-9a-f]{8}))?(?: blob=(\d{1,3}))?(?: sensor=(\S+))?"
    r"(?: wiring=([0-9a-f]{4}))?(?: rate=(\d{1,6}(?:\.\d+)?))?(?: folder=(\S+))?"
    r"(?: motion=(gesture|continuous))?(?: kept=(ram))?"
    r"(?: classes=((?:[\w.+-]+:\d{1,3},?)+) holds=(\d{1,3})(?: missed=(\S+))?)?"
)
_LEARNING = re.compile(r"# learning ([0-9]{1,5}) ([01](?:\.[0-9]+)?)")
_NUMBER = r"-?(?:inf|nan|[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)"
_ANSWER = re.compile(rf"(?:(.*) )?\((-1|[0-9]{{1,5}})\)((?: {_NUMBER})+)")
_EXACT = re.compile(r"(-1|[0-9]{1,5})((?: x[0-9a-f]{1,8})+)")
_FED = re.compile(r"([0-9]{1,10})(?: (\S+(?: x\S+)+)((?: -?[0-9]{1,5})+))?")


class Identity(NamedTuple):
    protocol: int
    board: str  # "virtual" for the emulated board
    sketch: str
    model: str | None  # the hash of the model that answers
    source: str  # where that model lives: "flash", "pushed", "learned" or "none"
    room: int  # the most bytes that `push` can store
    streaming: bool
    keys: tuple[str, ...]  # the name of each reading
    codes: str | None = None  # a hash of the inputs' labels, if any input has labels
    blob: int = 1  # the newest version of a model's bytes that it takes by `push`
    sensor: str | None = None  # its driver. The sketches of format 1 tell none of these four
    wiring: str | None = None  # the hash of the circuit that it was built for
    rate: float | None = None  # readings a second, where the sketch keeps a schedule
    folder: str | None = None  # the name of the user's sketch folder that it was built from
    motion: str | None = None  # the kind of windows that its models take, if they take any
    kept: str | None = None  # "ram" while its pushed weights would not outlast a restart
    classes: tuple[tuple[str, int], ...] = ()  # of a board that learns: each with its readings
    holds: int | None = None  # the most readings that it keeps of a class
    missed: tuple[str, ...] = ()  # the classes with readings that it could not learn

    @property
    def is_users(self) -> bool:
        """Whether the sketch may hold its user's code. Without that, a general one read nothing."""
        return bool(self.folder) or (self.sensor is None and self.sketch == "general")

    def fields(self) -> str:
        optional = {
            "codes": self.codes,
            "blob": None if self.classes else self.blob,
            "sensor": self.sensor,
            "wiring": self.wiring,
            "rate": self.rate and f"{self.rate:g}",
            "folder": self.folder,
            "motion": self.motion,
            "kept": self.kept,
            "classes": ",".join(f"{label}:{count}" for label, count in self.classes),
            "holds": self.holds,
            "missed": ",".join(self.missed),
        }
        return (
            f"protocol={self.protocol} board={self.board} sketch={self.sketch}"
            f" model={self.model or 'none'} source={self.source} room={self.room}"
            f" stream={'on' if self.streaming else 'off'} keys={','.join(self.keys)}"
        ) + "".join(f" {name}={value}" for name, value in optional.items() if value)


class Answer(NamedTuple):
    index: int  # type: ignore[assignment]  # of the label, or UNKNOWN
    label: str  # empty for a number, and in an exact reply
    scores: tuple[float, ...]


class Fed(NamedTuple):
    """The reply to `feed`. With an answer and features, if its last sample ended a window."""

    samples: int  # taken since `reset`
    answer: Answer | None = None
    features: tuple[int, ...] = ()


class Learning(NamedTuple):
    """How far a board that learns by itself has come."""

    steps: int
    error: float  # how far below 1 the right class scored, on average since the last report


class Reply(NamedTuple):
    ok: bool
    command: str
    text: str


def parse_reply(line: str) -> Reply | None:
    match = _REPLY.fullmatch(line.strip())
    return Reply(match[1] == "ok", match[2], match[3] or "") if match else None


def parse_identity(line: str) -> Identity | None:
    """The identity in a `ready` or `# now` line, or in a reply that carries one."""
    match = _IDENTITY.match(line.strip())
    if match is None:
        return None
    version, board, sketch, model, source, room, stream, keys = match.groups()[:8]
    codes, blob, sensor, wiring, rate, folder, motion, kept, classes, holds = match.groups()[8:-1]
    return Identity(
        int(version),
        board,
        sketch,
        None if model == "none" else model,
        source,
        int(room),
        stream == "on",
        tuple(keys.split(",")),
        codes,
        int(blob or 1),
        sensor,
        wiring,
        float(rate) if rate else None,
        folder,
        motion,
        kept,
        tuple((it[1], int(it[2])) for it in re.finditer(r"([^:,]+):(\d+)", classes or "")),
        int(holds) if holds else None,
        tuple(missed.split(",")) if (missed := match.groups()[-1]) else (),
    )


def parse_learning(line: str) -> Learning | None:
    match = _LEARNING.fullmatch(line.strip())
    return Learning(int(match[1]), float(match[2])) if match else None


def parse_answer(line: str) -> Answer | None:
    """The board's answer at the end of a streamed reading, if there is one."""
    match = _ANSWER.fullmatch(line.partition(" # ")[2].rstrip())
    if match is None:
        return None
    return Answer(int(match[2]), match[1] or "", tuple(map(float, match[3].split())))


def parse_exact(text: str) -> Answer | None:
    """The answer in the reply to `exact`."""
    match = _EXACT.fullmatch(text)
    if match is None:
        return None
    scores = tuple(float_of(int(word[1:], 16)) for word in match[2].split())
    return Answer(int(match[1]), "", scores)


def parse_fed(text: str) -> Fed | None:
    match = _FED.fullmatch(text)
    if match is None or match[2] is None:
        return Fed(int(match[1])) if match else None
    answer = parse_exact(match[2])
    return answer and Fed(int(match[1]), answer, tuple(map(int, match[3].split())))


def bits_of(value: float) -> int:
    return int.from_bytes(struct.pack("<f", value), "little")


def float_of(bits: int) -> float:
    return struct.unpack("<f", bits.to_bytes(4, "little"))[0]


def hex_words(words: Iterable[int]) -> str:
    return " ".join(f"x{word:08x}" for word in words)


def checksum(words: Iterable[int]) -> int:
    return zlib.crc32(b"".join(word.to_bytes(4, "little") for word in words))


def exact_line(raw: Iterable[float]) -> str:
    """Asks about float32 inputs so that every bit of them arrives."""
    return " ".join(["exact", *(_exact_word(float(value)) for value in raw)])


def feed_line(values: Iterable[float]) -> str:
    """All in hex, which a board reads faster than the wire brings it."""
    return f"feed {hex_words(map(bits_of, values))}"


def _exact_word(value: float) -> str:
    # Small whole numbers, labels among them, are shorter as decimals and just as exact.
    if value.is_integer() and math.copysign(1, value) > 0 and value < 1 << 24:
        return str(int(value))
    return hex_words([bits_of(value)])


def load_line(blob: bytes) -> str:
    return f"load {hex_words([len(blob), zlib.crc32(blob)])}"


def data_line(blob: bytes, offset: int) -> str:
    chunk = blob[offset : offset + CHUNK].ljust(CHUNK, b"\0")
    words = [offset, *struct.unpack(f"<{CHUNK // 4}I", chunk)]
    return f"data {hex_words([*words, checksum(words)])}"
