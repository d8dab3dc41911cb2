"""The built-in examples, against their published numbers."""

import functools
import hashlib
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from statistics import median

import numpy as np
import pytest

from perceptui import core
from perceptui.core.formats.sources import load_data, open_sources
from perceptui.core.model import examples
from perceptui.core.model.recipes import with_recipe
from perceptui.core.training.run import Run
from perceptui.core.training.seeds import stuck_rate
from perceptui.datasets.generate import tables

MUSHROOMS = "mushrooms/secondary_data_generated.csv"


def opened(name):
    config = open_sources([name]).config
    return config, load_data(config.data, config.seed)


def accuracy(*sources, **settings):
    return core.train(list(sources), **settings).metrics.scores.accuracy


def test_the_data_is_what_the_generator_makes():
    assert {path.name: path.read_text() for path in examples.FOLDER.glob("*.csv")} == tables()
    assert {path.stem for path in examples.FOLDER.glob("*.toml")} == set(examples.EXAMPLES)


@pytest.mark.parametrize("gate", ["and", "or", "not", "nand", "nor", "xor", "xnor"])
def test_elektors_network_learns_each_gate_to_its_target_error(gate):
    run = Run(*opened(gate)).finish()
    assert run.trainer.milestones[0.0005] == run.trainer.step
    assert run.scores().wrong == 0 and run.dataset.split.kind == "none"


def test_xor_is_solved_on_100_of_100_seeds_by_elektors_settings_and_by_ours():
    config, dataset = opened("xor")
    assert stuck_rate(config, dataset).stuck == []
    ours = with_recipe(config, "auto")
    assert stuck_rate(ours, load_data(ours.data, 0)).stuck == []


def test_without_a_hidden_layer_xor_is_always_stuck():
    config, dataset = opened("xor")
    line = core.train("xor", hidden="none", iterations=2000).config
    assert stuck_rate(line, dataset, seeds=5).stuck == [0, 1, 2, 3, 4] and line != config


def test_the_traffic_light_reaches_97_percent():
    assert min(accuracy("traffic-light", seed=seed) for seed in range(5)) >= 0.97


def test_elektors_traffic_light_matches_the_published_weights_from_a_lucky_start(public_data):
    config, dataset = opened("traffic-light-elektor")
    published = core.load_model(public_data / "elektor" / "traffic-light-weights.json")
    theirs = (published.predict(dataset.test.raw / 255).answers == dataset.test.answers).mean()
    assert Run(config, dataset).finish().scores().accuracy >= theirs - 0.01 > 0.97
    others = [accuracy("traffic-light-elektor", seed=seed) for seed in range(5)]
    assert median(others) == pytest.approx(5 / 6, abs=0.02)


def test_the_delta_rule_finds_that_tine_length_matters_more():
    model = core.train("silverware")
    [[[tines, bowl]]] = model.network.weights
    assert abs(tines) > abs(bowl) and model.metrics.scores.accuracy >= 0.95


@pytest.mark.parametrize("name", ["circles", "spiral"])
def test_a_line_fails_where_a_network_does_not(name):
    assert accuracy(name, hidden="none") < 0.75 and accuracy(name) > 0.97


def test_mazur_takes_the_published_steps():
    steps = Run(*opened("mazur")).finish().trainer.milestones
    assert steps == pytest.approx({0.001: 1088, 0.0005: 1836, 0.0001: 5493}, rel=0.01)


def test_evolves_xor_falls_from_a_half_to_near_zero():
    history = Run(*opened("xor-evolve")).finish().history
    assert history[0].train.mean_abs_error == pytest.approx(0.5, abs=0.05)
    assert history[-1].train.max_abs_error < 0.05


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache" / examples.MUSHROOMS.name


@pytest.mark.parametrize(("name", "most"), [("mushrooms", 0), ("mushrooms-evolve", 9)])
def test_mushrooms_get_few_wrong(name, most, public_data, cache):
    content = (public_data / MUSHROOMS).read_bytes()
    assert hashlib.sha256(content).hexdigest() == examples.MUSHROOMS.sha256
    cache.parent.mkdir()
    cache.symlink_to(public_data / MUSHROOMS)
    wrong = [core.train(name, seed=seed).metrics.scores.wrong for seed in range(5)]
    assert median(wrong) <= most


@pytest.fixture
def serve(tmp_path, monkeypatch, cache):
    """Points the download at a loopback server, which has `content` or nothing."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    server = HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    wanted = b"class;size\n" + b"e;1\np;2\n" * 30_000
    url = f"http://127.0.0.1:{server.server_port}/data.csv"
    download = examples.Download(cache.name, url, hashlib.sha256(wanted).hexdigest(), len(wanted))
    monkeypatch.setattr(examples, "MUSHROOMS", download)
    yield wanted
    server.shutdown()
    server.server_close()


def test_mushrooms_download_once_with_progress(serve, cache):
    Path("data.csv").write_bytes(serve)
    fractions = []
    assert open_sources(["mushrooms"], fractions.append).config.data.sources == (str(cache),)
    assert cache.read_bytes() == serve
    assert fractions[0] < 0.5 and fractions[-1] == 1 and (np.diff(fractions) >= 0).all()
    Path("data.csv").unlink()
    assert open_sources(["mushrooms"]).name == "mushrooms"


@pytest.mark.parametrize(("content", "cause"), [(None, "failed"), (b"other", "checksum")])
def test_a_failed_download_says_where_to_put_the_file(serve, cache, content, cause):
    if content:
        Path("data.csv").write_bytes(content)
    with pytest.raises(core.PerceptuiError, match=cause) as failure:
        open_sources(["mushrooms"])
    assert str(cache) in str(failure.value) and not cache.exists()
