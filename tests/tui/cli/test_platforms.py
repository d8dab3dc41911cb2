"""What differs between systems and between versions of our libraries. CI runs it on several."""

import gzip
import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from perceptui.tui.cli.main import expand_wildcards


def test_wildcards_are_expanded_as_a_shell_would():
    for name in ("b.csv", "a.csv", "take[1].txt", "take1.txt"):
        Path(name).touch()
    assert expand_wildcards(["train", "*.csv", "take[1].t?t"]) == [
        *("train", "a.csv", "b.csv", "take[1].txt")
    ]
    as_typed = ["*.json", "--out=*.csv", "sim://uno?fast", "take[1].txt", "$HOME", ""]
    assert expand_wildcards(as_typed) == as_typed


def test_the_commands_go_from_a_file_to_a_verified_board(cli):
    rows = [f"{n % 7},{n * 3 % 11},{'größer' if n % 7 > 3 else 'kleiner'}" for n in range(80)]
    Path("rows.csv.gz").write_bytes(gzip.compress("\n".join(["a,b,label", *rows]).encode("cp1252")))
    assert (
        json.loads(cli("train", "rows.csv.gz", "--out", "m.json", "--json").out)["accuracy"] > 0.9
    )
    assert "größer" in cli("predict", "m.json", "rows.csv.gz").out
    assert cli("export", "m.json", "--out", "sketch").code == 0
    assert cli("verify", "m.json", "--port", "virtual://").code == 0


def test_a_spreadsheet_and_a_photo_are_read(cli):
    saved = Path(__file__).parents[2] / "core" / "data" / "saved"
    assert "4 rows, 3 columns" in cli("inspect", saved / "readings.ods").out
    cli("train", "traffic-light", "--epochs", "5", "--out", "m.json")
    Image.new("RGB", (40, 40), (200, 30, 30)).save("red.png")
    assert cli("predict", "m.json", "red.png").code == 0


@pytest.mark.parametrize(
    "content", ['{"format_version":2,"columns":', '{"format_version":2,"columns":3}']
)
def test_a_damaged_model_gets_a_message(cli, content):
    Path("m.json").write_text(content)
    assert "is damaged" in cli("export", "m.json", "--out", "sketch").err


def test_onnx_files_are_read_and_written(cli):
    stored = Path(__file__).parents[2] / "fixtures" / "onnx"
    network, rows = stored / "dynamo-logits.onnx", stored / "rows.csv"
    assert "and 0 wrong" in cli("import", network, "--data", rows, "--out", "m.json").out
    assert cli("export", "m.json", "--onnx", "--out", "m.onnx").code == 0


def test_without_cbor2_a_cbor_file_gets_the_cure(cli, monkeypatch):
    Path("a.cbor").write_bytes(b"\xa1\x67payload\xa0")
    monkeypatch.setitem(sys.modules, "cbor2", None)
    assert "pip install 'cbor2" in cli("inspect", "a.cbor").err
