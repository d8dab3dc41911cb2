"""Columns whose blanks follow the target, and those whose blanks do not. The data is generated."""

import numpy as np
import pytest

from perceptui.core.data.reasons import Reason
from perceptui.core.data.settings import ColumnSettings

N = 300
random = np.random.default_rng(0)
TWO = random.choice(["fine", "broken"], N, p=[0.6, 0.4])
FOUR = random.choice(["fine", "worn", "bent", "burnt"], N)
COSTS, PARTS = random.uniform(50, 900, N).round(2), random.choice(["belt", "fan", "pump"], N)
AGES, DRAWS = random.uniform(1, 20, N).round(1), random.random(N)


def machines(blank, state=TWO, values=COSTS, name="repair", sign=""):
    return {"age": AGES, name: np.where(blank, sign, values.astype(str)), "state": state}


def role(prepared, name="repair"):
    return next((it.role, it.reason) for it in prepared.columns if it.name == name)


@pytest.mark.parametrize("values", [COSTS, PARTS, np.full(N, "yes")], ids=["number", "label", "x"])
@pytest.mark.parametrize(
    ("state", "blank", "rule"),
    [
        (TWO, TWO == "fine", "no value exactly where state is fine"),
        (TWO, (TWO == "fine") ^ (DRAWS < 0.04), "no value mostly where state is fine"),
        (FOUR, FOUR == "fine", "no value exactly where state is fine"),
        (FOUR, FOUR != "burnt", "a value exactly where state is burnt"),
        (FOUR, FOUR < "c", "no value exactly where state is bent or burnt"),
    ],
)
def test_a_column_whose_blanks_mark_classes_is_left_out(dataset, values, state, blank, rule):
    prepared = dataset(machines(blank, state, values), targets=("state",))
    assert [it.name for it in prepared.encoder.inputs] == ["age"]
    (caution,) = prepared.cautions
    assert caution.startswith("Left out repair") and f"it has {rule}." in caution
    assert "--set data.columns.repair.role=input" in caution


@pytest.mark.parametrize("sign", ["N/A", "none", "-999"])
def test_any_sign_for_no_value_counts_as_blank(dataset, sign):
    columns = machines(FOUR == "fine", FOUR, COSTS / 10, sign=sign)
    assert role(dataset(columns)) == ("ignore", Reason.BLANKS_LEAK)


def test_rows_with_no_class_have_no_say(dataset):
    columns = machines(TWO == "fine", np.where(DRAWS < 0.5, "", TWO))
    assert role(dataset(columns, targets=("state",))) == ("ignore", Reason.BLANKS_LEAK)


def test_the_user_can_keep_it(dataset):
    prepared = dataset(machines(TWO == "fine"), columns={"repair": ColumnSettings(role="input")})
    assert role(prepared)[0] == "input" and not prepared.cautions


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("distance_cm", machines(TWO == "fine", name="distance_cm")),
        ("repair", {"time_s": np.arange(N) / 2} | machines(TWO == "fine")),
        ("repair", machines((TWO == "fine") ^ (DRAWS < 0.12))),
        ("repair", machines(TWO == "fine") | {"age": np.where(TWO == "fine", np.nan, AGES)}),
        ("repair", machines(TWO == "fine", np.where(TWO == "fine", 0, DRAWS * 30 + 1).round())),
    ],
    ids=["named as a sensor", "captured", "loosely", "nothing else", "a number target"],
)
def test_what_may_be_a_sensors_silence_stays_with_a_word(dataset, name, columns):
    prepared = dataset(columns, targets=("state",))
    assert role(prepared, name) == ("input", Reason.BLANKS_TELL)
    assert prepared.cautions[0].startswith("Kept ") and "--ignore " in prepared.cautions[0]


@pytest.mark.parametrize(("rows", "classes"), [(20, 2), (30, 3), (60, 30), (300, 2), (300, 0)])
def test_random_blanks_are_not_accused(dataset, rows, classes):
    random = np.random.default_rng(rows)
    values = random.normal(size=(200, rows)).round(3)
    values[random.random(values.shape) < random.uniform(0.05, 0.8, (200, 1))] = np.nan
    state = random.permutation(rows)
    state = [f"k{it % classes}" for it in state] if classes else state / 7
    columns = {f"v{at}": it for at, it in enumerate(values)} | {"state": state}
    reasons = {it.reason for it in dataset(columns, targets=("state",)).columns}
    assert not reasons & {Reason.BLANKS_LEAK, Reason.BLANKS_TELL}


def test_blanks_that_only_lean_to_a_class_are_not_accused(dataset):
    prepared = dataset(machines(np.where(TWO == "fine", 0.6, 0.2) > DRAWS))
    assert role(prepared) == ("input", Reason.NONE) and not prepared.cautions


def test_blank_is_one_more_value_of_a_column_that_decides(dataset):
    state = np.where(DRAWS < 0.9, "fine", "broken")
    columns = machines(DRAWS < 0.6, state, np.where(state == "fine", "passed", "failed"))
    assert role(dataset(columns, targets=("state",))) == ("input", Reason.DECIDES)


@pytest.mark.parametrize("legs", [["", "", ""], ["3"]], ids=["blank", "one row"])
def test_a_rare_class_is_not_decided_by_luck(dataset, legs):
    others = 40 - len(legs)
    columns = {"age": AGES[:40], "size": legs + [*"4567" * 10][:others]}
    prepared = dataset(columns | {"sick": ["yes"] * len(legs) + ["no"] * others}, targets=("sick",))
    assert role(prepared, "size")[1] is not Reason.DECIDES
