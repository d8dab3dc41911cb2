"""The boards that we export for, and the precisions in which a model can run on them."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from perceptui.core import pinouts
from perceptui.core.errors import PerceptuiError

Processor = Literal["avr", "arm", "xtensa", "unknown"]
Precision = Literal["int16", "int8", "float"]
UsbId = tuple[int, int]  # vendor and product

PRECISIONS: tuple[Precision, ...] = get_args(Precision)
DEFAULT_PRECISION: Precision = "int16"
PUSH_PRECISION: Precision = "int16"  # the only one that a running sketch takes over the wire
DEFAULT_BOARD = "uno"
UNKNOWN_LABEL = "unknown"  # a board's answer to a reading that is unlike the training data

_FQBN = re.compile(r"\w[\w.-]*(:[\w.-]+){2}(:[\w.-]+=[\w.=-]+(,[\w.-]+=[\w.=-]+)*)?", re.ASCII)
_NO_LIMIT = 1 << 31


class Upload(NamedTuple):
    """How avrdude talks to a board's bootloader."""

    mcu: str
    protocol: str
    baud: int


class Board(NamedTuple):
    """One kind of board: what a sketch may take of it, how to build for it and how to find it."""

    name: str
    title: str
    fqbn: str  # Arduino's "fully qualified board name", which says what to build for
    processor: Processor
    clock: int  # Hz
    flash: int  # bytes that a sketch may take
    ram: int
    storage: int = 4_096  # bytes for pushed weights, as sketches/link/storage.h finds them
    storage_ram: int = 4_096  # what it takes of the RAM for them
    usb_ids: tuple[UsbId, ...] = ()
    variants: Mapping[str, tuple[UsbId, ...]] = {}  # other editions or ports of it, by FQBN
    upload: Upload | None = None
    native_usb: bool = False  # its port goes away while it restarts
    core_flash: int = 0  # roughly what its Arduino core takes beyond an Uno's
    core_ram: int = 0
    stack: int | None = None  # where a sketch's stack cannot grow into all free RAM
    pins: pinouts.Pinout | None = None  # where we know them; elsewhere, any pin is taken on trust
    analog_top: int = 1023  # the most that analogRead gives
    supply: str = "3.3V"

    @property
    def key(self) -> str:
        """What `find_board` takes for just this edition of it."""
        return self.name if self == BOARDS.get(self.name) else self.fqbn

    @property
    def core(self) -> str:
        """As `arduino-cli core install` takes it."""
        return ":".join(self.fqbn.split(":")[:2])

    @property
    def is_known(self) -> bool:
        """Of any other board we have only the FQBN, and its compiler says what fits."""
        return self.processor != "unknown"

    @property
    def push_scale(self) -> int:
        """How many times an Uno's its buffers for a pushed network may be."""
        return min(self.ram // 2_048, 4) if self.is_known else 1


def _arduino_ids(*products: int) -> tuple[UsbId, ...]:
    return tuple((vendor, product) for vendor in (0x2341, 0x2A03) for product in products)


_UNO = Board(
    "uno",
    "Uno",
    "arduino:avr:uno",
    "avr",
    clock=16_000_000,
    flash=32_256,
    ram=2_048,
    storage=1_024,
    storage_ram=0,
    usb_ids=_arduino_ids(0x0001, 0x0043, 0x006A, 0x0243),
    upload=Upload("atmega328p", "arduino", 115_200),
    pins=pinouts.UNO,
    supply="5V",
)
# A Nano shows the USB id of its serial chip, which many other boards share. So does an ESP32.
_NANO = _UNO._replace(
    name="nano",
    title="Nano",
    fqbn="arduino:avr:nano:cpu=atmega328",
    flash=30_720,
    usb_ids=(),
    pins=pinouts.NANO,
)
_ESP32 = Board(
    "esp32",
    "ESP32",
    "esp32:esp32:esp32",
    "xtensa",
    clock=240_000_000,
    flash=1_310_720,
    ram=327_680,
    core_flash=300_000,
    core_ram=22_000,
    stack=8_192,
    pins=pinouts.ESP32,
    analog_top=4095,
)
_PROFILES = (
    _UNO,
    _NANO,
    _NANO._replace(
        name="nano-old",
        title="Nano (old bootloader)",
        fqbn="arduino:avr:nano:cpu=atmega328old",
        upload=Upload("atmega328p", "arduino", 57_600),
    ),
    _UNO._replace(
        name="mega",
        title="Mega",
        fqbn="arduino:avr:mega:cpu=atmega2560",
        flash=253_952,
        ram=8_192,
        storage=4_096,
        usb_ids=_arduino_ids(0x0010, 0x0042, 0x0210, 0x0242),
        upload=Upload("atmega2560", "wiring", 115_200),
        core_flash=600,
        pins=pinouts.MEGA,
    ),
    _UNO._replace(
        name="leonardo",
        title="Leonardo",
        fqbn="arduino:avr:leonardo",
        flash=28_672,
        ram=2_560,
        usb_ids=_arduino_ids(0x0036, 0x8036),
        upload=Upload("atmega32u4", "avr109", 57_600),
        native_usb=True,
        core_flash=2_500,
        pins=pinouts.LEONARDO,
    ),
    _UNO._replace(
        name="nano-every",
        title="Nano Every",
        fqbn="arduino:megaavr:nona4809",
        flash=49_152,
        ram=6_144,
        storage=2_048,
        storage_ram=2_048,
        usb_ids=((0x2341, 0x0058),),
        upload=None,
        core_flash=1_500,
        core_ram=300,
        pins=pinouts.NANO_EVERY,
    ),
    Board(
        "uno-r4",
        "Uno R4",
        "arduino:renesas_uno:minima",
        "arm",
        clock=48_000_000,
        flash=262_144,
        ram=32_768,
        usb_ids=((0x2341, 0x0069), (0x2341, 0x0369)),
        variants={"arduino:renesas_uno:unor4wifi": ((0x2341, 0x1002), (0x2341, 0x006D))},
        native_usb=True,
        core_flash=55_000,
        core_ram=16_000,
        pins=pinouts.UNO_R4,
        supply="5V",
    ),
    Board(
        "nano-33-ble",
        "Nano 33 BLE",
        "arduino:mbed_nano:nano33ble",
        "arm",
        clock=64_000_000,
        flash=983_040,
        ram=262_144,
        usb_ids=tuple((0x2341, product) for product in (0x005A, 0x805A, 0x015A, 0x025A)),
        native_usb=True,
        core_flash=90_000,
        core_ram=44_000,
        stack=32_768,
        pins=pinouts.NANO_33_BLE,
    ),
    Board(
        "due",
        "Due",
        "arduino:sam:arduino_due_x_dbg",
        "arm",
        clock=84_000_000,
        flash=524_288,
        ram=98_304,
        usb_ids=_arduino_ids(0x003D),
        variants={"arduino:sam:arduino_due_x": _arduino_ids(0x003E)},
        native_usb=True,
        core_flash=12_000,
        core_ram=3_000,
        pins=pinouts.DUE,
    ),
    Board(
        "zero",
        "Zero",
        "arduino:samd:arduino_zero_native",
        "arm",
        clock=48_000_000,
        flash=253_952,
        ram=32_768,
        usb_ids=_arduino_ids(0x004D, 0x804D, 0x024D, 0x824D),
        variants={"arduino:samd:arduino_zero_edbg": ((0x03EB, 0x2157),)},
        native_usb=True,
        core_flash=14_000,
        core_ram=4_000,
        pins=pinouts.ZERO,
    ),
    _ESP32,
    _ESP32._replace(
        name="esp32-s3",
        title="ESP32-S3",
        fqbn="esp32:esp32:esp32s3",
        # Without this option, Serial is the chip's UART and its own USB port stays silent.
        variants={"esp32:esp32:esp32s3:CDCOnBoot=cdc": ((0x303A, 0x1001),)},
        native_usb=True,
        pins=pinouts.ESP32_S3,
    ),
    Board(
        "pico",
        "Pico",
        "arduino:mbed_rp2040:pico",
        "arm",
        clock=125_000_000,
        flash=2_097_152,
        ram=270_336,
        usb_ids=((0x2E8A, 0x000A), (0x2E8A, 0x00C0)),
        native_usb=True,
        core_flash=90_000,
        core_ram=44_000,
        stack=32_768,
        pins=pinouts.PICO,
    ),
)
BOARDS = {board.name: board for board in _PROFILES}


def is_fqbn(name: str) -> bool:
    return ":" in name


def board_key(name: str) -> str:
    """As a config holds it: one of our names, or an FQBN, whose case matters."""
    return name.strip() if is_fqbn(name) else re.sub(r"[\s_]+", "-", name.strip().lower())


def find_board(name: str) -> Board:
    """By one of our names, or by any FQBN."""
    key = board_key(name)
    if is_fqbn(key):
        return _with_fqbn(key)
    if key not in BOARDS:
        raise PerceptuiError(
            f"There is no board called {name!r}. Choose from {', '.join(BOARDS)}, or give any"
            " other's FQBN."
        )
    return BOARDS[key]


def title_of(name: str) -> str | None:
    """For the name by which a board introduces itself, if that is one of ours or an FQBN."""
    return find_board(name).title if name in BOARDS or _is_sound(name) else None


def board_with_id(usb_id: tuple[int | None, int | None]) -> str | None:
    """What `find_board` takes for the board, the edition and the port that show this USB id."""
    for board in _PROFILES:
        for key, usb_ids in {board.name: board.usb_ids, **board.variants}.items():
            if usb_id in usb_ids:
                return key
    return None


def _with_fqbn(fqbn: str) -> Board:
    if not _is_sound(fqbn):
        raise PerceptuiError(
            f"{fqbn[:80]!r} is not an FQBN. Write one as arduino:samd:mkr1000;"
            " `arduino-cli board listall` lists them."
        )
    plain = _without_options(fqbn)
    alike = [it for it in _PROFILES if plain in map(_without_options, (it.fqbn, *it.variants))]
    for board in alike:
        if fqbn in (board.fqbn, plain):  # with no options, it has the core's defaults
            return board._replace(fqbn=fqbn)
    if alike and not alike[0].upload:  # a classic AVR's options choose another chip
        return alike[0]._replace(fqbn=fqbn)
    title = plain.rpartition(":")[2]
    other = Board(plain, title, fqbn, "unknown", 0, _NO_LIMIT, _NO_LIMIT, native_usb=True)
    return other._replace(supply="the board's own voltage")


def _is_sound(fqbn: str) -> bool:
    return len(fqbn) <= 500 and bool(_FQBN.fullmatch(fqbn))


def _without_options(fqbn: str) -> str:
    return ":".join(fqbn.split(":")[:3])
