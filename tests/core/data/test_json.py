import gzip
import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui import core
from perceptui.core.data.reading import json_lines, structured
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.reading.records import parse_record
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_model, open_sources
from tests.conftest import ROOT
from tests.core.data.conftest import content

COLUMNS = {
    "door": ["is open", "is shut"] * 3,
    "temp": [21.95, 22.75, None, 23.15, -3.5, 20],
    "hum": [53, 54, 52, 51, 50, 55],
}
FRAME = pd.DataFrame(COLUMNS)
RECORDS = json.loads(FRAME.to_json(orient="records"))
MODEL = ROOT / "tests/fixtures/format-1/model.json"


def lines(records, end="\n"):
    return "".join(json.dumps(record) + end for record in records)


SAVED = {
    "lines": lines(RECORDS),
    "lines, unended": lines(RECORDS).rstrip(),
    "lines from Windows": lines(RECORDS, "\r\n").encode("utf-16"),
    "lines with commas": lines(RECORDS, ",\n"),
    "lines with nan": lines(RECORDS).replace("null", "nan"),
    "lines, packed": gzip.compress(lines(RECORDS).encode()),
    "array": json.dumps(RECORDS),
    "array, indented": json.dumps(RECORDS, indent=2).encode("utf-8-sig"),
    "array with NaN": json.dumps(RECORDS).replace("null", "NaN"),
    "array with a last comma": "[\n" + lines(RECORDS, ",\n") + "]",
    "array never closed": "[\n" + lines(RECORDS, ",\n"),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "array below a comment": "// room\n/* one\ntwo */\n" + json.dumps(RECORDS, indent=1),
    "array in a fence": f"```json\n{json.dumps(RECORDS)}\n```\n",
    "array with a NUL": json.dumps(RECORDS).replace("open", r"open\u0000", 1),
    "wrapped": json.dumps({"device": {"id": 7}, "result": {"count": 6, "feeds": RECORDS}}),
    "columns": json.dumps(COLUMNS),
    "rows under names": json.dumps([list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]),
    **{f"pandas, {o}": FRAME.to_json(orient=o) for o in ("columns", "index", "split")},
}


@pytest.mark.parametrize("name", ["data.json", "data.jsonl", "log.txt"])
@pytest.mark.parametrize("form", SAVED)
def test_json_gives_the_same_table_however_it_is_saved(write, form, name):
    table = read_table([write(SAVED[form], name)])
    assert list(content(table).items()) == list(COLUMNS.items())


def test_nested_values_are_named_by_their_path(read):
    record = {"accel": {"x": 1, "y": 2}, "rgb": [3, 4], "on": True, "id": 2**63 - 1}
    table = read(lines([record] * 2))
    assert table.names == ("accel_x", "accel_y", "rgb_0", "rgb_1", "on", "id")
    texts = [cells.texts(slice(1))[0] for cells in table.columns.values()]
    assert texts == ["1", "2", "3", "4", "true", str(2**63 - 1)]


NUMBERS = st.integers(-(10**6), 10**6) | st.floats(-1e6, 1e6)
KEYS = st.text('ab_ é"{:,', min_size=1, max_size=3)
NESTED = st.recursive(
    NUMBERS, lambda it: st.lists(it, min_size=1, max_size=3) | st.dictionaries(KEYS, it, min_size=1)
)


@given(st.dictionaries(KEYS, NESTED, min_size=1, max_size=4))
def test_a_line_from_a_port_gives_the_columns_that_a_file_does(write, record):
    def leaves(node):
        if not isinstance(node, dict | list):
            return [node]
        return [
            it for own in (node.values() if isinstance(node, dict) else node) for it in leaves(own)
        ]

    live = parse_record(json.dumps(record))
    assert list(live.values()) == leaves(record)
    for saved in (lines([record] * 3), json.dumps([record] * 3)):
        assert content(read_table([write(saved)])) == {k: [v] * 3 for k, v in live.items()}


def test_chatter_and_cut_lines_are_left_out_and_noted(read):
    good = lines(RECORDS)
    table = read(f'": 5}}\nBooting...\n{{"status": "ready"}}\n{good}\n{good}{{"door": "is')
    assert content(table) == {name: values * 2 for name, values in COLUMNS.items()}
    assert table.lines.tolist() == [*range(4, 10), *range(11, 17)]
    assert table.notes == [
        "Left out 3 lines (not a whole JSON object): lines 1-2 and 17.",
        "Left out 1 line (unlike the others): line 3.",
    ]


def test_keys_may_come_and_go_in_any_order(read, monkeypatch):
    monkeypatch.setattr(json_lines, "_CHUNK_BYTES", 1)
    records = [{"a": 1, "b": 2}, {"b": 4, "a": 3}, {"a": 5}, {"a": 6, "b": 7, "c": "late"}]
    table = read(lines(records))
    assert content(table) == {"a": [1, 3, 5, 6], "b": [2, 4, None, 7], "c": [None] * 3 + ["late"]}


def test_a_reading_printed_as_two_objects_is_one_row(read):
    table = read(lines(it for n in range(8) for it in ({"temp": n}, {"hum": 2 * n})))
    assert content(table) == {"temp": [*range(8)], "hum": [*range(0, 16, 2)]}


def test_a_documents_rows_are_called_records(read):
    table = read(json.dumps(RECORDS))
    assert table.where(table.columns["temp"].blank) == "record 3"


def test_a_clock_in_the_records_gives_their_times(read):
    records = [{"millis": 1000 + 20 * n, "x": n % 3} for n in range(30)]
    for saved in (lines(records), json.dumps(records)):
        assert read(saved).times.tolist() == pytest.approx([1 + 0.02 * n for n in range(30)])


def test_a_folder_of_json_files_skips_a_model_and_takes_classes_from_names(write):
    for name in ("red_1", "red_2", "blue_1"):
        write(json.dumps([{"x": 1}, {"x": 2}]), f"takes/{name}.json")
    write(MODEL.read_bytes(), "takes/model.json")
    write('{"Network": {"Layers": [2, 1]}}', "takes/evolve.json")
    write('[["takes"]]', "takes/perceptui-runs/recent.json")
    table = read_table([Path("takes")])
    assert content(table)["label"] == ["blue"] * 2 + ["red"] * 4
    assert table.notes == ["Skipped evolve.json: it is not data."]


def test_json_beside_tables_is_passed_over_with_a_note(write):
    for name in ("red.csv", "blue.csv"):
        write("x\n1\n2\n", f"takes/{name}")
    write(json.dumps([{"sensor": "ldr"}]), "takes/about.json")
    table = read_table([Path("takes")])
    assert table.names == ("x", "label")
    assert table.notes[0].startswith("Skipped about.json")


@pytest.mark.parametrize(
    "data",
    [
        lines({"Network": {"rssi": -n}, "format_version": 1} for n in range(4)),
        json.dumps([{"Network": {"rssi": -n}, "Layers": [n]} for n in range(4)]),
        json.dumps({"format_version": 1, "rows": [{"x": n} for n in range(4)]}),
        json.dumps({"Layers": [1, 2, 3, 4], "strength": [5, 6, 7, 8]}),
    ],
)
def test_data_is_not_taken_for_a_model_whatever_its_keys(write, data):
    path = write(data, "data.json")
    opened = open_sources([path])
    assert (opened.model, opened.config.data.sources) == (None, (str(path.resolve()),))
    assert read_table([path]).rows == 4
    with pytest.raises(PerceptuiError, match="not a model"):
        load_model(path)


def test_a_model_is_not_taken_for_data(write):
    indented = json.dumps(json.loads(MODEL.read_text()), indent=1, sort_keys=True)
    for path in (MODEL, write(indented.encode("utf-16"), "indented.json")):
        assert open_sources([path]).model
        with pytest.raises(PerceptuiError, match="a model or a config, not data"):
            read_table([path])
    with pytest.raises(PerceptuiError, match="is damaged"):
        open_sources([write(indented.encode()[:-9], "cut.json")])


def test_json_trains_and_predicts(write, cli):
    records = [{"size": n, "kind": "big" if n >= 40 else "small"} for n in range(80) if n % 40 > 9]
    write(json.dumps(sorted(records, key=lambda it: it["size"] * 37 % 80)), "sizes.json")
    assert cli("train", "sizes.json", "--out", "model.json").code == 0
    write('{"size": 75}', "one.json")
    assert list(core.predict("model.json", "one.json")["prediction"]) == ["big"]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ('[\n  {\n    "a": 1\n    "b": 2\n  }\n]', "line 4: this is not valid JSON"),
        (json.dumps(RECORDS)[:-20], "cut short"),
        ("[]", "holds no table"),
        (json.dumps({"red": RECORDS, "blue": RECORDS}), "several tables: red and blue"),
        ("[" * 100_000, "limit of 16 levels"),
        (lines([json.loads('{"a":' * 17 + "1" + "}" * 17)] * 2), "limit of 16 levels"),
        (lines([{"a": [0] * 10_001}] * 2), "limit of 10,000 columns"),
        (json.dumps([{f"k{n}": 1} for n in range(20_000)]), "limit of 10,000 columns"),
        ("% note\n" * 500 + "@RELATION room\n@attribute t numeric\n@data\n1\n", "ARFF.*as CSV"),
        ("<?xml version='1.0'?><rows/>", "XML"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_read_is_refused_by_name(read, saved, message):
    with pytest.raises(PerceptuiError, match=message):
        read(saved)


@pytest.mark.parametrize("name", ["weka.arff", "weka-long-comment.arff", "."])
def test_arff_is_refused_by_name(write, name):
    for path in (ROOT / "tests/fixtures/structured").glob("*.arff"):
        write(path.read_bytes(), path.name)
    with pytest.raises(PerceptuiError, match=r"ARFF.*as CSV"):
        read_table([Path(name)])


def test_broken_json_is_not_read_as_a_log(write):
    with pytest.raises(PerceptuiError, match="not valid JSON"):
        read_table([write("Room 4\n" + json.dumps(RECORDS, indent=1), "room.json")])


def test_a_document_past_the_limit_is_refused_unparsed(read, monkeypatch):
    monkeypatch.setattr(structured, "MAX_DOCUMENT_BYTES", 1 << 20)
    monkeypatch.setattr(structured, "decode_json", None)
    with pytest.raises(PerceptuiError, match="limit of 1 MB for one document"):
        read(json.dumps(RECORDS * 5000))
    assert read(lines(RECORDS * 5000)).rows == 30_000
