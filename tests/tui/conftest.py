"""Drives the workbench by keys, as a user does."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest
from textual.events import Key, Paste
from textual.keys import _character_to_key, key_to_character

PATIENCE = 120  # seconds: a first run compiles the kernels, perhaps on a busy machine


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def session(self):
        return self.app.session

    async def press(self, *keys):
        """All in one burst, as over a slow link."""
        for key in keys:
            character = " " if key == "space" else key if len(key) == 1 else None
            name = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(Key(name, character or key_to_character(key)))
        await self.idle()

    async def type(self, text):
        await self.press(*text)

    async def find(self, words):
        """Go to a view or a setting, or do an action, by its name."""
        await self.press("ctrl+p")
        self.app.post_message(Paste(words))  # one search and one frame, in place of one a letter
        await self.press("enter")
        await self.idle()

    async def set(self, label, value):
        """Type a setting's value, or pick it, and close its dialog if it has one."""
        await self.find(label)
        await self.until(lambda: hasattr(self.app.focused, "field"))
        choices = list(self.app.focused.field.choices)
        typed = ["home", *["down"] * choices.index(value)] if choices else value
        await self.press("enter", *typed, "enter", "escape")
        await self.loaded()

    async def show(self, view):
        """Press v until that view of this tab is shown, and for a part of one, then tab."""
        tab = self.app.tabs[self.app.current]
        for _ in range(12):
            if tab.shows(view):
                return
            await self.press("tab" if view in [part.NAME for part in tab.view.parts] else "v")
        raise AssertionError(f"There is no view called {view}:\n{self.text()}")

    async def idle(self):
        """Wait until every key so far has been acted on, and its result laid out."""
        await self._after(self.app.call_later)
        await self._while_running(self.app.typeahead.waiting.join())
        await self._after(self.app.call_after_refresh)

    async def _after(self, schedule):
        reached = asyncio.Event()
        schedule(reached.set)
        await self._while_running(reached.wait())

    async def _while_running(self, awaitable):
        task = asyncio.ensure_future(awaitable)
        deadline = time.monotonic() + PATIENCE
        while not task.done() and self.app.return_code is None:
            assert time.monotonic() < deadline, f"The workbench hangs:\n{self.text()}"
            await asyncio.wait([task], timeout=0.1)
        task.cancel()

    def text(self):
        """What the screen shows."""
        return "\n".join(strip.text for strip in self.app.screen_lines())

    async def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.app.return_code is None, "The workbench has stopped."
            assert time.monotonic() < deadline, f"Gave up waiting for {what}:\n{self.text()}"
            await asyncio.sleep(0.05)
        await self.idle()

    async def sees(self, *texts):
        """All on one screen. The parts of a live view do not all change in the same frame."""
        await self.until(lambda: all(map(self.text().__contains__, texts)), repr(texts))

    async def loaded(self):
        await self.until(lambda: self.session.data.loading is None, "the data")

    async def train(self):
        """Train at full speed, to the end."""
        await self.press("t")
        await self.loaded()  # until then the run has not begun, and an earlier model would pass
        self.session.training.hurry()
        await self.until(
            lambda: self.session.training.model and not self.session.training.running, "a model"
        )


@pytest.fixture
def bench(monkeypatch):
    """`async with bench("xor") as ui:` gives a workbench with its data loaded."""
    from perceptui.tui.app import Workbench  # here, since the commands' tests do without it

    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.delenv("NO_COLOR", raising=False)

    @asynccontextmanager
    async def start(*sources, size=(80, 24), ascii_only=False, **options):
        app = Workbench([str(source) for source in sources], ascii_only=ascii_only, **options)
        async with app.run_test(size=size, notifications=True) as pilot:
            user = User(pilot)
            await user.loaded()
            yield user
            if app.return_code is None:
                app.exit()

    return start
