"""Columns lined up with spaces, where a cell may be blank or hold a space itself."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode

import numpy as np


def aligned_as_tabs(content: bytes, sample: Sequence[str]) -> bytes | None:
    """The same lines with tabs between their cells; None if splitting at spaces does as well."""
    lines = [line.rstrip() for line in sample if line.strip()]
    top = len(lines) // 3
    if len({len(line.split()) for line in lines}) < 2 or "\t" in "".join(lines[top:]):
        return None
    length = max(map(len, lines))
    ink = np.array([[character != " " for character in line.ljust(length)] for line in lines])
    body = ink[top:].max(axis=0)
    # Two spaces always part two cells. With fewer columns than that, the lines are not aligned.
    fewest = mode(len(re.split(" {2,}", line.strip())) for line in lines[top:])
    if not 1 < fewest <= len(_runs(body)):
        return None
    used = body
    for above in ink[:top][::-1]:
        if len(_runs(used | above)) >= fewest:  # or it is a title that runs across the gaps
            used = used | above

    # A word with nothing below it, one space from another, is part of the same name.
    cuts = [
        start
        for (before, gap), (start, end) in pairwise(_runs(used))
        if start - gap > 1 or (body[before:gap].any() and body[start:end].any())
    ]
    return "\n".join(_cut(line, cuts) for line in content.decode().split("\n")).encode()


def _runs(ink: np.ndarray) -> list[list[int]]:
    """Where each stretch of text starts and ends."""
    return np.flatnonzero(np.diff(ink, prepend=False, append=False)).reshape(-1, 2).tolist()


def _cut(line: str, cuts: Sequence[int]) -> str:
    if any(" " not in line[cut - 1 : cut + 1] for cut in cuts if cut < len(line)):
        return "\t".join(line.split())  # out of line with the others
    cells = (line[start:end].strip() for start, end in pairwise([0, *cuts, len(line)]))
    return "\t".join(cells).rstrip("\t")
