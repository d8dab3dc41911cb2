"""A network that was trained elsewhere, in the workbench."""

import shutil
from pathlib import Path

import pytest

from perceptui import core
from tests.core.formats.networks import FIXTURES, ROWS_FILE, X, assert_agree, run_onnx, scores


async def test_an_imported_model_opens_explains_exports_and_verifies(bench):
    core.import_onnx(FIXTURES / "keras.onnx", ROWS_FILE).save("net.json")
    async with bench("net.json") as ui:
        session, model = ui.session, ui.session.training.model
        assert session.network is model.network and not session.training.stale
        await ui.press("3")
        await ui.sees("on the given rows", "Only for a new network")
        await ui.sees("cannot know")
        await ui.press("s", "ctrl+u")
        await ui.type("out.onnx")
        await ui.press("enter")
        await ui.sees("Saved out.onnx")
        assert_agree(run_onnx("out.onnx", X)[0], scores(model))
        await ui.press("2")
        await ui.sees("Only for a new network")
        for _ in range(6):
            if "i1 (warmth) =" not in ui.text():
                await ui.press("v")
        await ui.sees("i1 (warmth) =")
        await ui.press("4", "y")
        await ui.sees("0 mismatches")
        await ui.press("e", "enter")
        await ui.until(lambda: any(Path().glob("*/model.h")), "the sketch")


async def test_an_onnx_file_opens_on_the_rows_that_are_open(bench):
    network = Path(shutil.copy(FIXTURES / "keras.onnx", "net.onnx"))
    async with bench(ROWS_FILE) as ui:
        await ui.press("o")
        await ui.type("net.onnx")
        await ui.press("enter")
        await ui.until(lambda: ui.session.training.model, "the model")
        await ui.sees("does not name its inputs")
        assert ui.session.trained[0].widths == (4, 8, 3)
        with pytest.raises(core.PerceptuiError, match="open here"):
            ui.session.writer("model").check(network)
