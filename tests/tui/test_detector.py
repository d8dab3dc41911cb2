"""A fault detector in the workbench."""

import re

from tests.test_fault_detector import motor
from tests.tui.test_device_tab import CURRENT, hold_until, show_card


async def test_with_the_target_taken_away_every_tab_follows(bench):
    motor(300, 0).to_csv("motor.csv", index=False)
    async with bench("motor.csv") as ui:
        await ui.find("no target")
        await ui.until(lambda: (data := ui.session.data.dataset) and data.encoder.detects)
        await ui.press("2")
        await ui.sees("needs no network")
        await ui.train()
        await ui.sees("false alarms")
        await ui.sees("Novelty of each row")
        for key, text in (("tab", "none scored"), ("tab", "The worst rows"), ("v", "above 1")):
            await ui.press(key)
            await ui.sees(text)
        await ui.show("runs")
        await ui.until(lambda: re.search(r"1 +motor +detector", ui.text()), "the listed run")
        await ui.press("1", "g")
        await ui.until(lambda: not ui.session.data.dataset.encoder.detects)
        await ui.press("2")
        await ui.sees("parameters")


async def test_one_captured_colour_detects_others_and_a_false_alarm_can_be_taught_away(bench):
    async with bench(port="virtual://") as ui:
        await ui.sees("holds no model")
        await ui.set("readings in a take", "30")
        await show_card(ui, "red")
        await ui.press("space")
        await ui.sees("Saved red_1.csv: 30 rows")
        await ui.find("takes in the data tab")
        await ui.sees("30 rows")
        await ui.train()
        await ui.press("4", "w")
        await ui.show("live")
        await ui.sees(CURRENT)
        await ui.sees("board  red")
        await show_card(ui, "blue")
        await hold_until(ui, "unknown")
        assert "novelty" in ui.text() and "= same" in ui.text()
        await ui.press("x", "enter")
        await ui.sees("Taught red")
        await ui.sees("board  red")
