"""The lines above the workbench that say what to do."""

from collections.abc import Sequence

from rich.text import Text

from perceptui.tui.course.attempt import Attempt
from perceptui.tui.course.lessons import lessons, pieces
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, GOOD, KEY, MUTED, WARN
from perceptui.tui.text import spread
from perceptui.tui.widgets.canvas import Canvas

_STYLES = {"plain": "", "key": KEY, "typed": KEY, "term": "bold", "shown": "underline"}
_WIDEST = 110  # longer lines are hard to read


class LessonPanel(Canvas):
    """A title and three lines. Its height never changes, and it takes no focus and no keys."""

    DEFAULT_CSS = "LessonPanel { height: 4; padding: 0 1; background: $surface; }"

    _shown: tuple[Text, Text, Text] = Text(), Text(), Text()

    def show(self, attempt: Attempt) -> None:
        lesson, ticks = attempt.lesson, attempt.position + attempt.ticked
        title = Text.assemble(
            (f"Lesson {lesson.number}/{len(lessons())}  {lesson.title}  ", f"bold {ACCENT}"),
            ("✓" * ticks, f"bold {GOOD}"),
            ("·" * (len(lesson.tasks) - ticks), MUTED),
        )
        # While a line is being typed, a letter is only a letter.
        focused, letter = self.screen.focused, Key.LESSON.typed
        typing = bool(focused and focused.check_consume_key(letter, letter))
        key = Text(" then ").join(Text(it, KEY) for it in (*["esc"] * typing, letter))
        if astray := attempt.astray():
            hint, body = "back", Text.assemble((astray, WARN), " Press ", key, " to go back.")
        elif attempt.ticked:
            hint, then = "next lesson" if attempt.finished else "next", " to go on."
            if attempt.finished and lesson == lessons()[-1]:
                hint, then = "leave", " to leave."
            body = Text.assemble(("Done. ", f"bold {GOOD}"), styled(attempt.task.notice))
            body.append_text(Text.assemble(" Press ", key, then))
        else:
            hint, body = "list or leave", styled(attempt.instruction()) if attempt.ready else Text()
        shown = title, Text.assemble(key, f" {hint}"), body
        if shown != self._shown:
            self._shown = shown
            self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        title, hint, body = self._shown
        return [spread(title, hint, width), *self.wrapped(body, min(width, _WIDEST))]


def styled(text: str) -> Text:
    return Text.assemble(*((piece.text, _STYLES[piece.kind]) for piece in pieces(text)))
