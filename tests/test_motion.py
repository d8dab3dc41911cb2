"""Motion from takes to events, through the commands and the Python API."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.data.motion.stream import windows_in
from tests.core.data.motion.generated import (
    CLASSES,
    frame_of,
    gesture,
    joined,
    vibration,
    write_takes,
)

RATE = 50


@pytest.fixture(scope="module")
def gestures(tmp_path_factory):
    return write_takes(tmp_path_factory.mktemp("gestures"), gesture, 8, RATE)


@pytest.fixture(scope="module")
def wand(gestures):
    return core.train(gestures)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return core.train(write_takes(tmp_path_factory.mktemp("machine"), vibration, 3, RATE))


def performance(rate=RATE):
    """Nine new gestures in one recording: its readings, their labels and where each take starts."""
    random, labels = np.random.default_rng(99), CLASSES * 3
    readings, starts = joined(random, [gesture(random, it, rate) for it in labels], rate, 0.01)
    return readings, list(labels), starts


def test_train_says_what_it_chose_and_counts_each_take_once(cli, gestures):
    result = cli("train", gestures, "--json", "--out", "wand.json")
    figures = json.loads(result.out)
    assert (figures["motion"], figures["test_rows"], figures["missed"]) == ("gesture", 24, 0)
    assert figures["inputs"] == ["ch0", "ch1", "ch2"] and figures["accuracy"] > 0.9
    assert f"gestures, in windows of {figures['window']} readings" in result.err
    by_row = json.loads(cli("train", gestures, "--json", "--window", "none").out)
    assert by_row["window"] is by_row["motion"] is None and by_row["accuracy"] < 0.7
    options = ("--motion", "continuous", "--window", "0.64s", "--rate", "25")
    chosen = json.loads(cli("train", gestures, "--json", *options).out)
    assert (chosen["motion"], chosen["window"], chosen["rate"]) == ("continuous", 16, 25)
    assert "such as 1.5s" in cli("train", gestures, "--window", "long").err


def test_a_recording_gives_one_event_for_each_gesture_with_its_lines(cli, wand):
    readings, labels, starts = performance()
    wand.save("wand.json")
    frame_of(readings, RATE).to_csv("new.csv", index=False)
    events = pd.read_csv(io.StringIO(cli("predict", "wand.json", "new.csv").out))
    assert events.prediction.tolist() == labels and events.familiar.all()
    assert list(events.columns[:3]) == ["first_line", "last_line", "prediction"]
    twin = windows_in(wand.window, readings)
    assert events.first_line.tolist() == (twin.firsts + 2).tolist()
    assert events.last_line.tolist() == (twin.lasts + 2).tolist()
    assert (twin.firsts > starts).all() and (twin.firsts < starts + RATE).all()


def test_rest_gives_no_event_and_says_so(cli, wand):
    wand.save("wand.json")
    rest = np.random.default_rng(0).normal([0, 0, 1], 0.01, (600 * RATE, 3))
    frame_of(rest, RATE).to_csv("rest.csv", index=False)
    result = cli("predict", "wand.json", "rest.csv")
    assert len(result.out.splitlines()) == 1 and "Nothing moves enough" in result.err
    assert core.predict(wand, frame_of(rest)).empty


def test_a_gesture_that_the_trigger_misses_is_not_right(gestures):
    write_takes(Path("faint"), lambda *it: (gesture(*it) - [0, 0, 1]) / 30 + [0, 0, 1], 2, RATE)
    metrics = core.train(gestures, test="faint").metrics
    assert (metrics.test_rows, metrics.missed, metrics.scores.accuracy) == (6, 6, 0)


def test_a_class_at_rest_is_right_to_give_no_event():
    write_takes(Path("takes"), gesture, 6, RATE, labels=CLASSES[:2])
    write_takes(
        Path("takes"),
        lambda random, *_: random.normal([0, 0, 1], 0.01, (90, 3)),
        6,
        RATE,
        labels=["desk"],
    )
    model = core.train("takes")
    assert model.metrics.recall["desk"] == 1 and core.predict(model, "takes/desk_1.csv").empty
    assert any("desk is taken to be no gesture" in note for note in model.notes)


def test_a_gentle_gesture_beside_strong_ones_fires_the_trigger_unless_overruled(cli):
    def take(random, label, rate):
        size = {"jab": 3, "loop": 2, "shake": 0.15, "desk": 0}[label]
        strokes = gesture(random, label if size else "jab", rate, noise=0) - [0, 0, 1]
        return size * strokes + random.normal([0, 0, 1], 0.01, strokes.shape)

    model = core.train(write_takes(Path("takes"), take, 6, RATE, labels=[*CLASSES, "desk"]))
    assert any(note.startswith("desk is taken to be no gesture") for note in model.notes)
    assert core.predict(model, "takes/shake_1.csv").prediction.tolist() == ["shake"]
    assert core.predict(model, "takes/desk_1.csv").empty
    assert not any("no gesture" in it for it in core.train("takes", background="none").notes)
    chosen = cli("train", "takes", "--set", "data.background=Shake, desk")
    assert "desk and shake" in chosen.err
    assert "no class of this data" in cli("train", "takes", "--set", "data.background=sofa").err


def test_another_rate_is_resampled_or_refused(wand, machine):
    readings, labels, _ = performance(4 * RATE)
    for data, options in (frame_of(readings, 4 * RATE), {}), (readings, {"rate": 4 * RATE}):
        events = core.predict(wand, data, **options)
        assert events.prediction.tolist() == labels and events.last_line.max() > 0.8 * len(readings)
        assert "Resampled from 200 Hz to the model's 50 Hz." in events.attrs["notes"]
    with pytest.raises(core.PerceptuiError, match="25 Hz, too slow"):
        core.predict(machine, frame_of(vibration(np.random.default_rng(0), "jab"), 25))


def test_continuous_motion_is_answered_every_half_window_and_rest_is_unknown(machine):
    random, length = np.random.default_rng(5), machine.window.length
    assert machine.metrics.test_rows == 9 * (500 // length)
    answers = core.predict(machine, vibration(random, "loop", RATE))
    assert set(answers.prediction) == {"loop"} and answers.familiar.all()
    assert set(np.diff(answers.first_line)) == {length // 2}
    assert not core.predict(machine, random.normal([0, 0, 1], 0.01, (500, 3))).familiar.any()
    short = core.predict(machine, np.zeros((length - 1, 3)))
    assert short.empty and "Too short for a window" in short.attrs["notes"][-1]


def test_a_fault_detector_hears_a_pitch_that_no_single_sample_shows():
    source = write_takes(Path("takes"), vibration, 4, RATE, labels=["loop"], seconds=20)
    random = np.random.default_rng(1)
    normal, faulty = (frame_of(vibration(random, it, RATE, seconds=30)) for it in ("loop", "shake"))
    detector, by_row = (core.train(source, "none", window=it) for it in ("auto", "none"))
    assert detector.window.motion == "continuous" and detector.metrics.false_alarms < 0.1
    assert core.predict(detector, normal).familiar.mean() > 0.9
    assert set(core.predict(detector, faulty).prediction) == {"unknown"}
    assert core.predict(by_row, faulty).familiar.mean() > 0.9


def hum(random, label, rate, seconds=10):
    """A clean tone at an eighth of the rate, which the slowest band hears only as it starts up."""
    pitch = (0.3 if label == "shake" else 0.125) * random.uniform(0.98, 1.02)
    angles = 2 * np.pi * pitch * np.arange(seconds * rate)[:, None] + random.uniform(0, 6)
    take = 0.3 * random.uniform(0.9, 1.1) * np.sin(angles + np.arange(3))
    return take + random.normal([0.3 * (label == "tilted"), 0, 1], 0.02, take.shape)


def familiar_in_new_takes(model):
    """[take, window]"""
    random = np.random.default_rng(7)
    return np.array([core.predict(model, hum(random, "flat", RATE)).familiar for _ in range(20)])


def test_numbered_takes_of_one_name_make_a_detector():
    model = core.train(write_takes(Path("takes"), hum, 4, RATE, labels=["flat"]))
    assert model.encoder.detects and model.window and not model.metrics.cautions
    assert any("as takes of one class, flat. If each" in note for note in model.notes)


def test_one_recording_of_axes_makes_a_detector_that_allows_for_the_next():
    readings, names = hum(np.random.default_rng(0), "flat", RATE, 60), ["x", "y", "z"]
    frame_of(readings, RATE, names).to_csv("fan.csv", index=False)
    model = core.train("fan.csv")
    assert model.encoder.detects and "one sitting" in model.metrics.cautions[0]
    assert familiar_in_new_takes(model).mean() > 0.9
    assert not core.predict(model, (readings - [0, 0, 1]) * 1.7 + [0, 0, 1]).familiar.any()
    assert not core.train("fan.csv", "z", epochs=1).encoder.labels
    table = core.train(frame_of(readings, None, names), epochs=1)
    assert not table.encoder.labels and any("--target none" in note for note in table.notes)


@pytest.mark.parametrize("labels", [["flat"], ["flat", "shake"]])
def test_the_first_window_after_power_up_is_familiar(labels):
    model = core.train(write_takes(Path("takes"), hum, 4, RATE, labels=labels, seconds=40))
    assert familiar_in_new_takes(model)[:, 0].mean() >= 0.9


@pytest.mark.parametrize("takes", [3, 4, 5])
def test_vibrations_that_differ_only_by_tilt_are_told_apart(takes):
    model = core.train(write_takes(Path("takes"), hum, takes, RATE, labels=["flat", "tilted"]))
    assert model.window and model.metrics.scores.top_label_accuracy > 0.95
    stopped = np.random.default_rng(0).normal([0, 0, 1], 0.02, (500, 3))
    assert not core.predict(model, stopped).familiar.any()


def tilted_takes(random, tilts, pitches=(0.1, 0.1, 0.1)):
    """For each class, a take at each of its tilts. Strength, pitch and phase vary a little."""
    for label, own, pitch in zip("abc", tilts, pitches, strict=True):
        for tilt in own:
            angles = 2 * np.pi * pitch * random.uniform(0.92, 1.08) * np.arange(1000)[:, None]
            tone = random.uniform(0.2, 0.4) * np.sin(angles + random.uniform(0, 6, 3))
            readings = tone + random.normal([*tilt, 1], 0.02, tone.shape)
            yield label, frame_of(readings, RATE, ["x", "y", "z"])


LEVEL, LEFT, RIGHT, FORWARD = (0, 0), (-0.5, 0), (0.5, 0), (0, 0.5)


@pytest.mark.parametrize(
    ("taught", "later", "pitches"),
    [
        # A class with two modes.
        ([[LEVEL] * 8, [LEFT, RIGHT] * 4, [FORWARD] * 8], None, (0.1, 0.1, 0.1)),
        # One take with the wrong label.
        ([[LEFT] * 8, [LEFT, *[LEVEL] * 7], [RIGHT] * 8], [[LEFT], [LEVEL], [RIGHT]], (0.1,) * 3),
        # Each pitch happened to be recorded at a tilt of its own.
        ([[(0.1 * k, 0)] * 8 for k in range(3)], [[LEVEL, (0.2, 0)]] * 3, (0.1, 0.14, 0.2)),
    ],
)
def test_what_parts_the_classes_is_learned_and_not_the_takes(taught, later, pitches):
    random = np.random.default_rng(0)
    takes = enumerate(tilted_takes(random, taught, pitches))
    rows = pd.concat([it.assign(take=at, label=label) for at, (label, it) in takes])
    model = core.train(rows.reset_index(drop=True), "label", holdback=0, motion="continuous")
    fresh = tilted_takes(random, [own * 4 for own in later] if later else taught, pitches)
    assert np.mean([core.predict(model, it).prediction == label for label, it in fresh]) > 0.85


@pytest.mark.parametrize("make", [gesture, vibration])
def test_the_default_model_for_twelve_channels_fits_an_uno(make):
    takes = write_takes(
        Path("takes"), make, 3, 200, channels=12, seconds=1 if make is gesture else 8
    )
    assert "Uno" in core.export(core.train(takes, holdback=0), "sketch")


def test_a_number_is_learned_from_windows():
    random = np.random.default_rng(0)
    runs = [
        frame_of(
            np.sin(np.arange(600) * speed / 100)[:, None] + random.normal(0, 0.1, (600, 1)), 100
        ).assign(take=take, speed=speed + 0.5)
        for take, speed in enumerate(range(30, 130, 10))
    ]
    model = core.train(pd.concat(runs, ignore_index=True), "speed")
    assert model.window.motion == "continuous" and model.metrics.scores.r2 > 0.9


def test_meaningless_labels_score_no_better_than_guessing():
    def any_pitch(random, label, rate):
        angles = random.uniform(0.2, 2.5) * np.arange(400)[:, None] + random.uniform(0, 6, 3)
        return np.sin(angles) * random.uniform(0.5, 2, 3)

    model = core.train(write_takes(Path("takes"), any_pitch, 12, RATE))
    assert model.window and model.metrics.scores.top_label_accuracy < 0.55


@pytest.mark.parametrize(
    ("field", "value"), [("length", 7), ("kept", [0]), ("exponents", []), ("magnitudes", "g")]
)
def test_a_damaged_window_gets_a_message(wand, field, value):
    wand.save("wand.json")
    tree = json.loads(Path("wand.json").read_text())
    tree["window"][field] = value
    Path("wand.json").write_text(json.dumps(tree))
    with pytest.raises(core.PerceptuiError, match="is damaged"):
        core.predict("wand.json", np.zeros((9, 3)))
