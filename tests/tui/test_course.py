"""The course, played by the keys that its instructions name."""

import re
import runpy
from pathlib import Path

import pytest

from perceptui.tui.course.checks import holds
from perceptui.tui.course.lessons import done_lessons, lessons, numbered, pieces
from perceptui.tui.course.panel import LessonPanel
from perceptui.tui.state.pace import FULL
from tests.conftest import ROOT

MOST_REPEATS = 8


def errors(run, part):
    return [getattr(point, part).loss for point in run.history]


def falls_to(losses, fraction):
    return losses[int(fraction * (len(losses) - 1))]


# What a notice claims and no words on the screen can show, by lesson and task.
CLAIMS = {
    ("degrees", 1): lambda run, _: run.scores.accuracy > 0.95,
    ("hidden", 0): lambda run, _: 0.55 < run.scores.accuracy < 0.65,
    ("rate", 0): lambda run, _: (
        run.scores.accuracy < 0.7 and run.now.train.loss < falls_to(errors(run, "train"), 0.9)
    ),
    ("rate", 2): lambda run, before: run.now.test.loss < before.now.test.loss / 10,
    ("rate", 4): lambda run, _: run.now.train.loss > errors(run, "train")[0],
    ("stuck", 0): lambda run, _: (
        falls_to(errors(run, "train"), 0.4) > 0.1 > 0.001 > run.now.train.loss
    ),
    ("stuck", 3): lambda run, _: (
        run.now.train.loss > 0.9 * falls_to(errors(run, "train"), 0.7) > 0.05
    ),
    ("overfitting", 0): lambda run, _: (
        run.now.train.loss < 0.01 and run.now.test.loss > 1.3 * min(errors(run, "test"))
    ),
    ("overfitting", 2): lambda run, before: (
        run.dataset.train.rows == 80
        and run.dataset.test.rows == 120
        and run.now.test.loss < before.now.test.loss
        and 0.7 < before.scores.accuracy < 0.8 < run.scores.accuracy
    ),
    ("runs", 2): lambda run, before: before.scores.accuracy < 0.85 < 0.95 < run.scores.accuracy,
    ("board", 0): lambda run, _: 0.98 < run.scores.accuracy < 0.995,
}


def panel(ui):
    return " ".join(" ".join(ui.text().splitlines()[1:4]).split())


async def reads(ui, text, start="", end=""):
    """The panel holds all of `text`, and what that quotes is on the screen below."""
    whole = start + "".join(piece.text for piece in pieces(text)) + end
    await ui.until(lambda: panel(ui).startswith(whole), repr(whole))
    for quoted in (piece.text for piece in pieces(text) if piece.kind == "shown"):
        await ui.until(lambda it=quoted: it in ui.text().split("\n", 4)[4], repr(quoted))


async def do_task(ui):
    attempt = ui.app.course.attempt
    at, task = attempt.position, attempt.task

    def ticked():
        ui.app.course.look()
        return attempt.ticked or attempt.position > at

    def has_arrived():
        """The first check is the student's own part. A board may take a moment over the rest."""
        return any(holds(attempt.desk, {name: it}) for name, it in [*task.until.items()][:1])

    await reads(ui, task.say)
    actions = [piece for piece in pieces(task.say) if piece.kind in ("key", "typed")]
    assert actions
    for kind, text, times in actions:
        for repeat in range(times or MOST_REPEATS):
            if repeat and not times and (ticked() or has_arrived()):
                break
            assert not ticked(), f"Ticked too soon: {task.say}"
            await (ui.type(text) if kind == "typed" else ui.press(text))
    await ui.until(ticked, f"a tick for: {task.say}")
    if task.notice:
        await reads(ui, task.notice, "Done. ", " Press")
    if claim := CLAIMS.get((attempt.lesson.name, at)):
        training = ui.session.training
        assert claim(training.run, next(iter(training.earlier_runs), None)), task.notice


async def start(ui, number):
    await ui.find("list the lessons")
    await ui.press("end", *["up"] * (len(lessons()) - number), "enter")
    await reads(ui, numbered(number).tasks[0].say)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """The pace never changes a result."""
    monkeypatch.setattr("perceptui.tui.state.training.default_pace", lambda rows: FULL)


async def test_the_whole_course_is_played_by_its_own_keys(bench):
    async with bench() as ui:
        await ui.sees("Press l for lessons")
        await ui.press("l")
        for lesson in lessons():
            await ui.press("l" if lesson.number > 1 else "enter")
            await ui.sees(f"Lesson {lesson.number}/{len(lessons())}  {lesson.title}")
            for task in lesson.tasks:
                assert re.search(r"[·✓]   +(esc then )?l ", ui.text().splitlines()[0])
                assert lesson.name not in done_lessons()
                await do_task(ui)
                if task.notice and task is not lesson.tasks[-1]:
                    await ui.press("l")
            assert done_lessons()[-1] == lesson.name
        assert "0 of 2 classes" not in ui.text()
        await ui.press("escape", "l")
        await ui.sees("Press l for lessons")
        await ui.press("l")
        assert ui.text().count(" done ") == len(lessons())
    assert not Path("perceptui-runs").exists()


async def test_whoever_wanders_off_is_brought_back(bench):
    async with bench(lesson=numbered(1)) as ui:
        await do_task(ui)
        await ui.press("l")
        for keys, why in (
            (["t"], "in the Network tab, in the threshold view"),
            (["up", "-"], "leads away"),
            (["c", "down", "enter"], "not the lesson's data"),
        ):
            await ui.press(*keys)
            await ui.until(lambda it=why: it in panel(ui), why)
            await ui.press("l")
            await reads(ui, lessons()[0].tasks[1].say)
        await do_task(ui)

        await start(ui, 6)
        for key, state in (("n", "paused"), ("t", "finished")):
            await ui.press("down", "+", key)
            await ui.sees(state)
            assert "You have changed" in panel(ui)
            await ui.press("l")
            await reads(ui, numbered(6).tasks[0].say)
        await do_task(ui)
        assert not any(it in ui.app.screen.focus_chain for it in ui.app.query(LessonPanel))


async def test_an_extra_run_does_not_pass_for_the_one_to_compare(bench):
    async with bench(lesson=numbered(9)) as ui:
        attempt = ui.app.course.attempt
        await do_task(ui)
        await ui.press("l", "+")
        await ui.train()  # with 5 neurons, on the way to 16
        for go_on in ("", "l", "l"):
            await do_task(ui)
            await ui.press(*go_on)
        await ui.sees("2-5-1")
        await ui.press("down", "space")
        assert attempt.position == 4
        await ui.press("space", "up")
        await do_task(ui)
        await ui.press("down")
        await ui.sees("against run 2")
        assert not attempt.ticked
        await ui.press("down")
        assert attempt.finished


async def test_the_users_own_work_is_left_as_it_was(bench, cli):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    cli("new", "gadget", "--sensor", "analog:A0")
    async with bench("gadget") as ui:
        await ui.until(lambda: ui.session.device.bench.identity and not ui.session.device.job)
        await ui.press("1")
        await ui.until(lambda: not ui.session.device.job)
        own, before = ui.session, files()
        await start(ui, 4)
        await do_task(ui)
        await ui.press("l", "l", "down", "down", "enter")
        await ui.sees("The lesson waits")
        assert ui.session is own and ui.app.current == "data"
        assert own.project.open and own.device.bench.link.connected
        assert {path.suffix for path, _ in files().items() ^ before.items()} <= {".log"}

        await ui.press("l", "enter")
        await reads(ui, numbered(4).tasks[1].say)
        await ui.press("o", *"or", "enter")
        await ui.until(lambda: ui.session is own and own.data.name == "or")


async def test_quitting_in_a_lesson_keeps_unsaved_settings_and_takes(bench):
    async with bench("xor") as ui:
        await ui.set("momentum", "0.5")
        await start(ui, 1)
        workspace = ui.session.workspace
        workspace.captures.mkdir(parents=True)
        (workspace.captures / "red.csv").write_text("R\n1\n")
        await ui.press("q")
    assert "momentum = 0.5" in Path("perceptui-runs/unsaved/xor.toml").read_text()
    assert Path("perceptui-runs/lessons/neuron/captures/red.csv").exists()
    assert not workspace.root.exists()


def test_the_command_names_the_lessons_that_there_are(cli):
    assert f"from 1 to {len(lessons())}" in cli("course", "99").err


def test_the_manuals_page_is_up_to_date():
    page = runpy.run_path(str(ROOT / "docs" / "tutorial.py"))["page"]()
    assert page == (ROOT / "docs" / "tutorial.md").read_text(), "Run python docs/tutorial.py"
