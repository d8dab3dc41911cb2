"""Why a column has its role."""

from enum import StrEnum

from perceptui.core.data.limits import MAX_LABELS


class Reason(StrEnum):
    """Code tests for a member with `is`. Its value is only what users read, and may be reworded."""

    NONE = ""  # an ordinary input
    CHOSEN = "your choice"

    # Why a column is the target.
    TARGET_NAME = "by its name"
    CLASS_FROM_FILES = "from the files' names"
    FIRST_COLUMN = "the first column, which holds classes"
    LAST_COLUMN = "the last usable column"

    # Why an input needs a word beside the score.
    DECIDES = "decides the target alone"
    BLANKS_TELL = "its blanks tell the target, as a sensor's may"
    SWEPT = "swept through its range"
    ONLY_INPUT = "keeps step with the rows, but there is nothing else"
    ONLY_DRIFT = "drifts on from one class into the next, but there is nothing else"

    # Why a column is left out.
    FILE_NAMES = "the files' names"
    EMPTY = "empty"
    NEARLY_EMPTY = "nearly empty"
    CONSTANT = "constant"
    CHECKSUM = "a checksum"
    SETTING = "the same throughout each take, so no part of the motion"
    TIME = "a date or time"
    DRIFTS = "drifts on from one class into the next, so it tells only when each was recorded"
    BLANKS_LEAK = "its blanks give the target away"
    SUBJECT = "names the object that was measured"
    IDENTIFIER = "an identifier"
    ROW_NUMBER = "a row number"
    RECORDING = "names the take"
    EARLIER_SPLIT = "marks an earlier split"
    TELLS_LITTLE = "not among the top columns"
    FREE_TEXT = "names or free text"
    TOO_MANY_LABELS = f"more than {MAX_LABELS:,} labels"
