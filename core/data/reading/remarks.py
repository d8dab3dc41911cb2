"""Words that would upset a line's shape: a label with digits, or a remark on some lines only."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from perceptui.core.data.names import CLASS_WORDS
from perceptui.core.data.units import find_unit

ABSENT = "none"  # the class of a reading that lacks the remark which others have
_MOST_LABELS = 12
_KEYED = re.compile(r"\b([^\W\d]\w*)\s*[:=]\s*(?=([\w.]+))")
_LABEL = re.compile(r"[\d.]+(?![eE]\d|(?<=0)x|(?<=0)b\d|[kKM]$)([^\W\d]\w*)")
_REMARK = re.compile(r"(?:[\s,;|]|- )+([^\s,;|].*(?<![:=]))")


def keyed_values(lines: Sequence[str]) -> dict[str, Counter[str]]:
    """What follows each `key=` or `key:`, and how often."""
    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for line in lines:
        for key, value in _KEYED.findall(line):
            seen[key][value] += 1
    return seen


def label_keys(lines: Sequence[str], among_hex: bool) -> list[str]:
    """The keys whose values are a few labels that start with digits: `coin=10p`, `coin=none`.

    A number's unit stays the same or is one that we know, and these endings do neither.
    """
    keys = []
    for key, counts in keyed_values(lines).items():
        usual = [value for value, count in counts.items() if count > 2]
        usual += [value for value in counts if len(value) < 5 and _LABEL.fullmatch(value)]
        endings = {found[1] if (found := _LABEL.fullmatch(value)) else "" for value in usual}
        if len(counts) > _MOST_LABELS or not any(endings):
            continue
        measured = any(re.fullmatch(r"[\d.]+", value) for value in usual)
        if among_hex and all(re.fullmatch(r"[0-9A-Fa-f]+", value) for value in usual):
            values = [int(value, 16) for value in usual]  # a steady sensor gives 1A, 1B and 1C
            measured = measured or max(values) - min(values) < 16
        known = all(map(find_unit, endings - {""}))
        if key.casefold() in CLASS_WORDS or (len(endings) > 1 and not measured and not known):
            keys.append(key)
    return keys


def split_remarks(masked: Sequence[str], number: str) -> tuple[list[str], list[str]]:
    """Masked lines less the words that only some end in, such as ALARM; and those words."""
    endings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for line, count in Counter(masked).items():
        head, mask, ending = line.rpartition(number)
        if mask and re.search(rf"[^\W\d]|{number}", head):  # `3 devices found` is a message
            endings[" ".join(head.split())][ending] += count
    plain = {}
    for head, counts in endings.items():
        usual = [text for text, count in counts.items() if count > max(2, counts.total() / 50)]
        base = min(usual, key=len, default=":")
        if not re.search(r"[:=]|[,;|]$", base) and counts.total() - counts[base] > 1:
            plain[head] = base

    def split(line: str) -> tuple[str, str]:
        head, mask, ending = line.rpartition(number)
        base = plain.get(" ".join(head.split()))
        if mask and base is not None and ending.startswith(base):
            found = _REMARK.fullmatch(ending, len(base))
            if found and found[1].isprintable() and not find_unit(found[1]):
                return head + mask + base, found[1]
        return line, ""

    parts = {line: split(line) for line in set(masked)}
    return [parts[line][0] for line in masked], [parts[line][1] for line in masked]
