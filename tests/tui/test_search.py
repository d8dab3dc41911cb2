from threading import Event

from perceptui.core.training.search import Search
from tests.core.training.test_search import opened, stripes


async def test_what_was_chosen_is_shown_and_outlasts_an_edit(bench, monkeypatch):
    opened(stripes, columns=8)
    async with bench("d.csv") as ui:
        session = ui.session
        await ui.train()
        first = session.training.run
        assert "thresholds" in ui.text() and "in trials" in ui.text()
        assert session.network is first.network and not session.training.stale
        assert session.data.dataset.encoder == first.dataset.encoder

        monkeypatch.setattr(Search, "run", None)
        session.design.change({"network.activation": "tanh"})
        assert session.training.stale
        await ui.train()
        second = session.training.run
        assert second.network.activation == "tanh" and not session.training.stale
        assert (second.network.widths, second.plan.training) == (
            first.network.widths,
            first.plan.training,
        )
        assert session.training.repeatable_config.data.thresholds == first.choice.picks.thresholds
        assert session.training.given_config == session.design.config  # as a project saves it


async def test_the_top_columns_are_the_data_tabs_inputs(bench):
    opened(stripes, columns=40)
    async with bench("d.csv") as ui:
        await ui.train()
        inputs = [it.name for it in ui.session.data.dataset.columns if it.role == "input"]
        assert "x0" in inputs and len(inputs) < 5
        assert ui.session.network is ui.session.training.run.network
        await ui.press("1")
        await ui.sees("x0")
        assert "not among" in ui.text()


async def test_the_search_shows_its_progress_and_can_be_skipped(bench, monkeypatch):
    def endless(self, on_progress, stop: Event):
        on_progress(0)
        on_progress(0.4)
        stop.wait()

    monkeypatch.setattr(Search, "run", endless)
    async with bench("circles") as ui:
        usual = ui.session.design.plan
        await ui.press("t")
        await ui.sees("Trying networks: 40%")
        await ui.press("space")
        await ui.sees("with no search")
        assert ui.session.training.run.plan == usual
