"""Pretend sensors, their recordings, and the URLs that ask for them."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.device.emulated.address import Address, parse_address
from perceptui.core.device.emulated.pretend.recording import Recording, row_lengths
from perceptui.core.device.emulated.pretend.sensor import SECONDS_PER_SCENE
from perceptui.core.device.emulated.pretend.typical import typical_of_takes
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.errors import PerceptuiError
from tests.core.device.boards import on_board


def sensor_for(spec):
    return make_rig(f"virtual://?sensor={spec}").sensor


def replaying(text, options="", name="rows.csv", model=None):
    Path(name).write_text(text)
    return make_rig(f"virtual://?replay={name}&{options}".rstrip("&"), model)


def test_the_colour_sensor_goes_through_a_traffic_light_until_shown_a_card():
    sensor = sensor_for("tcs34725")
    seen = [sensor.read(turn * SECONDS_PER_SCENE * 1.01) and sensor.showing for turn in range(5)]
    assert seen == ["red", "amber", "green", "amber", "red"]
    sensor.show((10, 20, 30), strength=0.5, noise=0)
    assert (sensor.read(9).values, sensor.signal("tcs34725", 9)[0]) == ((10, 20, 30), 3000)


@pytest.mark.parametrize("spec", ["analog:A0", "analog:A0,A1", "tcs34725", "mpu6050", "custom:a"])
def test_each_new_class_gets_readings_of_its_own_and_keeps_them(spec):
    sensor, takes = sensor_for(spec), {}
    for label in ("fist", "open", "point", "thumb", "wave", "pinch", "Fist"):
        sensor.present(label)
        takes[label] = np.array([sensor.read(0).values for _ in range(50)])
    assert takes.pop("Fist").mean(0) == pytest.approx(takes["fist"].mean(0), abs=1)
    for one, other in combinations(takes.values(), 2):
        assert (np.abs(one.mean(0) - other.mean(0)) > 3 * np.ptp(one, axis=0)).any()


def test_a_larger_number_as_a_label_gives_a_larger_reading():
    sensor, readings = sensor_for("analog:A0"), []
    for label in ("-5", "0", "1", "2.5", "10", "200", "1000"):
        sensor.present(label)
        readings += sensor.read(0).values
    assert readings == sorted(set(readings))


def test_earlier_takes_give_a_custom_sensor_its_classes_its_units_and_its_noise():
    rows = np.random.default_rng(0).normal((0.002, 101_300), (0.0001, 50), (20, 2))
    np.savetxt("normal_1.csv", rows, "%g,%g,normal", header="flow,press,label", comments="")
    Path("notes.csv").write_bytes(b"flow,press\n\xff\0,2\n")
    sensor = sensor_for("custom:flow,press")
    sensor.know(typical_of_takes(sensor.sensor, Path()))
    for scene, (least, most) in {"normal": (-2, 2), "high": (10, 30), "low": (-30, -10)}.items():
        sensor.show(scene)
        distances = ([sensor.read(0).values for _ in range(50)] - rows.mean(0)) / rows.std(0)
        assert least < distances.min() and distances.max() < most


@pytest.mark.parametrize("kinds", [1, 2])
def test_a_recorded_class_is_shown_at_the_middle_of_one_of_its_kinds(kinds):
    rows = np.random.default_rng(0).uniform(-1, 1, (20, 6)) + 50 * (np.arange(20) % kinds)[:, None]
    np.savetxt("still_1.csv", rows, "%g," * 6 + "still", header="a,b,c,d,e,f,label", comments="")
    scene = typical_of_takes(sensor_for("custom:a,b,c,d,e,f").sensor, Path()).scenes["still"]
    assert min(np.abs(rows[it::kinds].mean(0) - scene).max() for it in range(kinds)) < 0.15


def test_a_class_keeps_the_scene_that_was_chosen_for_its_take():
    sensor = sensor_for("mpu6050")
    sensor.present("asleep")
    sensor.show("over", noise=0)
    sensor.hold_for("asleep")
    sensor.show("flat")
    sensor.present("asleep")
    assert sensor.read(0).values == (0, 0, -1, 0, 0, 0)


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("SIM://Mega/?FAST", {"simulated": True, "board": "mega", "fast": True}),
        (
            "virtual://?Replay=Takes/A&B #1?.CSV&rate=.5",
            {"replay": Path("Takes/A&B #1?.CSV"), "rate": 0.5},
        ),
        ("virtual://?sensor=analog:Thumb=A0,A1", {"sensor": "analog:Thumb=A0,A1"}),
        ("virtual://?replay=My%20Take.csv", {"replay": Path("My Take.csv")}),
        ("virtual://?replay=100%25.csv", {"replay": Path("100%25.csv")}),
    ],
)
def test_an_address_keeps_its_paths_as_they_are_written(url, options):
    for name in ("My Take.csv", "100%25.csv", "100%.csv"):
        Path(name).touch()
    assert parse_address(url) == Address(**{"simulated": False} | options)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("virtual://?replay", "no option 'replay'. It takes fast, replay=FILE"),
        ("virtual://?rate=quick", "no option 'rate=quick'"),
        ("virtual://?rate=0", "rate"),
        ("virtual://?sensor=sonar", "no sensor 'sonar'"),
        ("virtual://?sensor=analog:A9", "no analog input A9"),
        ("virtual://?replay=Nothing.csv", "Nothing.csv"),
        ("sim://uno?sketch=nowhere", "no sketch"),
    ],
)
def test_an_address_that_is_wrong_says_how(url, message):
    with pytest.raises(PerceptuiError, match=message):
        make_rig(url)


@pytest.mark.parametrize(
    ("text", "sensor", "first", "note"),
    [
        ("Blue,lux,red,GREEN\n3,9,1,2\n4,9,5,6\n", "tcs34725", (1, 2, 3), ""),
        ("A1,A0,label\n2,1,x\n4,3,y\n", "analog:thumb=A0,index=A1", (1, 2), ""),
        ("1,2\n3,4\n", "analog:A0,A1", (1, 2), ""),
        (
            "ms,p,q,label\n" + "".join(f"{50 * n},1,2,7\n" for n in range(30)),
            "analog:A0,A1",
            (1, 2),
            "p as A0 and q as A1",
        ),
        ("x,y,z\n1,0,-1\n0,1,0\n", "mpu6050", (1, 0, -1, 0, 0, 0), "no gx, gy and gz"),
        ("A0,A1\n1,\n3,4\n5,6\n", "analog:A0,A1", (3, 4), "Left out 1 row"),
        ("A0\n2000\n3\n4\n", "analog:A0", (1023,), "cuts 1 row"),
        ("12:00:00.100 -> R:1 G:2 B:3\n12:00:00.151 -> R:4 G:5 B:6\n", "tcs34725", (1, 2, 3), ""),
    ],
)
def test_columns_go_by_name_or_else_by_position(text, sensor, first, note):
    rig = replaying(text, f"sensor={sensor}")
    assert rig.sensor.read(0).values == first
    assert note in " ".join(rig.notes) and bool(note) == bool(rig.notes)


@pytest.mark.parametrize(
    ("text", "sensor", "message"),
    [
        ("a,b,c\n1,2,3\n4,5,6\n", "analog:A0,A1", "gives A0 and A1, but .* are a, b and c"),
        ("A1,other\n1,2\n3,4\n", "analog:A0,A1", "Name its columns"),
        ("ax,ay,az\n0,0,9.81\n0,0,9.8\n", "mpu6050", "az reads from -8 to 8 g, but"),
        ("A0,A1\n1,\n,4\n", "analog:A0,A1", "lacks a value"),
    ],
)
def test_a_file_that_does_not_suit_the_sensor_is_refused(text, sensor, message):
    with pytest.raises(PerceptuiError, match=message):
        replaying(text, f"sensor={sensor}")


def test_a_table_is_replayed_into_its_own_model_and_with_no_model_names_its_sensor():
    model = on_board("xor")
    names = [column.name for column in model.encoder.inputs]
    rig = replaying(f"{names[1]},{names[0]}\n0,1\n1,1\n", model=model)
    assert (rig.senses, rig.sensor.read(0).values) == (True, (1, 0))
    assert not make_rig("virtual://", model).senses
    assert replaying("Heat (C),damp\n1.5,2\n3,4\n").circuit.sensor.spec == "custom:Heat_C,damp"


def test_a_recording_s_classes_can_be_played_alone():
    sensor = replaying("v,label\n1,a\n2,b\n3,a\n4,b\n").sensor
    whole = [(sensor.read(turn / 20).values[0], sensor.showing) for turn in range(4)]
    assert whole == [(1, "a"), (2, "b"), (3, "a"), (4, "b")]
    sensor.present("B")
    assert [sensor.read(1 + turn / 20).values[0] for turn in range(3)] == [2, 4, 2]


def test_a_recording_counts_the_rows_that_a_reader_misses_or_reads_twice():
    recording = Recording(np.arange(10.0)[:, None], np.full(10, 0.1))
    rows = [recording(5 + at)[0] for at in (0, 0.13, 0.22, 0.24, 0.56, 1.14)]
    assert (rows, recording.skipped, recording.repeated) == ([0, 1, 2, 2, 5, 1], 7, 1)


def test_shared_stamps_restarts_and_new_takes_all_get_a_usual_step():
    times = np.array([0, 0, 0.2, 0.3, 0.4, 0, 0.1, np.nan, 0.3, 0.4, 90, 90.1, 92.1])
    lengths = row_lengths(times, np.array([0] * 10 + [1] * 3), rate=1)
    assert lengths == pytest.approx([0.1] * 11 + [2, 0.1])
