import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.boards import BOARDS
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_model, open_sources
from perceptui.core.model.config import (
    Config,
    config_toml,
    differences,
    load_config,
    save_config,
    setting,
    with_settings,
)
from perceptui.core.model.options import OPTIONS, format_setting, parse_setting
from perceptui.tui.command_line import train_command

texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)
rates = st.floats(1e-6, 10)
configs = st.builds(
    lambda general, name, labels: with_settings(
        Config(), general | {f"data.columns.{name}.labels": labels}
    ),
    st.fixed_dictionaries(
        {},
        optional={
            "about": texts,
            "seed": st.integers(0, 2**32 - 1),
            "data.targets": st.lists(texts, max_size=2),
            "network.hidden": st.lists(st.integers(1, 99), max_size=3),
            "network.learn_biases": st.booleans(),
            "training.learning_rate": rates,
            "training.optimizer": st.sampled_from(OPTIONS["training.optimizer"].choices),
            "changes": st.lists(
                st.fixed_dictionaries({"step": st.integers(0, 99), "learning_rate": rates}),
                max_size=2,
            ),
        },
    ),
    texts,
    st.lists(texts, max_size=3),
)


@given(configs)
def test_any_config_survives_its_file(config):
    save_config(config, Path("c.toml"))
    assert load_config(Path("c.toml")) == config


@given(st.integers(0, 2000), st.integers(0, 5), st.binary(max_size=4))
def test_a_damaged_config_loads_or_gets_a_message(place, cut, noise):
    content = config_toml(open_sources(["mazur"]).config).encode()
    Path("c.toml").write_bytes(content[:place] + noise + content[place + cut :])
    try:
        assert isinstance(load_config(Path("c.toml")), Config)
    except PerceptuiError as error:
        assert "c.toml" in str(error)


def test_the_commented_examples_in_a_saved_config_are_valid():
    lines = config_toml(Config()).splitlines()
    Path("c.toml").write_text("\n".join(x.removeprefix("# ") if " = " in x else x for x in lines))
    config = load_config(Path("c.toml"))
    assert all(setting(config, key) is not None for key in OPTIONS)
    for key in OPTIONS:
        typed = parse_setting(key, format_setting(setting(config, key)))
        assert typed == setting(config, key)


def test_the_options_offer_every_board():
    assert set(OPTIONS["board"].choices) == set(BOARDS)


def test_paths_follow_a_moved_folder(tmp_path):
    config = with_settings(Config(), {"data.sources": [tmp_path / "a" / "data" / "x.csv"]})
    save_config(config, tmp_path / "a" / "c.toml")
    (tmp_path / "a").rename(tmp_path / "b")
    moved = load_config(tmp_path / "b" / "c.toml")
    assert moved.data.sources == (str(tmp_path / "b" / "data" / "x.csv"),)


def test_an_example_is_saved_by_name():
    save_config(open_sources(["xor"]).config, Path("c.toml"))
    assert 'sources = ["example:xor.csv"]' in Path("c.toml").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_as_windows_saves_it(encoding):
    Path("c.toml").write_bytes('about = "café"\r\nseed = 3\r\n'.encode(encoding))
    assert load_config(Path("c.toml")) == Config(about="café", seed=3)


def test_choices_may_be_typed_in_any_case():
    Path("c.toml").write_bytes(
        b"board = 'Uno'\r[data.columns.Age]\rscaling = 'LOG '\rlabels = ['A']"
    )
    expected = {"data.columns.Age.scaling": "log", "data.columns.Age.labels": ["A"]}
    assert load_config(Path("c.toml")) == with_settings(Config(), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[training]\nlearning_rte = 1", "Did you mean training.learning_rate"),
        ("hidden = [3]", "Did you mean network.hidden"),
        ("[network]\nhidden = [0]", "widths from 1"),
        ("[training]\nlearning_rate = nan", "a number above 0"),
        ("[network]\nactivation = 'swish'", "one of relu"),
        ("board = 'abacus'", "uno"),
        ("format_version = 3", "newer perceptui"),
        ("seed = ", "not valid TOML"),
        ("x = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_a_wrong_config_says_what_is_wrong(text, message):
    Path("c.toml").write_text(text)
    with pytest.raises(PerceptuiError, match=message):
        load_config(Path("c.toml"))


def test_differences_name_the_settings():
    changed = with_settings(Config(), {"seed": 2, "data.columns.a.b.scaling": "log"})
    assert differences(Config(), changed) == {
        "seed": (0, 2),
        "data.columns.a.b.scaling": (None, "log"),
    }


def test_the_command_that_repeats_a_config_gives_the_same_config(cli):
    Path("-my data.csv").write_text("it's,b $x,y\n" + "1,2,p\n3,1,q\n2,5,p\n4,4,q\n")
    config = with_settings(
        open_sources(["-my data.csv"]).config,
        {
            "data.targets": ["y"],
            "data.columns.it's.scaling": "robust",
            "data.columns.y.labels": ["q", "p"],
            "network.hidden": (),
            "training.epochs": 3,
            "training.iterations": 20,
            "training.momentum": 0.5,
            "changes": [{"step": 5, "learning_rate": 0.1}],
        },
    )
    result = cli(*shlex.split(train_command("my data", config))[1:], "--out", "m.json")
    assert result.code == 0, result.err
    assert load_model("m.json").config == config
