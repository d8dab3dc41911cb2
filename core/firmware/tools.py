"""Running a compiler or an uploader, and telling from what it printed why it failed."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining

LONGEST_RUN = 600  # seconds; a first build for an ESP32 takes minutes

_MOST_LINES, _LAST_LINES, _LONGEST_LINE = 10, 3, 400
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_BUILD_FOLDER = re.compile(r"^.*[/\\]sketch[/\\](?=\S+:)")  # before FILE:LINE
# What a compiler prints around a message: the way to it, and the line of source that it is about.
_CONTEXT = re.compile(r"In file included|\s+from \S+:\d|\S+: (In|At) |\s*\d*\s\|")
_ASIDE = re.compile(r":\d+: (warning|note):")
_CAUSE = re.compile(
    r"error|fatal|undefined reference|multiple definition|overflow|too big|will not fit|not enough"
    r"|not found|not installed|denied|can(no|')t|fail|try ",
    re.IGNORECASE,
)


def run_tool(
    command: Sequence[str | Path],
    failure: str,
    seconds: float = LONGEST_RUN,
    cures: Mapping[str, str] | None = None,
) -> str:
    """Run a program, and give what it printed.

    If it fails, say `failure`, then its own words, then the first of the `cures` whose pattern
    is among them.
    """
    try:
        with explaining("run", Path(command[0])):
            result = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=seconds,
            )
        output, failed, ending = result.stdout, result.returncode != 0, []
    except subprocess.TimeoutExpired as late:
        output, failed, ending = late.output or b"", True, [f"{command[0]} did not finish."]
    text = _COLOUR.sub("", output.decode(errors="replace"))
    if not failed:
        return text
    fitting = [cure for sign, cure in (cures or {}).items() if re.search(sign, text, re.IGNORECASE)]
    raise PerceptuiError("\n".join([failure, *complaints(text), *ending, *fitting[:1]]).strip())


def complaints(output: str) -> list[str]:
    """All that a tool said, once. Of a long output, the first causes and the last words."""
    lines: dict[str, str] = {}
    whole = [_BUILD_FOLDER.sub("", line)[:_LONGEST_LINE].rstrip() for line in output.splitlines()]
    for line, following in zip(whole, [*whole[1:], ""], strict=False):
        is_quoted = "^" in following and not following.strip(" ^~") and line.startswith(" ")
        if line.strip(" ^~") and not (is_quoted or _CONTEXT.match(line) or _ASIDE.search(line)):
            lines.setdefault(re.sub(r"attempt \d+", "", line), line)
    said = list(lines.values())
    if len(said) <= _MOST_LINES:
        return said
    causes = [line for line in said[:-_LAST_LINES] if _CAUSE.search(line)] or said
    return [*causes[: _MOST_LINES - _LAST_LINES], *said[-_LAST_LINES:]]
