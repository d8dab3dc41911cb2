import csv
from pathlib import Path

import numpy as np

from perceptui.core.training.workspace import Workspace
from tests.core.training.test_scores import CASES
from tests.training import train


def same_weights(first, second):
    return all(map(np.array_equal, first.weights, second.weights))


async def test_steps_pauses_and_changes_are_recorded_so_that_the_run_can_be_repeated(bench):
    async with bench("traffic-light") as ui:
        session = ui.session
        await ui.press("3", *"<<<<<<", "n", "n", "n")
        await ui.sees(" 3 of ")
        await ui.press("enter", *"0.002", "enter", "t")
        await ui.until(lambda: session.training.run.now.step > 3)
        await ui.press("t")
        await ui.sees("Run 1 · paused")
        await ui.press("down", "+")
        await ui.train()
        first, second = session.training.run.config.changes
        assert (first.step, first.learning_rate, second.batch_size) == (3, 0.002, 64)
        assert "┊" in ui.text() and not session.training.run_stale

        steps = session.training.run.total_steps
        await ui.find("further")
        session.training.hurry()
        await ui.until(lambda: not session.training.running)
        assert (session.training.run.number, session.training.run.now.step) == (1, 2 * steps)
        assert same_weights(
            session.training.model.network, train(session.training.repeatable_config).network
        )


async def test_a_bad_value_is_refused_in_the_form_and_escape_leaves_it(bench):
    async with bench("xor") as ui:
        await ui.press("3", "enter", *"-1q", "enter")
        await ui.sees("above 0")
        await ui.press("escape", "1")
        assert ui.app.current == "data" and not ui.session.design.can_undo


async def test_divergence_is_told_in_words(bench):
    async with bench("circles") as ui:
        ui.session.design.change({"training.optimizer": "sgd", "training.learning_rate": 1e6})
        await ui.press("t", ">")
        await ui.sees("Lower the learning rate")
        await ui.sees("diverged")


async def test_the_views_of_a_classifier(bench):
    async with bench("traffic-light") as ui:
        await ui.train()
        wrong = ui.session.training.model.metrics.scores.wrong
        await ui.sees(f" {wrong} of 360 ")
        await ui.press("c", "+", "down", "+", "escape")
        await ui.sees("─ Absolute error ─")
        assert all(name in ui.text() for name in (" mean", " max", " min"))
        await ui.show("confusion")
        await ui.sees("precision")
        await ui.show("worst")
        await ui.sees("line ")
        rows = [line.strip("│▸ ").split() for line in ui.text().splitlines()[4:]]
        line, actual, answer, _, *inputs = rows[0][1:]
        source = Path(ui.session.design.config.data.sources[0]).read_text().splitlines()
        assert source[int(line) - 1].split(",") == [*inputs, actual] and answer != actual
        await ui.show("columns")
        await ui.sees("error rises")
        await ui.show("try")
        for value in ("149", "56", "61"):
            await ui.press("enter", *value, "enter", "down")
        assert "label  red" in ui.text() and "unknown" not in ui.text()
        await ui.press("enter", *"250", "enter")
        assert "unknown" in ui.text()


async def test_a_regression_is_shown_as_predicted_against_actual(bench):
    Path("line.csv").write_text(
        "x,y\n" + "".join(f"{n % 37 / 3},{n % 37 / 7}\n" for n in range(99))
    )
    async with bench("line.csv", size=(160, 50)) as ui:
        await ui.train()
        await ui.sees("perfect")
        assert "R² " in ui.text() and "Confusion" not in ui.text()


async def test_the_history_is_exported_and_nothing_is_overwritten_unasked(bench):
    path = Path("xor-history.csv")
    path.write_text("mine")
    async with bench("xor") as ui:
        await ui.train()
        await ui.find("history")
        await ui.press("enter")
        await ui.sees("already exists")
        await ui.press("n")
        assert path.read_text() == "mine"
        await ui.find("history")
        await ui.press("enter", "y")
        rows = list(csv.DictReader(path.read_text().splitlines()))
        assert [int(row["step"]) for row in rows] == [
            p.step for p in ui.session.training.run.history
        ]


async def test_runs_are_compared_named_brought_back_and_deleted(bench):
    async with bench("circles") as ui:
        session = ui.session
        await ui.train()
        first = session.training.model.network
        await ui.press(*["down"] * 5, "enter", "3", "enter")
        await ui.train()
        await ui.sees("Run 2 · finished")
        await ui.press("V", "V")
        await ui.sees("against run 2")
        assert ui.text().lower().count("against run") == 1
        await ui.press("i")
        await ui.sees("Run 1 against run 2: hidden neurons")
        await ui.press("escape", "space", "down")
        await ui.sees("hidden neurons 3")
        assert "run 1" in ui.text() and "run 2" in ui.text()
        await ui.find("name the run")
        await ui.press(*"[b]est", "enter")
        await ui.sees("[b]est")

        await ui.press("enter")
        await ui.sees("Run 1 · finished")
        assert (
            same_weights(session.training.model.network, first) and not session.training.model_stale
        )
        assert session.data.name == "circles"

        await ui.press("V", "V", "d", "y")
        await ui.until(lambda: "[b]est" not in ui.text())
        assert [record.number for record in Workspace().records()] == [2]


async def test_a_sweep_finds_the_smallest_network_and_adopts_it(bench):
    async with bench("circles") as ui:
        ui.session.design.change({"training.iterations": 300})
        await ui.press(
            "3", "V", "enter", *"none 8", "enter", "down", "enter", "-", "enter", "space"
        )
        await ui.sees("Ranked on")
        ranked = [line.split()[-2] for line in ui.text().splitlines() if "%  " in line]
        assert ranked == ["8", "none"]

        await ui.find("find the smallest")
        await ui.sees("Smallest: ")
        assert "flash, bytes" in ui.text()
        chosen = ui.text().partition("Smallest: ")[2].partition(".")[0]
        await ui.press("enter")
        await ui.sees("Run 1")
        assert "-".join(map(str, ui.session.training.run.network.widths)) == chosen
        assert 1 < sum(ui.session.design.config.network.hidden) < 40


async def test_a_sweep_can_be_stopped(bench):
    async with bench("circles") as ui:
        ui.session.design.change({"training.iterations": 10**9})
        await ui.press("3", "V", "space")
        await ui.sees("0 of 45 runs")
        await ui.press("space")
        await ui.sees("Stopped after 0 of 45")


async def test_the_workbench_saves_the_model_that_learned_from_all_rows(bench):
    async with bench(CASES / "brighter") as ui:
        training = ui.session.training
        await ui.press("3")
        await ui.train()
        headless = train(training.repeatable_config)
        assert training.model.metrics.final_rows == 300
        assert same_weights(training.model.network, headless.network)
        assert training.model.metrics.scores == headless.metrics.scores
        assert ui.session.trained[1].encoder == training.model.encoder
        await ui.show("confusion")
        await ui.sees("300 rows held back in turns")
        await ui.show("report")
        await ui.sees("counted in 6 takes")

        await ui.find("further")
        training.hurry()
        await ui.until(lambda: training.finished)
        assert not same_weights(training.model.network, headless.network)
        assert same_weights(training.model.network, train(training.repeatable_config).network)


def colours_of(ui, text):
    segments = (segment for strip in ui.app.screen_lines() for segment in strip)
    return {segment.style.color for segment in segments if text in segment.text}


async def test_a_run_that_lost_a_class_is_not_shown_as_a_success(bench):
    async with bench(CASES / "identical-class.csv") as ui:
        await ui.press("3")
        [green] = colours_of(ui, "fits")
        await ui.train()
        await ui.sees("fault and off have the same")
        assert "poor model" in ui.text() and "Press 4" not in ui.text()
        shown = colours_of(ui, f"{ui.session.training.run.scores.accuracy:.1%}")
        assert shown == colours_of(ui, "poor model") != {green}
        await ui.press("4")
        await ui.sees("hardly ever got")


async def test_the_data_tab_sets_what_is_held_back_and_a_kind_of_split(bench):
    async with bench(CASES / "drift-log.txt") as ui:
        await ui.press("1", "c", "enter", *"30", "enter", "down", "enter", "home", "enter")
        await ui.loaded()
        assert ui.session.data.dataset.split.description.startswith("30% of the rows at random")
