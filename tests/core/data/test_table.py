import csv
import io

import numpy as np
import pytest

from perceptui.core.data import writing
from perceptui.core.data.cells import Coded
from perceptui.core.data.encoder import UNSEEN, LabelColumn, NumberColumn
from perceptui.core.data.writing import write_csv
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.evolve_names import alias_inputs


def number(name):
    return NumberColumn(name, "none", 0, 1, -9, 9, 0)


def written(table, **extra):
    write_csv(table, extra, out := io.BytesIO())
    return list(csv.reader(io.StringIO(out.getvalue().decode(), newline="")))


def test_columns_are_matched_by_name_whatever_their_order_case_and_spacing(read):
    table = read("Kind,extra,Petal Size\nRED ,1,2.5\nblue,1,\n?,1,oops\nred,1,4\nred,1,5\n")
    raw = table.raw([number("petal_size"), LabelColumn("kind", ("green", "red"), "one-hot")])
    np.testing.assert_array_equal(raw[:3], [[2.5, 1], [np.nan, UNSEEN], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("saved", "names", "expected"),
    [
        ("1,2\n", ["a", "b"], [1, 2]),
        ("1,2,setosa\n3,4,setosa\n", ["a", "b"], [1, 2]),
        ("1,2\n", ["field1", "field2"], [1, 2]),
    ],
)
def test_unnamed_columns_are_matched_by_position(read, saved, names, expected):
    assert read(saved).raw(list(map(number, names)))[0].tolist() == expected


@pytest.mark.parametrize(
    "saved",
    ["1\t2\t0\t99\n", "r,g,label\n1,2,red\n", "image,r,g,label\nx.jpg,1,2,red\n", "in1,in0\n2,1\n"],
)
def test_evolves_inputs_are_the_number_columns_unless_the_file_names_them(read, saved):
    alias_inputs(table := read(saved))
    assert table.raw([number("in0"), number("in1")])[0].tolist() == [1, 2]


def test_an_empty_column_keeps_the_others_in_their_places(read):
    columns = list(map(number, "abc"))
    np.testing.assert_array_equal(read("1,,3,red\n").raw(columns), [[1, np.nan, 3]])
    with pytest.raises(PerceptuiError, match="no header and 4 columns"):
        read("1,,3,0\n").raw(columns)


def test_a_label_that_looks_like_a_number_is_found_among_numbers(read):
    column = LabelColumn("code", ("07", "1.0", "x"), "one-hot")
    assert read("code,y\n7,0\n1,0\n2,0\n").raw([column])[:, 0].tolist() == [0, 1, UNSEEN]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("a,c\n1,2\n", "data.csv has no column 'b'. Its columns are a and c"),
        ("1,2,3\n", "no header and 3 columns"),
        ("a,b\n1,x\n2,y\n", "'b' of data.csv should hold numbers, but has 'x' on line 2"),
    ],
)
def test_a_missing_column_is_an_error_that_names_it(read, saved, message):
    with pytest.raises(PerceptuiError, match=message):
        read(saved).raw([number("a"), number("b")])


def test_cells_are_written_back_with_new_columns_beside_them(read, monkeypatch):
    monkeypatch.setattr(writing, "_CHUNK_CELLS", 1)
    table = read('zip;id;x;note\n007;12345678901234567;1,5;"a,""b""\nc"\n010;2;;grün\n')
    assert written(
        table,
        prediction=Coded(np.array([1, 0]), ["red", "green"]),
        word=np.array(["p", "q"]),
        score=np.array([0.1, 1e-5], np.float32),
        familiar=np.array([True, False]),
    ) == [
        ["zip", "id", "x", "note", "prediction", "word", "score", "familiar"],
        ["007", "12345678901234567", "1.5", 'a,"b"\nc', "green", "p", "0.1", "true"],
        ["010", "2", "", "grün", "red", "q", "0.00001", "false"],
    ]


def test_a_long_table_is_written_back_cell_for_cell(read, monkeypatch):
    monkeypatch.setattr(writing, "_SAMPLE", 20)
    monkeypatch.setattr(writing, "_CHUNK_CELLS", 1000)
    rows = [
        [f"{n}.5", f"-{n}.25", str(n), str(n % 3), "ab"[n % 2], "xyz"[n % 7 % 3]]
        for n in range(500)
    ]
    rows.insert(0, [*"abcdef"])
    assert written(read("".join(",".join(row) + "\n" for row in rows))) == rows


def test_text_is_not_written_as_a_formula_and_reads_back_the_same(read):
    table = read("=x,prediction\n-1,=1+1\n2,@a\n")
    rows = written(table, prediction=np.array(["+b", "c"]))
    assert rows[:2] == [["'=x", "prediction_2", "prediction"], ["-1", "'=1+1", "'+b"]]
    again = read("".join(",".join(row) + "\n" for row in rows))
    assert again.columns["prediction"].labels.texts == ["+b", "c"] and again.names[0] == "=x"
