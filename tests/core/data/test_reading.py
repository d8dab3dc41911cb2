import csv
import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from perceptui.core.data.dataset import prepare
from perceptui.core.data.encoder import LabelColumn
from perceptui.core.data.reading import budget, delimited, unpacking
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.settings import DataSettings
from perceptui.core.errors import PerceptuiError
from tests.core.data.conftest import content

ROWS = [
    ["size", "mass", "colour"],
    ["1.5", "1200", "light grün"],
    ["-2.25", "950", "red"],
    ["3", "1300", "red"],
    ["4.75", "20", "light grün"],
]
CLEAN = {
    "size": [1.5, -2.25, 3, 4.75],
    "mass": [1200, 950, 1300, 20],
    "colour": ["light grün", "red", "red", "light grün"],
}
shared_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def text(separator=",", rows=ROWS, end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def workbook(rows, top=0, left=0):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    sheet = book.create_sheet("Readings")
    for down, row in enumerate(rows, top + 1):
        for across, cell in enumerate(row, left + 1):
            sheet.cell(down, across, cell)
    book.save(file := io.BytesIO())
    return file.getvalue()


SAVED = Path(__file__).parent / "saved"  # TYPED below a title, beside a smaller sheet
TYPED = [list(CLEAN), *zip(*CLEAN.values(), strict=True)]
SAVED_AS = {
    "commas": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "spaces after commas": text(", "),
    "aligned": "".join(f"{a:>6}  {b:>6}   {c}\n" for a, b, c in ROWS),
    "spaces and quotes": text(" ").replace("light grün", '"light grün"'),
    "markdown": text("|", [["", *row, ""] for row in [ROWS[0], ["---"] * 3, *ROWS[1:]]]),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas and thousands": text(";").replace(".", ",").replace("1200", "1.200"),
    "quoted decimal commas": text(",", [[f'"{c.replace(".", ",")}"' for c in r] for r in ROWS]),
    "thousands": text().replace("1200", '"1,200"'),
    "units": text().replace("1200", "1200 g").replace("950", "950g"),
    "accountants' negatives": text().replace("-2.25", "(2.25)"),
    "a real minus sign": text().replace("-", "−"),
    "all quoted": text(",", [[f'"{cell}"' for cell in row] for row in ROWS]),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text("\t", end="\r\n").encode("utf-16"),
    "windows-1252": text(end="\r\n").encode("cp1252"),
    "carriage returns": text(end="\r"),
    "doubled carriage returns": text(end="\r\r\n"),
    "no final line end": text().rstrip(),
    "title": "Readings, March\n\n" + text(),
    "padded title": "Readings,,\n,,\nGain:,4,\n" + text(),
    "excel's separator line": "sep=;\n" + text(";"),
    "commented header": "# " + text(),
    "row of units": text(rows=[ROWS[0], ["mm", "g", ""], *ROWS[1:]]),
    "row of no units": text(rows=[ROWS[0], ["-"] * 3, *ROWS[1:]]),
    "blank rows": text(rows=[*ROWS[:2], [""], ["", "", ""], ["  "], *ROWS[2:], [""]]),
    "rules": text(rows=[ROWS[0], ["-" * 12], *ROWS[1:3], ["==="] * 3, *ROWS[3:]]),
    "empty trailing columns": text(end=",,\n"),
    "header again": text(rows=[*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "comment": text().replace("3,1300", "# was 5,6,red\n3,1300"),
    "footnote": text() + "Exported by the logger\n",
    "total": text() + "7,3470,Total\n",
    "spellings": text().replace("1300,red", "1300, RED "),
    "colour codes": text().replace("950,red", "950,\x1b[31mred\x1b[0m"),
    "timestamps": "".join(f"12:00:01.123 -> {line}\n" for line in text().splitlines()),
    "gzip": gzip.compress(text().encode()),
    "xlsx": workbook(TYPED),
    "xls": (SAVED / "readings.xls").read_bytes(),
    "ods": (SAVED / "readings.ods").read_bytes(),
    "xlsx away from the corner": workbook([["A title"], [], *TYPED], top=2, left=1),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, way):
    table = read(SAVED_AS[way])
    assert content(table) == CLEAN
    assert table.fingerprint == read(text()).fingerprint


def test_the_fingerprint_follows_the_values(read):
    changes = [text(), text().replace("950", "951"), text().replace("950,red", "950,blue")]
    assert len({read(changed).fingerprint for changed in changes}) == 3


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("1,2\n3,4\n", {"field0": [1, 3], "field1": [2, 4]}),
        ("0.05,0.1,0.01\n", {"field0": [0.05], "field1": [0.1], "field2": [0.01]}),
        ("a,b\n1,2\n", {"a": [1], "b": [2]}),
        (
            "?,2,a\n3,4,b\n5,6,a\n",
            {"field0": [None, 3, 5], "field1": [2, 4, 6], "field2": [*"aba"]},
        ),
        ("p,x\ne,x\np,y\n", {"field0": [*"pep"], "field1": [*"xxy"]}),
        ("kind,cap\ne,x\np,y\n", {"kind": [*"ep"], "cap": [*"xy"]}),
        ("410,435,label\n1,2,a\n3,4,b\n", {"410": [1, 3], "435": [2, 4], "label": [*"ab"]}),
        ("0,1,2\n.5,.6,1\n.7,.8,0\n", {"0": [0.5, 0.7], "1": [0.6, 0.8], "2": [1, 0]}),
        ("a,a,\n1,2,3\n", {"a": [1], "a_2": [2], "field2": [3]}),
        ("a\tb\n1\t2\t70\n3\t4\t9\n", {"a": [1, 3], "b": [2, 4], "field2": [70, 9]}),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {"field0": [1, 2], "a": [5, 7], "b": [6, 8]}),
        ("5,1 3,5\n4,9 3,0\n", {"field0": [5.1, 4.9], "field1": [3.5, 3]}),
        ("light level\n512\n600\n", {"light level": [512, 600]}),
        ("temp\n21,5\n22\n22,25\n", {"temp": [21.5, 22, 22.25]}),
        (
            "petal size  kind\n       1.5  a\n      12.5  b\n",
            {"petal size": [1.5, 12.5], "kind": [*"ab"]},
        ),
        ("x,y\nNA,a\n1,a\n2,b\n", {"x": [None, 1, 2], "y": [*"aab"]}),
        ("x,y\nerr,a\n1,a\n2,b\n", {"x": [None, 1, 2], "y": [*"aab"]}),
        ("x,y,ready\n1,2,0\n", {"x": [1], "y": [2], "ready": [0]}),
        ("x\tkind\n1\tclass 1\n2\tclass 2\n", {"x": [1, 2], "kind": ["class 1", "class 2"]}),
        ("a,b\nred,size 1\nblue,size 2\n", {"a": ["red", "blue"], "b": ["size 1", "size 2"]}),
        ("1\t2\n3\t\t4\n5\t6\n7\t8\n", {"field0": [1, 3, 5, 7], "field1": [2, 4, 6, 8]}),
        (
            "Found the sensor\nWarming up for 3 s\n1 2 3\n4 5 6\n",
            {"field0": [1, 4], "field1": [2, 5], "field2": [3, 6]},
        ),
        ("512\n600\n", {"field0": [512, 600]}),
        ("a,b,c\n1,2\n3,4,5\n6\n", {"a": [1, 3, 6], "b": [2, 4, None], "c": [None, 5, None]}),
        ("a    b    c\n1         x\n2    5    y\n", {"a": [1, 2], "b": [None, 5], "c": [*"xy"]}),
        ("a;b\n12.500;1\n950;2\n", {"a": [12_500, 950], "b": [1, 2]}),
        ("a;b\n12.500;1\n950.000;2\n", {"a": [12.5, 950], "b": [1, 2]}),
        ("a,b\n1,1\n2,1a\n3,2\n", {"a": [1, 2, 3], "b": ["1", "1a", "2"]}),
        ("a,b\n1,TRUE\n2,FALSE\n", {"a": [1, 2], "b": ["TRUE", "FALSE"]}),
    ],
)
def test_headers_and_shapes(read, saved, expected):
    assert content(read(saved)) == expected


def test_a_very_long_cell(read):
    assert content(read(f"a,b\n1,{'x' * 200_000}\n2,y\n"))["a"] == [1, 2]


def test_a_header_of_wavelengths(read):
    table = read("450,500,550,570,600\n" + "912,310,455,120,700\n" * 12)
    assert (table.names[0], table.rows) == ("450", 12)


def test_a_label_merged_over_rows_of_a_sheet_belongs_to_each(read):
    book = openpyxl.Workbook()
    for row in [["doors", "x"], [4, 1], [None, 2], ["more", 3], [None, 4]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(file := io.BytesIO())
    assert content(read(file.getvalue()))["doors"] == ["4", "4", "more", "more"]


def test_the_guess_at_a_header_can_be_overruled(read):
    assert read("410,435\n1,2\n", header=True).names == ("410", "435")
    assert read("a,b\nc,d\n", header=False).rows == 2


def test_a_models_labels_and_names_show_whether_there_is_a_header(read):
    labels = [LabelColumn(name, ("low", "high"), "one-hot") for name in ("410", "435")]
    assert read("low,high\n", expected=labels).rows == 1
    assert read("410,435\n1,2\n", expected=labels).names == ("410", "435")


def test_short_rows_and_rows_of_missing_values_are_noted(read):
    table = read('x,y,z,\n1,2,3\n4,5\nNA,?,NA\n6,"a\nb",\n,,\n7,8,\n')
    assert table.lines.tolist() == [2, 3, 5, 8]
    assert table.notes == [
        "Left out 1 row (every value is missing): line 4.",
        "Read the absent last cells of 1 short row as missing: line 3.",
    ]


def test_missing_values_and_real_labels(read):
    table = read("x,kind\n1,None\nNA,NA\n?,?\n,-\n5,\ninf,a\n7,A\n")
    assert content(table) == {
        "x": [1, None, 5, None, 7],
        "kind": ["None", "-", None, "a", "A"],
    }


def test_a_stray_word_leaves_numbers_as_numbers_but_a_frequent_one_is_a_label(read):
    doors = ["2", "4", "more"] * 100
    rows = [[f"{row}.5" if row != 250 else "error", doors[row], "a"] for row in range(300)]
    table = read(text(rows=[["x", "doors", "kind"], *rows]))
    assert table.columns["x"].numeric and not table.columns["doors"].numeric
    assert np.flatnonzero(np.isnan(table.columns["x"].numbers)).tolist() == [250]


def test_every_row_left_out_is_reported_with_its_line(read):
    table = read('Title\nx,y,z\n1,2,"a\nb"\n\n3,4,c,9\nx,y,z\n5,6,d\nrebooting\n7,8,d\n9,1')
    assert table.lines.tolist() == [3, 8, 10]
    assert table.notes == [
        "Skipped line 1, above the data.",
        "Left out 1 row (the header again): line 7.",
        "Left out 1 row (text, not data): line 9.",
        "Left out 1 row (more cells than there are columns): line 6.",
        "Left out 1 row (cut short): line 11.",
    ]


@pytest.mark.parametrize(("last", "rows"), [("21,10.5", 6), (",10.5", 6), ("21,3.5", 7)])
def test_a_closing_row_of_sums_is_left_out_though_it_has_no_label(read, last, rows):
    table = read("x,y\n" + "".join(f"{n},{n / 2}\n" for n in range(1, 7)) + last + "\n")
    assert table.rows == rows
    assert table.notes == ["Left out 1 row (a total): line 8."][: 7 - rows]


def test_a_large_file_is_read_in_steps_with_the_same_result(read, monkeypatch):
    rows = [[f"{row}.5", "n/a" if row % 7 else "3", f"c{row // 4000}"] for row in range(12_000)]
    rows[11_000][0] = "error"
    saved = text(rows=[["x", "y", "kind"], *rows])
    whole, steps = content(read(saved)), []
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 1)
    monkeypatch.setattr(delimited, "parse_small", lambda *_: None)
    assert content(read(saved, progress=steps.append)) == whole
    assert len(steps) > 3 and steps == sorted(steps) and steps[-1] == 1


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "is empty"),
        (" \r\n\n", "is empty"),
        ("a,b\n", "no rows"),
        (",,\n,,\n", "no rows"),
        (bytes(range(256)) * 20, "not (text|a table)"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], "damaged gzip"),
        (workbook(TYPED)[:900], "not a spreadsheet"),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n', "line 3: a quote"),
        ('a,b,c\n1,2,"x\n3,4,y\n5,6,"z\n7,8,w\n', "line 2: a quote"),
        (
            "T: 950 R: 1\nT: 3,620 R: 2\nT: 4,100 R: 3\nT: 4,200 R: 3\n",
            "the comma in '3,620'",
        ),
        ("a\tb\n1,234\t5\n950\t6\n", "line 2: the comma in '1,234' could mark"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_bad_files_get_a_message(read, saved, message):
    with pytest.raises(PerceptuiError, match=message):
        read(saved)


def test_a_missing_file_and_an_empty_folder_get_a_message():
    with pytest.raises(PerceptuiError, match=r"Cannot read gone\.csv: no such file"):
        read_table([Path("gone.csv")])
    with pytest.raises(PerceptuiError, match="holds no data files"):
        read_table([Path()])


def test_files_past_a_limit_are_refused_unparsed(read, monkeypatch):
    monkeypatch.setattr(delimited, "_parse", None)
    with pytest.raises(PerceptuiError, match="limit is 10,000"):
        read(("1," * 10_001 + "1\n") * 2)
    with pytest.raises(PerceptuiError, match="limit of 5,000,000 rows"):
        read("1,2\n" * 5_000_002)
    monkeypatch.setattr(budget, "MAX_CELLS", 100)
    with pytest.raises(PerceptuiError, match="limit of 100 cells"):
        read("1,2,3\n" * 40)


def test_the_size_limit_holds_for_what_a_file_unpacks_to(read, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_BYTES", 1 << 20)
    large = b"1,2\n" * (1 << 19)
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/worksheets/sheet1.xml", large)
    for packed in (
        gzip.compress(large),
        gzip.compress(large) + gzip.compress(b""),
        archive.getvalue(),
    ):
        with pytest.raises(PerceptuiError, match="unpacks to more than the limit of 1 MB"):
            read(packed)


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_laid_out(read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = 1, 2
    book.save(file := io.BytesIO())
    with pytest.raises(PerceptuiError, match="cells"):
        read(file.getvalue())


@shared_folder
@given(
    st.lists(
        st.tuples(
            st.integers(-(10**6), 10**6).map(lambda n: n / 16),
            st.sampled_from(["red", "dark red", 'a "b"', "a,b", "a;b", "grün", "None"]),
            st.integers(-999, 999),
        ),
        min_size=1,
        max_size=20,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_reads_back(read, rows, separator, end, encoding, quoting):
    names, file = ["size", "colour", "count"], io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=end, quoting=quoting).writerows(
        [names, *rows]
    )
    expected = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    assert content(read(file.getvalue().encode(encoding))) == expected


PIECES = [*',;\t |"\n\n\n\r:=.-#\0', "1", "23", "4.5", "a", "NA", "label", "é", "1e99", "R: "]


@settings(shared_folder, max_examples=200)
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_any_file_gives_finite_inputs_or_a_message(read, saved):
    try:
        dataset = prepare(read(saved), DataSettings(), seed=0)
    except PerceptuiError:
        return
    assert np.isfinite(dataset.train.inputs.matrix()).all()
    assert np.isfinite(dataset.train.targets).all()
