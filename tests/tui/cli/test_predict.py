"""`predict` gives back the user's cells as they were written, with answers in full."""

import csv
import io
import json
import os
import subprocess
import sys
import tty
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui import core
from perceptui.core.actions.predict import predict
from perceptui.core.data import writing
from perceptui.core.data.reading import delimited, verbatim

PASS_THROUGH = """\
order,fw,bin,R,G,B
9007199254740995,1.10,1E2,149,56,61
9007199254740997,1.1,2E3,149,56,61
,1.2,3E1,149,56,61
"""


@pytest.fixture(scope="module")
def light():
    return core.train("traffic-light", epochs=2)


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def returned(model, *texts, width):
    """The first `width` cells of each row that comes back for these files."""
    paths = [Path(f"part{number}.csv") for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    predict(model, paths).write_csv(out := io.BytesIO())
    header, *rows = rows_of(out.getvalue().decode())
    assert {len(row) for row in rows} == {len(header)}
    return [row[:width] for row in rows]


def test_ids_versions_and_codes_come_back_as_written(cli, light):
    light.save("light.json")
    Path("pass-through.csv").write_text(PASS_THROUGH)
    rows = rows_of(cli("predict", "light.json", "pass-through.csv").out)
    assert [row[:6] for row in rows] == rows_of(PASS_THROUGH)


NUMBERS = ["1.10", "1.1", "1E2", "+5", "-0", "-0.50", "007", "9007199254740995", "1e999", "NA", ""]
WORDS = [
    "a",
    "a b",
    "a,b",
    "a;b",
    'say "hi"',
    "TRUE",
    "grün",
    "-5 °C",
    "-1,5",
    "x|y",
    "c, d",
    "line 1\nline 2",
]


@given(
    cells=st.lists(
        st.tuples(st.sampled_from(NUMBERS), st.sampled_from(NUMBERS[:3]), st.integers(0, 99)),
        min_size=2,
        max_size=8,
    ),
    words=st.lists(st.sampled_from(WORDS), min_size=1, max_size=2),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    files=st.integers(1, 2),
)
def test_any_table_comes_back_cell_for_cell(light, cells, words, separator, quoting, ending, files):
    rows = [[a, b, words[n % len(words)], "149.0", "56", f"{n}.50"] for a, b, n in cells]
    text = io.StringIO()
    out = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    out.writerows([["id", "fw", "note", "R", "G", "B"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writing, "_CHUNK_CELLS", 40)
        patch.setattr(verbatim, "_BLOCK_BYTES", 50)
        assert returned(light, *[text.getvalue()] * files, width=6) == rows * files


@pytest.mark.parametrize(
    "text",
    [
        "fw, R, G, B\n1.10, 149, 56.0, 61\n 1.1, 149, 56, 61",
        "# a comment\nfw,R,G,B\n\n1.10,149,56.0,61\nfw,R,G,B\n1,2,3,4,5,6\n1.1,149,56,61\n\n",
        "fw,R,G,B,\n1.10,149,56.0,61,\n1.1,149,56,61,\n",
        "fw    R     G  B\n1.10  149  56.0 61\n1.1   149  56   61\n",
        'fw R G B\n"1.10" 149\t56.0 61 \n 1.1 149 56 61\n',
        '{"fw":1.10,"R":149,"G":56.0,"B":61}\n{"fw":1.1,"R":149,"G":56,"B":61}\n',
        "fw,R,G,B\n12:00:56.100 -> 1.10,149,56.0,61\n12:00:56.200 -> 1.1,149,56,61\n",
        "fw: 1.10 R: 149 G: 56.0 B: 61\nbooted in 2 s\nfw: 1.1 R: 149 G: 56 B: 61\n",
        "fw: 1.10 R: 149 G: 56.0 B: 61\nfw: 1.1 R: 149 G: 56 B: 61\n",
    ],
)
def test_untidy_files_and_logs_keep_their_spelling_too(light, text):
    expected = [["1.10", "149", "56.0", "61"], ["1.1", "149", "56", "61"]]
    assert returned(light, text, width=4) == expected


def test_each_file_keeps_its_own_decimal_mark_and_its_columns_are_lined_up(light):
    texts = "R;G;B\n149,50;-1,0;61\n", "B,G,R\n61,56.0,149.50\n"
    assert returned(light, *texts, width=3) == [["149,50", "-1,0", "61"], ["149.50", "56.0", "61"]]


def test_a_word_far_down_a_column_of_numbers_changes_none_of_them(light, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 1)
    rows = returned(light, "fw,R,G,B\n" + "1.10,1,2,3\n" * 6000 + "=1+1,1,2,3\n", width=1)
    assert rows == [["1.10"]] * 6000 + [["'=1+1"]]


@pytest.mark.parametrize("unit", [1e-13, 1e-24])
def test_small_numbers_are_printed_in_full(cli, unit):
    inputs = np.random.default_rng(0).uniform(1, 30, 200).round(2)
    Path("farads.csv").write_text("x,farads\n" + "".join(f"{x},{x * unit:.4g}\n" for x in inputs))
    Path("new.csv").write_text("x\n3.3\n")
    cli("train", "farads.csv", "--out", "model.json")
    [row] = csv.DictReader(io.StringIO(cli("predict", "model.json", "new.csv").out))
    exact = core.predict(core.load_model("model.json"), "new.csv").prediction[0]
    assert float(row["prediction"]) == pytest.approx(3.3 * unit, rel=0.05, abs=0)
    assert row["prediction"] == f"{exact:.7g}"

    cli("normalize", "farads.csv", "--scaling", "none", "--target", "x", "--out", "plain.tsv")
    written = np.loadtxt("plain.tsv", skiprows=1)
    np.testing.assert_allclose(written[:, 0], inputs * unit, rtol=1e-3)


@pytest.mark.parametrize("options", [[], ["--out", "/dev/stdout"]])
def test_a_terminal_gets_no_escape_codes_and_a_file_gets_the_cells_whole(light, options):
    light.save("light.json")
    note = "a\x1b]0;title\x07\x1b[2J\x9b2J\u202eb"
    text = f"no\x1bte,R,G,B\n{note},149,56,61\n" + "plain,0,0,255\n" * 20
    assert returned(light, text, width=1)[0] == [note]

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    command = [sys.executable, "-m", "perceptui.tui.cli", "predict", "light.json", "part0.csv"]
    subprocess.run([*command, *options], stdout=theirs, stderr=theirs, check=True, timeout=60)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "a?]0;title??[2J?2J?b,149" in shown and shown.replace("\n", "").isprintable()


def test_long_ids_in_a_json_array_keep_their_digits(light):
    ids = ["9007199254740995", "9007199254740997", "null"]
    text = ",".join(f'{{"order": {it}, "R": 149, "G": 56, "B": 61}}' for it in ids)
    assert returned(light, f"[{text}]", width=1) == [[ids[0]], [ids[1]], [""]]


@pytest.mark.parametrize("marker", ["", "-,-,-,-", "next take"])
def test_a_file_of_several_takes_keeps_its_spelling(light, marker):
    take = [[f"{n * 7 % 20}.10", f"{100 + n}.50", "56", "61"] for n in range(20)]
    text = "fw,R,G,B\n" + ("".join(",".join(row) + "\n" for row in take) + marker + "\n") * 4
    assert returned(light, text, width=4) == take * 4


@pytest.mark.parametrize("note", [" \x1b[31mx ", "\x1b[1;31mx\x1b[0m", "  x"])
def test_colour_codes_and_leading_spaces_come_back(light, note):
    red = note.replace("x", "149")
    text = f"note,R,G,B\na,149,56,61\n{note},{red},56,61\n"
    assert returned(light, text, width=4) == [line.split(",") for line in text.split("\n")[1:3]]
    records = "".join(f'{{"note":{json.dumps(note)},"R":149,"G":56,"B":{b}}}\n' for b in (61, 62))
    assert returned(light, records, width=1) == [[note]] * 2
