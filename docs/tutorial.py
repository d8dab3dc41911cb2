"""Writes docs/tutorial.md from the course's lessons: `python docs/tutorial.py`."""

# ruff: noqa: E501

import textwrap
from pathlib import Path

from perceptui.tui.course.lessons import Lesson, lessons, pieces
from perceptui.tui.keys import Key

_FORMS = {"plain": "{}", "key": "`{}`", "typed": "`{}`", "term": "*{}*", "shown": "**{}**"}
_START = f"""\
<!-- Written by docs/tutorial.py from tui/course/lessons.toml. Edit those instead. -->
# Tutorial: from one neuron to a board

{len(lessons())} short lessons for someone who knows nothing of neural networks. They need no hardware, and the
workbench leads you through them: press `{Key.LESSON}` there, or start one from the shell.

```text
perceptui course       # the first lesson that you have not done
perceptui course 6     # any lesson, in any order
```

A lesson gives one instruction at a time, and ticks it once it is done. `{Key.LESSON}` goes on to the next, or brings
you back if you have wandered off. Otherwise it lists the lessons, and the way out. Lessons that you have
done are remembered, and your own data, settings, runs and port stay as you left them. A lesson's runs are not kept.

The lessons follow Sean Nolan's essay *Fake Neurons Are Cool*, with its program evolve, and Stuart Cording's
series on neural networks in Elektor, from which the gates' settings and the traffic light come.
"""
_END = """\
## Next: your own data

Take [a spreadsheet to an Uno](guides/spreadsheet.md), or record [your own sensor](guides/sensor.md).
"""


def _item(text: str, first: str) -> str:
    marked = "".join(_FORMS[piece.kind].format(piece.text) for piece in pieces(text))
    return textwrap.fill(
        marked, 110, initial_indent=first, subsequent_indent="   ", break_on_hyphens=False
    )


def _section(lesson: Lesson) -> str:
    items = [
        _item(f"{task.say} {task.notice}", f"{number}. ")
        for number, task in enumerate(lesson.tasks, 1)
    ]
    return "\n".join(
        [f"## {lesson.number}. {lesson.title}", "", *items, "", lesson.more.strip(), ""]
    )


def page() -> str:
    return "\n".join([_START, *map(_section, lessons()), _END])


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8", newline="\n")
