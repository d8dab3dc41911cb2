"""The time that a serial monitor puts in front of each line, and the remarks that ours adds."""

import re

import numpy as np

from perceptui.core.data.times import moment_seconds, past_midnight

# As the Arduino IDE, PlatformIO and terminal programs write it.
_CLOCK = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d(?:[.,:]\d+)?"
STAMP = rf"{_CLOCK} ?-?> ?|\[{_CLOCK}\] ?"
_STAMPED = re.compile(rf"\n({STAMP}|{_CLOCK} # .*|)".encode())
_BLOCK = 1 << 22  # bytes


def split_stamps(content: bytes) -> tuple[bytes, np.ndarray | None]:
    """A monitor's text less its stamps and remarks, and each line's time; None if it has none."""
    if not any(_STAMPED.findall(b"\n" + content[:8192])):
        return content, None
    texts, times, start = [], [], 0
    while start <= len(content):
        end = content.find(b"\n", start + _BLOCK) % (len(content) + 1)
        parts = _STAMPED.split(b"\n" + content[start:end])
        texts.append(b"\n".join(parts[2::2]))
        times.append(moment_seconds([b"" if b"#" in part else part for part in parts[1::2]]))
        start = end + 1
    return b"\n".join(texts), past_midnight(np.concatenate(times))
