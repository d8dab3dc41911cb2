"""Motion opens and trains in the workbench."""

import pytest


@pytest.mark.parametrize(("example", "unit"), [("gestures", "takes"), ("vibration", "windows")])
async def test_every_view_of_the_first_three_tabs_takes_windows(bench, example, unit):
    async with bench(example, size=(120, 40)) as ui:
        assert ui.session.data.dataset.window
        await ui.train()
        assert f"{unit} held back" in ui.session.training.model.summary()
        for tab in "123":
            await ui.press(tab)
            for _ in range(5):
                await ui.press("v")
                await ui.pilot.pause(0.05)
        await ui.press("2")
        await ui.show("weights")  # by the features of the last training, on all takes
        names = ui.session.training.model.encoder.input_names()
        assert f"w1 ({names[0]} → h1)" in ui.text()
        assert ui.app.return_code is None and not list(ui.session.workspace.reports.glob("*"))
