"""How much data we take. A file past one of these is refused before the work is done."""

MAX_BYTES = 500 << 20  # of all files together, unpacked
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_SHEET_CELLS = 30_000_000  # of a spreadsheet, from A1 to its furthest cell
MAX_LABELS = 1_000  # in one column
MAX_FILES = 10_000
FLOAT32_MAX = (2 - 2**-23) * 2**127  # the largest number that a board holds: about 3.4e38
