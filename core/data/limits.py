"""How much data we take. A file past one of these is refused before the work is done."""

MAX_BYTES = 500 << 20  # of all files together, unpacked
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_SHEET_CELLS = 30_000_000  # of a spreadsheet, from A1 to its furthest cell
MAX_RAMP_CELLS = 250_000_000  # rows times ramps, which training holds in memory
MAX_LABELS = 1_000  # in one column
MAX_FILES = 10_000
MAX_DOCUMENT_BYTES = 100 << 20  # of JSON that is parsed whole, which takes ten times the memory
MAX_NESTING = 16  # of the objects and arrays in a JSON record
# Where common converters saturate, and a TCS34725 at 50 ms.
FULL_SCALES = (255, 1023, 4095, 16383, 21504, 32767, 65535)
FLOAT32_MAX = (2 - 2**-23) * 2**127  # the largest number that a board holds: about 3.4e38
