import json
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data, open_sources
from perceptui.core.training.run import Run
from perceptui.core.training.sweep import Sweep, parse_space

SPACE = parse_space(["hidden=none/8/8,8", "learning-rate=0.003,0.03"])


@pytest.fixture(scope="module")
def circles():
    config = open_sources(["circles"]).config
    return config, load_data(config.data, config.seed)


def finished(sweep):
    list(sweep.run())
    return sweep


def test_a_grid_is_ranked_without_the_test_rows(circles):
    sweep = finished(Sweep(*circles, SPACE, seeds=2))
    ranking = sweep.ranking()
    assert len(ranking) == 6 and all(len(candidate.trials) == 2 for candidate in ranking)
    assert [it.settings["network.hidden"] == () for it in ranking] == [False] * 4 + [True] * 2
    seen = {*sweep.validation.train.source_rows, *sweep.validation.test.source_rows}
    assert seen.isdisjoint(circles[1].test.source_rows)
    assert sweep.smallest(1).widths == (2, 8, 1)
    assert sweep.smallest(100).widths == (2, 1)


def test_the_winner_comes_with_its_reason(circles, cli):
    clear = finished(Sweep(*circles, parse_space(["hidden=none/8"]), seeds=1))
    first, second = (f"{it.score:.2%}" for it in clear.ranking())
    assert clear.reason() == f"It scored highest: {first}, against {second} for the next."
    assert clear.reason(100).startswith("Of 2 that fit the Uno and lose at most 100 points")
    assert clear.reason(100).endswith(f"{clear.smallest(100).flash:,} bytes, for {second}.")
    tied = cli("sweep", "and", "--seeds", "1", "--vary", "learning-rate=0.5/0.6").out
    assert "It ties with 1 other at 100.00%, and has the lowest error" in tied


def test_a_random_search_is_a_seeded_part_of_the_grid(circles):
    first, second = (finished(Sweep(*circles, SPACE, seeds=1, count=3)) for _ in range(2))
    assert len({candidate.label for candidate in first.ranking()}) == 3
    assert first.ranking() == second.ranking()


def test_a_stopped_sweep_goes_on_to_the_same_result(circles):
    stop = threading.Event()
    stopped = Sweep(*circles, SPACE, seeds=8, folder=Path("sweeps"))
    for _ in stopped.run(stop):
        stop.set()
    continued = Sweep(*circles, SPACE, seeds=8, folder=Path("sweeps"))
    assert 0 < continued.done == stopped.done < stopped.total
    assert len(list(continued.run())) == stopped.total - stopped.done
    assert continued.ranking() == finished(Sweep(*circles, SPACE, seeds=8)).ranking()


@pytest.mark.parametrize("text", ["hidden", "colour=red", "seed=1/2", "epochs=many"])
def test_a_wrong_space_gets_a_message(text):
    with pytest.raises(PerceptuiError):
        parse_space([text])


def test_the_command_finds_the_smallest_network_that_fits(cli):
    result = cli("sweep", "circles", "--smallest", "1", "--seeds", "1", "--json")
    report = json.loads(result.out)
    good = [it for it in report["results"] if it["score"] >= report["results"][0]["score"] - 0.01]
    assert report["best"]["flash"] == min(it["flash"] for it in good)
    assert report["command"].startswith("perceptui train circles --hidden ")


def test_a_combination_that_diverged_is_never_the_best(cli):
    wild = ["sweep", "circles", "--seeds", "1", "--set", "optimizer=sgd"]
    report = json.loads(cli(*wild, "--vary", "learning-rate=1e6/1e-9", "--json").out)
    assert [it["diverged"] for it in report["results"]] == [False, True]
    result = cli(*wild, "--vary", "learning-rate=1e6")
    assert result.code == 1 and "diverged" in result.out and "Best" not in result.out


def test_a_network_that_only_memorizes_is_not_ranked_first():
    """On its training rows it would score 100%."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 12)).round(3)).add_prefix("x")
    frame["label"] = np.where(frame.x0 + 0.7 * random.normal(size=400) > 0, "p", "q")
    frame.to_csv("noisy.csv", index=False)
    config = open_sources(["noisy.csv"]).config
    dataset = load_data(config.data, 0)
    space = parse_space(["hidden=none/64", "weight-decay=0"])
    sweep = finished(Sweep(config, dataset, space, seeds=3))
    line, memorizer = sweep.ranking()
    assert (line.widths, memorizer.widths) == ((12, 1), (12, 64, 1))
    run = Run(memorizer.config, sweep.validation, points=0).finish()
    assert run.scores(sweep.validation.train).accuracy == 1
    assert memorizer.trials[0].score == run.scores(sweep.validation.test).accuracy < 1


@pytest.mark.parametrize(("far", "exported"), [(1, True), (1e5, False)])
def test_what_a_sweep_says_fits_is_what_export_takes(cli, far, exported):
    """A wide range leaves int16 too coarse for the rows, and as float it is too big."""
    x = np.random.default_rng(0).uniform(0, 1, 400)
    x[::8] *= far
    pd.DataFrame({"x": x, "y": np.where(x < 0.5, "p", "q")}).to_csv("d.csv", index=False)
    data = ["d.csv", "--set", "data.scaling=robust"]
    sweep = ["sweep", *data, "--vary", "hidden=80,80", "--seeds", "1", "--json"]
    [sure] = json.loads(cli(*sweep).out)["results"]
    cli("train", *data, "--hidden", "80,80", "--out", "m.json")
    assert sure["fits"] == (cli("export", "m.json", "--out", "m").code == 0) == exported
    assert cli("export", "m.json", "--out", "narrow", "--precision", "int16").code == 0
    if exported:  # only the winner is trained to find out
        both = json.loads(cli(*sweep, "--vary", "learning-rate=0.01/1e-9").out)["results"]
        assert [it["fit"] for it in both] == ["fits", "fits as int16"]
