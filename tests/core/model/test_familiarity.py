from itertools import product

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets

from perceptui.core.data.encoder import Encoder
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.centres import ORIGIN, Axis, Centre, Neighbourhood
from perceptui.core.model.familiarity import Box, Familiarity, fit_familiarity
from tests.core.firmware.random_models import labels, number

RED, AMBER, GREEN, BLUE = (149, 56, 61), (123, 77, 61), (67, 100, 90), (30, 70, 170)
RGB = Encoder(tuple(number(name, 0, 255) for name in "RGB"), (labels("colour", 3),))


def capture(*colours, rows=40, seed=0):
    """Noisy readings of each colour, and their classes."""
    classes = np.repeat(np.arange(len(colours)), rows)
    noise = np.random.default_rng(seed).normal(0, 2, (len(classes), 3))
    return np.float32(np.array(colours)[classes] + noise), classes


def accepts(familiarity, *rows, encoder=RGB):
    return familiarity.accepts(encoder, np.array(rows, np.float32)).tolist()


def test_the_traffic_light_knows_its_colours_and_no_others():
    from perceptui.core.formats.sources import load_data, open_sources

    data = load_data(open_sources(["traffic-light"]).config.data, seed=0)
    fitted = fit_familiarity(data.encoder, data.train.raw, data.train.answers[:, 0])
    strange = [BLUE, (0, 0, 0), (255, 255, 255), (255, 0, 255), (140, 35, 130)]
    off = [np.add(colour, by) for colour in (RED, AMBER) for by in product((-8, 8), repeat=3)]
    assert not any(accepts(fitted, *strange, encoder=data.encoder))
    assert all(accepts(fitted, *off, encoder=data.encoder))
    assert fitted.accepts(data.encoder, data.test.raw).mean() >= 0.98


@pytest.mark.parametrize("seed", range(5))
def test_a_fourth_colour_within_every_columns_range_is_unknown(seed):
    fitted = fit_familiarity(RGB, *capture(RED, AMBER, GREEN, seed=seed))
    assert not any(accepts(fitted, (95, 85, 80), (145, 98, 62), (70, 58, 88)))
    assert fitted.accepts(RGB, capture(RED, AMBER, GREEN, rows=300, seed=99)[0]).mean() >= 0.98


def test_a_few_rows_teach_a_known_label_a_new_colour_but_not_what_lies_between():
    raw, classes = capture(RED, AMBER, GREEN, rows=500)
    taught = np.vstack([raw, capture(BLUE, rows=10)[0]])
    fitted = fit_familiarity(RGB, taught, np.append(classes, [0] * 10))
    assert accepts(fitted, BLUE, RED, (90, 63, 115)) == [True, True, False]


@pytest.mark.parametrize("as_class", [False, True])
def test_corrections_and_rare_classes_are_not_lost_among_many_rows(as_class):
    raw, classes = capture(RED, AMBER, GREEN, rows=20_000)
    few = capture(BLUE, (140, 35, 130), rows=8)[0]
    classes = np.append(classes, np.repeat([3, 4], 8) * as_class)
    units = np.append(np.arange(len(raw)), np.full(16, len(raw) if as_class else -1))
    fitted = fit_familiarity(RGB, np.vstack([raw, few]), classes, units)
    assert all(accepts(fitted, *few)) and accepts(fitted, (90, 63, 115)) == [False]


def test_a_correction_far_from_a_steady_reading_opens_nothing_between():
    raw = np.vstack([capture(RED, rows=1900)[0], capture((900, 900, 900), rows=8)[0]])
    fitted = fit_familiarity(RGB, raw, np.zeros(1908), np.append(np.arange(1900), [-1] * 8))
    assert accepts(fitted, RED, (900, 900, 900), (520, 480, 480)) == [True, True, False]


def test_radii_allow_for_the_drift_between_recordings():
    random, takes = np.random.default_rng(0), np.repeat(np.arange(30), 50)
    classes = takes % 2
    drift = random.normal(0, 12, (30, 3))[takes] + random.normal(0, 1, (len(takes), 3))
    raw, old = np.float32(np.array([RED, GREEN])[classes] + drift), takes < 10
    by_take = fit_familiarity(RGB, raw[old], classes[old], takes[old], takes[old])
    by_row = fit_familiarity(RGB, raw[old], classes[old])
    assert by_take.accepts(RGB, raw[~old]).mean() >= 0.9 > by_row.accepts(RGB, raw[~old]).mean()


def test_a_regression_answers_between_its_rows():
    raw = capture(RED, GREEN)[0]
    assert accepts(fit_familiarity(RGB, raw, None), (108, 78, 75), (0, 0, 0)) == [True, False]


def test_a_blank_is_unknown_where_training_had_only_a_code():
    encoder = Encoder((number("key", missing_codes=(1023.0,), flag_codes=True),), RGB.targets)
    fitted = fit_familiarity(encoder, np.float32([[0], [1], [1023]] * 20), np.arange(60) % 3)
    assert accepts(fitted, [1023], [1], [np.nan], encoder=encoder) == [True, True, False]


def test_one_glitch_in_a_capture_does_not_make_everything_familiar():
    raw, classes = capture(RED, AMBER, GREEN)
    raw[0] = 9000
    assert accepts(fit_familiarity(RGB, raw, classes), RED, BLUE) == [True, False]


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_ordinary_held_back_rows_are_seldom_refused_and_absurd_ones_always(name):
    raw, answers = getattr(datasets, f"load_{name}")(return_X_y=True)
    encoder = Encoder(tuple(number(f"x{index}") for index in range(raw.shape[1])), RGB.targets)
    folds, accepted = np.random.default_rng(0).permutation(len(raw)) % 5, []
    for held in (folds == fold for fold in range(5)):
        classes = None if name == "diabetes" else answers[~held]
        fitted = fit_familiarity(encoder, np.float32(raw[~held]), classes)
        accepted += fitted.accepts(encoder, raw[held]).tolist()
        assert not fitted.accepts(encoder, raw[held] + 5 * np.ptp(raw, axis=0)).any()
    assert np.mean(accepted) >= 0.98


def test_blanks_and_labels_are_familiar_only_where_training_had_them():
    columns = (number("gappy", missing_codes=(-200.0,)), number("whole"), labels("kind", 2))
    encoder = Encoder(columns, RGB.targets)
    raw = np.float32([[0, 0, 0], [1, 1, 1], [-200, 0.5, 1]] * 20)
    fitted = fit_familiarity(encoder, raw, None)
    assert all(accepts(fitted, (np.nan, 0, 0), (-200, 0, 1), encoder=encoder))
    strange = [(-100, 0, 0), (0, np.nan, 0), (0, np.inf, 0), (0, 0, -1), (0, 0, np.nan)]
    assert not any(accepts(fitted, *strange, encoder=encoder))


def test_a_new_label_is_ordinary_in_a_column_where_new_ones_keep_coming():
    encoder = Encoder((labels("town", 50), labels("kind", 2)), RGB.targets)
    raw = np.float32([(town if town < 50 else 0, town % 2) for town in range(200)])
    fitted = fit_familiarity(encoder, raw, None)
    assert accepts(fitted, (-1, 0), (-1, -1), encoder=encoder) == [True, False]


@pytest.mark.parametrize("rows", [[RED], [(0, 0, 0)] * 50, [(np.nan, 3e38, 1), (np.nan, -3e38, 1)]])
def test_training_rows_are_familiar_however_few_or_odd(rows):
    assert all(accepts(fit_familiarity(RGB, np.float32(rows), np.arange(len(rows)) % 2), *rows))


@given(
    values=st.lists(st.floats(width=32, allow_infinity=False), min_size=1, max_size=8),
    rows=st.integers(1, 80),
    seed=st.integers(0, 99),
)
def test_any_values_give_a_fit_that_can_be_saved_and_knows_most_of_its_rows(values, rows, seed):
    random = np.random.default_rng(seed)
    raw = random.choice(np.float32([*values, np.nan]), (rows, 3))
    classes, units = random.integers(3, size=rows), random.integers(-1, 4, size=rows)
    fitted = fit_familiarity(RGB, raw, classes, units, units)
    stored = msgspec.json.decode(msgspec.json.encode(fitted), type=Familiarity)
    stored.check(RGB)
    assert stored == fitted
    assert fitted.accepts(RGB, raw).mean() >= 0.9
    assert ((fitted.novelty(RGB, raw) <= 1) == fitted.accepts(RGB, raw)).all()


@pytest.mark.parametrize(
    "damaged",
    [
        Familiarity((3,), (Box((0,), (1,)),)),
        Familiarity((1, 0), (Box((0, 0), (1, 1)),)),
        Familiarity((0,), (Box((0,), ()),)),
        Familiarity((0,)),
        Familiarity((0,), (Box((0,), (1,)),), centres=(Centre((0,), 1),)),
        Familiarity((0,), (Box((0,), (1,)),), axes=(Axis(1, 0, 9),), centres=(Centre((0, 0), 1),)),
    ],
)
def test_ranges_that_do_not_fit_the_columns_are_refused(damaged):
    with pytest.raises(PerceptuiError, match="do not fit"):
        damaged.check(RGB)


@pytest.mark.parametrize("width", [1, 64, 65])
def test_the_quick_check_agrees_with_the_distances_even_at_their_limits(width):
    random = np.random.default_rng(width)
    axes = [Axis(2.0**-15, ORIGIN, 8)] * width  # a coordinate is the value itself
    positions = random.choice([-127, 127], (6, width))
    centres = [Centre(tuple(it), int(random.integers(200, 256))) for it in positions.tolist()]
    rows = positions.repeat(500, axis=0).astype(np.float32)
    radii = np.repeat([centre.radius for centre in centres], 500)
    rows[:, 0] += random.choice([-1, 1], 3000) * (radii + random.integers(-1, 2, 3000))
    rows[::5] = random.choice([-3000, -383, 383, 3000], (600, width))
    neighbourhood = Neighbourhood(axes, centres)
    near = neighbourhood.holds(rows.T)
    assert 0.2 < near.mean() < 0.95
    assert np.array_equal(near, neighbourhood.radii_away(rows.T) <= 1)
