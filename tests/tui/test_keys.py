"""A key means one thing, and ctrl+p finds everything."""

import ast
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest
from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import key_to_character

import perceptui.tui
from perceptui.tui.bindings import bind, declared, shortcuts
from perceptui.tui.keys import Key
from perceptui.tui.palette import commands, matching
from perceptui.tui.widgets.dialogs import Dialog
from perceptui.tui.widgets.form import Form
from tests.conftest import ROOT

BY_CHARACTER = {key.typed: key for key in Key} | {" ": Key.START}
BY_CHARACTER |= {"=": Key.MORE, ".": Key.FASTER, ",": Key.SLOWER}
NAMED = {"minus": "-", "slash": "/", "backslash": "\\", "underscore": "_", "at": "@"}
HINT = re.compile(r"\b[Pp]ress [^\sa](?!\w)|(?<![\w'’.%{}+-])[b-zN] (to|then) [a-z]{3}")


def our_widgets():
    for found in pkgutil.walk_packages(perceptui.tui.__path__, "perceptui.tui."):
        if ".cli" not in found.name:
            for kind in vars(import_module(found.name)).values():
                if isinstance(kind, type) and issubclass(kind, DOMNode):
                    yield from [kind] * (kind.__module__ == found.name)


def test_each_character_has_one_meaning_in_every_widget():
    assert len({key.typed for key in Key}) == len(Key)
    used = set()
    for kind in our_widgets():
        for binding in Binding.make_bindings(vars(kind).get("BINDINGS", ())):
            character = NAMED.get(binding.key) or key_to_character(binding.key)
            answers = issubclass(kind, Dialog) and character in ("y", "n")
            if character and character.isprintable() and not answers:
                assert character in BY_CHARACTER, f"{kind}: {character} is not in the table"
                used.add(key := BY_CHARACTER[character])
                assert binding.description.split()[0] in key.words, f"{kind}: {binding}"
    assert used == set(Key)


def test_a_second_meaning_cannot_be_bound():
    with pytest.raises(ValueError, match="s cannot mean 'step'"):
        bind(Key.SAVE, "step", "step")


def test_hints_take_their_keys_from_the_table():
    for path in (ROOT / "tui").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Constant(str(text)):
                    assert not HINT.search(text), f"{path}: {text}"
                case ast.Tuple([ast.Constant(str(text)), ast.Name("KEY")]):
                    assert text not in BY_CHARACTER, f"{path}: {text}"


def test_a_part_that_refuses_actions_says_what_they_need():
    for kind in our_widgets():
        findable = any(binding.tooltip for binding in declared(kind))
        if findable and "check_action" in vars(kind) and not issubclass(kind, Form | Dialog):
            assert kind.NEEDS, kind


def applying(tab):
    return [it.NAME for view in tab.views for it in (view, *view.parts) if it.applies()]


async def test_every_view_setting_and_action_is_found_from_the_first_screen(bench):
    async with bench("xor") as ui:
        await ui.train()
        await ui.press("1")
        listed = commands(ui.app, ui.app.tabs)

        def is_found(words):
            return any(words in command.title for command in matching(listed, words))

        for number, tab in enumerate(ui.app.tabs.values(), 1):
            await ui.press(str(number))
            for view in applying(tab):
                tab.show_view(view)
                await ui.idle()
                assert is_found(f"{view} view")
                forms = [it for it in ui.app.screen.focus_chain if isinstance(it, Form)]
                forms *= view not in ("try", "threshold")  # which hold inputs, not settings
                for field in (field for form in forms for field in form.fields):
                    assert is_found(field.label.strip()), (view, field.label)
                for _, binding, owner in shortcuts(ui.app.screen):
                    if binding.tooltip and binding.action != "palette":
                        assert isinstance(owner, Form) or is_found(binding.tooltip), binding


async def test_a_newcomers_words_find_the_thing(bench):
    first = {
        "compare": "runs view",
        "predict": "try view",
        "remove column": "Drop this column",
        "ignore column": "Drop this column",
        "test split": "held back",
        "cross validation": "held back",
        "cross-entropy": "loss",
        "mega": "board",
        "dark mode": "Change the theme",
        "overfitting": "Lesson 8",
        "tutorial": "lessons",
        "onnx": "Open data",
    }
    also = {"onnx": "Save the model", "overfitting": "weight decay", "graph": "curves view"}
    async with bench("xor") as ui:
        listed = commands(ui.app, ui.app.tabs)
        for words, title in first.items():
            assert title in matching(listed, words)[0].title, words
        for words, title in also.items():
            assert any(title in it.title for it in matching(listed, words)[:4]), words
        await ui.find("local minimum")
        await ui.sees("Lesson 7/11")


async def test_the_palette_goes_there_and_does_it_or_says_why_not(bench):
    async with bench("xor") as ui:
        await ui.find("export")
        await ui.sees("There is no model yet")
        await ui.find("sweep")
        await ui.sees("─ Sweep")
        await ui.find("takes")
        await ui.sees("takes view needs several takes")
        await ui.find("further")
        await ui.sees("finished run further")
        await ui.set("momentum", "0.5")
        assert ui.session.design.config.training.momentum == 0.5
        await ui.train()
        await ui.press("1")
        await ui.find("export")
        await ui.press("enter")
        await ui.sees("xor_sketch")
        await ui.until(lambda: not ui.session.device.job)
        assert ui.app.current == "device" and Path("xor_sketch/model.h").exists()


async def test_plus_and_minus_tweak_the_run_in_every_train_view(bench):
    async with bench("xor") as ui:
        await ui.train()
        tab, session = ui.app.tabs["train"], ui.session
        for view in applying(tab):
            tab.show_view(view)
            await ui.idle()
            if view in ("try", "sweep"):
                continue  # the cursor is on a setting of the view's own
            before = session.in_use("training.learning_rate")
            await ui.press("+")
            assert session.in_use("training.learning_rate") > before, view
            await ui.press("-")


async def test_hidden_neurons_change_alike_in_both_tabs(bench):
    async with bench("xor") as ui:
        for tab, widths in (("2", (2, 5, 1)), ("3", (2, 6, 1))):
            await ui.press(tab)
            await ui.find("hidden neurons")
            await ui.press("+")
            assert (ui.app.current == "train", ui.session.design.widths) == (tab == "3", widths)
            assert re.search(rf"hidden neurons +{widths[1]}", ui.text())
