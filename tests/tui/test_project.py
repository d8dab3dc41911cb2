"""A project in the workbench, and what a start finds of the day before."""

import shutil
import tomllib
from pathlib import Path

import pytest

from perceptui import core
from perceptui.core.firmware.quantize import quantize
from tests.core.device.boards import needs_simulator
from tests.core.device.cables import CabledBoard
from tests.projects import POSES, bench_of_format_1, glove, readings, write_take

CURRENT = "holds the current model"
OFFER = "Pick up where you left off?"


def board(ui):
    return ui.session.device.bench


def labels(ui):
    model = ui.session.training.model
    return set(model.encoder.labels) if model else set()


def settings():
    return tomllib.loads(Path("perceptui.toml").read_text())


async def hold(ui, pose):
    board(ui).sensor.show(POSES[pose])

    def is_held():
        steady = board(ui).readings.steady()
        near = steady and all(abs(a - b) < 9 for a, b in zip(steady[-1].values, POSES[pose]))  # noqa: B905
        return near and len(steady) >= 20

    await ui.until(is_held, f"steady readings of {pose}")


async def lights(ui, pin):
    def lit():
        return [at for at in (2, 3, 4) if (board(ui).emulation.pins or {}).get(at)]

    await ui.until(lambda: lit() == [pin], f"pin {pin} alone")


@needs_simulator
async def test_from_nothing_to_the_right_pin_and_still_there_after_a_restart(
    bench, cli, monkeypatch
):
    cli("new", "glove", "--sensor", "analog:A0,A1,A2", "--outputs", "open=2,fist=3,point=4")
    monkeypatch.chdir("glove")
    sketch = Path("sketch/sketch.ino").read_bytes()
    async with bench(port="sim://uno") as ui:
        await ui.sees("holds no model")
        await ui.sees("Show the sensor open")
        await ui.set("readings in a take", "20")
        for pose in ("open", "fist"):
            await hold(ui, pose)
            await ui.press("space")
            await ui.sees(f"Saved {pose}_1.csv")
            await ui.press("down")
        await ui.press("t")
        await ui.sees("holds no model: w pushes")
        await ui.press("w")
        await ui.sees(CURRENT)
        await lights(ui, 3)

        await hold(ui, "point")
        await ui.press("x", "end", "enter", *"point", "enter")
        await ui.sees("Taught point")
        await ui.sees("100.0% right before")
        await lights(ui, 4)
        await ui.until(lambda: board(ui).held)  # the pin lights before the board's reply is read
        assert board(ui).identity.source == "pushed"
        taught = board(ui).identity.model
        await ui.press("q")

    async with bench() as ui:
        assert labels(ui) == {"open", "fist", "point"} == {*ui.session.data.dataset.encoder.labels}
        await ui.press("4")
        await ui.sees(CURRENT)
        assert (board(ui).url, board(ui).identity.model) == ("sim://uno", taught)
        assert "*" not in ui.text().splitlines()[0]
        for pose, pin in (("point", 4), ("open", 2)):
            board(ui).sensor.show(POSES[pose])
            await lights(ui, pin)
    assert Path("sketch/sketch.ino").read_bytes() == sketch


async def test_a_project_is_made_by_keys_and_opens_ready_to_record(bench):
    async with bench() as ui:
        await ui.press("ctrl+n", *"mitt", "enter", "enter", *"A0,A9", "enter", "enter")
        await ui.sees("no analog input A9")
        await ui.press("down", "down", "down", "enter", "enter", *"open=2", "enter")
        await ui.sees("Wire it up")
        await ui.press("enter")
        await ui.sees("Show the sensor open")
        await ui.sees("A9")
        await ui.sees("These readings are pretend")
        await ui.set("readings in a take", "5")
        await ui.press("space")
        await ui.sees("Saved open_1.csv")
        assert ui.session.workspace.root == Path("mitt/perceptui-runs").resolve()
    assert Path("mitt/takes/open_1.csv").read_text().startswith("A0,A9,")


@pytest.mark.parametrize("key", ["down", "right"])
async def test_choosing_another_class_ends_the_take(bench, monkeypatch, key):
    glove(monkeypatch, takes=False)
    async with bench() as ui:
        await ui.sees("Show the sensor open")
        await ui.until(lambda: board(ui).readings.flowing)
        await ui.set("readings in a take", "9000")
        await ui.press("space")
        await ui.until(lambda: board(ui).take and board(ui).take.rows > 2)
        await ui.press(key)
        await ui.sees("Saved open_1.csv")


@needs_simulator
async def test_pins_follow_their_labels_and_a_moved_pin_asks_for_a_flash(bench, monkeypatch):
    config = glove(monkeypatch) / "perceptui.toml"
    first = core.train()
    async with bench(port="sim://uno") as ui:
        await ui.sees(f"Score: {first.metrics.headline}")
        write_take(Path("takes/able_1.csv"), "able", "loose")
        write_take(Path("takes/point_1.csv"), "point")
        await ui.sees("Train*")
        await ui.train()
        assert ui.session.training.model.encoder.labels[:2] != first.encoder.labels
        await ui.sees("w pushes")
        await ui.press("w")
        await ui.sees(CURRENT)
        for pose, pin in (("open", 2), ("fist", 3), ("point", 4)):
            board(ui).sensor.show(POSES[pose])
            await lights(ui, pin)
        config.write_text(config.read_text().replace("fist = 3", "fist = 7"))
        await ui.until(lambda: ui.session.design.config.outputs["fist"] == 7)
        await ui.press("w")
        await ui.sees("keeps its own pins")


async def test_a_new_project_keeps_the_board_that_is_connected(bench):
    with CabledBoard() as cabled:
        async with bench() as ui:
            await ui.press("4")
            ui.session.device.connect(cabled.url)
            await ui.until(lambda: board(ui).url == cabled.url and board(ui).readings.flowing)
            await ui.press("ctrl+n", *"lamp", "enter", "down", *["enter"] * 5)
            await ui.sees("Classes in takes")
            assert board(ui).url == cabled.url
    assert cabled.url in Path("lamp/perceptui-runs/memory.json").read_text()


async def test_the_workbench_and_the_file_share_their_settings(bench, monkeypatch):
    glove(monkeypatch)
    config = Path("perceptui.toml")
    async with bench() as ui:
        ui.session.design.change({"network.hidden": [6]})
        assert settings()["network"] == {"hidden": [6]} and "# Tie a label" in config.read_text()
        config.write_text(config.read_text().replace("fist = 3", "fist = 7") + "# the blue LED\n")
        ui.session.design.change({"seed": 4})
        await ui.until(lambda: ui.session.design.config.outputs["fist"] == 7)
        await ui.train()
        trained = ui.session.training.model

        good = config.read_text()
        config.write_text(good + "seed = = 1")
        await ui.sees("not valid TOML")
        config.write_text(good)
        write_take(Path("takes/point_1.csv"), "point")
        await ui.sees("Train*")
        assert ui.session.training.model is trained
        Path("takes/point_1.csv").unlink()
    assert "the blue LED" in config.read_text() and not Path("perceptui-runs/unsaved").exists()
    assert quantize(core.train()).hash == quantize(trained).hash


async def test_a_broken_config_is_named_and_opens_once_it_is_mended(bench, monkeypatch):
    config = glove(monkeypatch) / "perceptui.toml"
    good = config.read_text()
    config.write_text(good.replace("analog", "anolog"))
    async with bench() as ui:
        await ui.sees("no sensor")
        config.write_text(good)
        await ui.sees("80 rows")


async def test_a_worse_model_is_shown_and_asked_about(bench, monkeypatch):
    glove(monkeypatch)
    good = quantize(core.train())
    with CabledBoard(good) as cabled:
        async with bench(port=cabled.url) as ui:
            await ui.sees(CURRENT)
            ui.session.design.change(
                {"training.iterations": 1, "training.learning_rate": 1e-6, "seed": 3}
                | {"network.hidden": (16,)}
            )
            await ui.loaded()
            await ui.press("t")
            await ui.sees("100.0% right before")
            await ui.press("w")
            await ui.sees("clearly worse")
            await ui.press("n")
            assert board(ui).identity.model == good.hash
            await ui.press("w")
            await ui.sees("Push anyway?")
            await ui.press("y")
            await ui.sees(CURRENT)


async def test_a_slip_in_a_correction_is_not_pushed_and_u_takes_it_back(bench, monkeypatch):
    root = glove(monkeypatch, takes=False)
    for pose in ("open", "fist"):
        readings(pose, 8).assign(label=pose).to_csv(root / f"takes/{pose}_1.csv", index=False)
    good = quantize(core.train())
    with CabledBoard(good) as cabled:
        cabled.sensor.show(POSES["open"], noise=5)
        async with bench(port=cabled.url) as ui:
            await ui.until(lambda: len(board(ui).readings.steady()) == 40)
            await ui.press("x", "end", "enter", *"fist", "enter")
            await ui.sees("Push anyway?")
            await ui.press("n")
            await ui.sees("Clearly worse. On 16 rows, trained on or not")
            assert board(ui).identity.model == good.hash
            await ui.press("u")
            await ui.sees("Moved the correction")
            await ui.sees(CURRENT)
    assert core.runs().current == 1
    assert core.train().config.data.corrections == ()
    assert Path("perceptui-runs/captures/undone/fist_1.csv").exists()


async def test_an_earlier_run_is_brought_back_and_pushed_after_the_takes_have_changed(
    bench, monkeypatch
):
    glove(monkeypatch)
    first = quantize(core.train(hidden=[7]))
    write_take(Path("takes/loose_1.csv"), "open", "loose")
    shutil.copy("takes/fist_1.csv", "takes/fist_3.csv")
    with CabledBoard(quantize(core.train())) as cabled:
        async with bench(port=cabled.url) as ui:
            await ui.sees(CURRENT)
            ui.session.open_run(ui.session.workspace.record(1))
            await ui.sees("Its model is back")
            await ui.press("escape", "w")
            await ui.sees("Push anyway?")  # it has never seen the new take
            await ui.press("y")
            await ui.until(lambda: board(ui).identity.model == first.hash)
    assert settings()["network"] == {"hidden": [7]} and core.runs().current == 1


async def test_outside_a_project_the_last_work_is_offered_with_its_port_and_sketch(bench):
    for pose in ("open", "fist"):
        write_take(Path(f"poses/{pose}_1.csv"), pose)
    port = "virtual://?sensor=analog:A0,A1,A2"
    async with bench("poses", port=port) as ui:
        await ui.train()
        await ui.sees(CURRENT)
        await ui.press("e", *"mitt", "enter")
        await ui.sees("Wrote mitt")
        await hold(ui, "point")
        await ui.press("x", "end", "enter", *"point", "enter")
        await ui.sees("Taught point")
        await ui.press("q")

    async with bench("poses") as ui:
        assert OFFER not in ui.text() and "point" in ui.session.data.dataset.encoder.labels
    async with bench() as ui:
        await ui.sees("1 correction")
        await ui.press("y")
        await ui.until(lambda: labels(ui) == {"open", "fist", "point"})
        await ui.press("4")
        await ui.sees(CURRENT)
        assert board(ui).url == port and ui.session.deployment.own_sketch() == Path("mitt")
    async with bench() as ui:
        await ui.sees(OFFER)
        await ui.press("n", "q")
    async with bench() as ui:
        assert OFFER not in ui.text()


async def test_the_work_of_format_1_is_offered_with_its_correction(bench):
    bench_of_format_1()
    pushed = quantize(core.load_model("perceptui-runs/runs/2/model.json")).hash
    async with bench() as ui:
        await ui.sees("1 correction")
        await ui.press("y")
        await ui.until(lambda: ui.session.training.finished)
        assert "blue" in labels(ui) and not ui.session.training.stale
        assert quantize(ui.session.training.model).hash == pushed
