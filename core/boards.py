"""The boards that we export for, and the precisions in which a model can run on them."""

from typing import Literal, NamedTuple, get_args

from perceptui.core.errors import PerceptuiError

Processor = Literal["avr", "cortex-m0", "cortex-m3", "xtensa"]
Precision = Literal["int16", "int8", "float"]

PRECISIONS: tuple[Precision, ...] = get_args(Precision)
DEFAULT_PRECISION: Precision = "int16"
PUSH_PRECISION: Precision = "int16"  # the only one that a running sketch takes over the wire
DEFAULT_BOARD = "uno"
UNKNOWN_LABEL = "unknown"  # a board's answer to a reading that is unlike the training data


class Upload(NamedTuple):
    """How avrdude talks to a board's bootloader."""

    mcu: str
    protocol: str
    baud: int


class Pins(NamedTuple):
    """What a board's pins can do, by Arduino's numbers."""

    digital: int  # how many there are. A0 is number `first_analog` among them
    first_analog: int
    analog: int  # how many analog inputs
    pwm: tuple[int, ...]
    i2c: tuple[str, str]  # SDA and SCL


class Board(NamedTuple):
    """One kind of board: what a sketch may take of it, how to build for it and how to find it."""

    name: str
    title: str
    fqbn: str
    processor: Processor
    clock: int  # Hz
    flash: int  # bytes that a sketch may take
    ram: int
    eeprom: int = 0
    usb_ids: tuple[tuple[int, int], ...] = ()  # vendor and product
    upload: Upload | None = None
    native_usb: bool = False  # opening its port at 1200 baud starts the bootloader
    core_flash: int = 0  # roughly what its Arduino core takes beyond an Uno's
    core_ram: int = 0
    stack: int | None = None  # where a sketch's stack cannot grow into all free RAM
    pins: Pins | None = None  # where we know them; elsewhere, any pin is taken on trust
    analog_top: int = 1023  # the most that analogRead gives


def _arduino_ids(*products: int) -> tuple[tuple[int, int], ...]:
    return tuple((vendor, product) for vendor in (0x2341, 0x2A03) for product in products)


_UNO_PINS = Pins(20, 14, 6, (3, 5, 6, 9, 10, 11), ("A4", "A5"))
_PROFILES = (
    Board(
        "uno",
        "Uno",
        "arduino:avr:uno",
        "avr",
        clock=16_000_000,
        flash=32_256,
        ram=2_048,
        eeprom=1_024,
        usb_ids=_arduino_ids(0x0001, 0x0043, 0x006A, 0x0243),
        upload=Upload("atmega328p", "arduino", 115_200),
        pins=_UNO_PINS,
    ),
    # A Nano shows the USB id of its serial chip, which many other boards share.
    Board(
        "nano",
        "Nano",
        "arduino:avr:nano:cpu=atmega328",
        "avr",
        clock=16_000_000,
        flash=30_720,
        ram=2_048,
        eeprom=1_024,
        upload=Upload("atmega328p", "arduino", 115_200),
        pins=_UNO_PINS._replace(analog=8),
    ),
    Board(
        "mega",
        "Mega",
        "arduino:avr:mega:cpu=atmega2560",
        "avr",
        clock=16_000_000,
        flash=253_952,
        ram=8_192,
        eeprom=4_096,
        usb_ids=_arduino_ids(0x0010, 0x0042, 0x0210, 0x0242),
        upload=Upload("atmega2560", "wiring", 115_200),
        core_flash=600,
        pins=Pins(70, 54, 16, (*range(2, 14), 44, 45, 46), ("20", "21")),
    ),
    Board(
        "leonardo",
        "Leonardo",
        "arduino:avr:leonardo",
        "avr",
        clock=16_000_000,
        flash=28_672,
        ram=2_560,
        eeprom=1_024,
        usb_ids=_arduino_ids(0x0036, 0x8036),
        upload=Upload("atmega32u4", "avr109", 57_600),
        native_usb=True,
        core_flash=2_400,
    ),
    Board(
        "due",
        "Due",
        "arduino:sam:arduino_due_x_dbg",
        "cortex-m3",
        clock=84_000_000,
        flash=524_288,
        ram=98_304,
        usb_ids=_arduino_ids(0x003D, 0x003E),
        core_flash=12_000,
        core_ram=3_000,
    ),
    Board(
        "zero",
        "Zero",
        "arduino:samd:arduino_zero_native",
        "cortex-m0",
        clock=48_000_000,
        flash=253_952,
        ram=32_768,
        usb_ids=_arduino_ids(0x004D, 0x804D),
        native_usb=True,
        core_flash=14_000,
        core_ram=4_000,
    ),
    Board(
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
        analog_top=4095,
    ),
    Board(
        "pico",
        "Pico",
        "arduino:mbed_rp2040:pico",
        "cortex-m0",
        clock=125_000_000,
        flash=2_097_152,
        ram=270_336,
        usb_ids=((0x2E8A, 0x000A), (0x2E8A, 0x00C0)),
        native_usb=True,
        core_flash=90_000,
        core_ram=44_000,
        stack=32_768,
    ),
)
BOARDS = {board.name: board for board in _PROFILES}


def find_board(name: str) -> Board:
    board = BOARDS.get(name.strip().lower())
    if board is None:
        raise PerceptuiError(f"There is no board called {name!r}. Choose from {', '.join(BOARDS)}.")
    return board
