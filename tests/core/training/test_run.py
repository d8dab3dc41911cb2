import errno
import os
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data, open_sources
from perceptui.core.model.config import with_settings
from perceptui.core.net.metrics import Scores
from perceptui.core.training.history import Point, diagnose, history_csv
from perceptui.core.training.run import Run
from perceptui.core.training.search import start_run
from perceptui.core.training.workspace import Draft, Workspace


def start(source="circles", **settings):
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    config = with_settings(open_sources([source]).config, settings)
    return start_run(config, load_data(config.data, config.seed))


def weights(run):
    return np.concatenate([layer.ravel() for layer in run.trainer.network().weights]).tobytes()


def tweaked():
    run = start(training__iterations=400)
    run.advance(130)
    run.change(learning_rate=0.05, batch_size=7)
    run.finish().change(more_steps=100)
    return run.finish()


def write_rows(header, rows):
    Path("rows.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return "rows.csv"


def test_pace_changes_neither_weights_nor_history():
    slow, fast = start(training__iterations=300), start(training__iterations=300).finish()
    while not slow.finished:
        slow.advance(7)
    assert weights(slow) == weights(fast) and slow.history == fast.history


def test_a_run_with_changes_replays_from_its_config():
    run = tweaked()
    replay = Run(run.config, run.dataset).finish()
    assert replay.trainer.step == 500
    assert weights(replay) == weights(run) and replay.history == run.history
    assert weights(run) != weights(start(training__iterations=400).finish())


@pytest.mark.parametrize("engine", ["kernels", "numpy"])
@pytest.mark.parametrize("step", [0, 60, 130, 400, 450])
def test_a_restored_run_ends_like_an_unbroken_one(step, engine, monkeypatch):
    monkeypatch.setenv("PERCEPTUI_ENGINE", engine)
    whole = tweaked()
    broken, workspace = Run(whole.config, whole.dataset), Workspace()
    broken.advance(step)
    number = workspace.new_number()
    workspace.save(number, broken, "circles")
    resumed = workspace.restore(number, whole.dataset).finish()
    assert weights(resumed) == weights(whole) and resumed.history == whole.history
    assert workspace.record(number).engine == engine and not resumed.notes


@pytest.mark.parametrize(("first", "second"), [("kernels", "numpy"), ("numpy", "kernels")])
def test_a_run_moves_to_the_other_engine_with_a_note(first, second, monkeypatch):
    monkeypatch.setenv("PERCEPTUI_ENGINE", first)
    run, workspace = start(training__iterations=100, network__activation="tanh"), Workspace()
    run.advance(60)
    workspace.save(workspace.new_number(), run, "circles")
    monkeypatch.setenv("PERCEPTUI_ENGINE", second)
    resumed = workspace.restore(1, run.dataset)
    assert weights(resumed) == weights(run)
    [note] = resumed.notes
    assert f"from {first} to {second}" in note
    ends = [np.frombuffer(weights(each.finish()), np.float32) for each in (run, resumed)]
    np.testing.assert_allclose(*ends, atol=1e-4)
    assert workspace.save(1, resumed, "circles").engine == second


def test_a_checkpoint_holds_plain_weights():
    run, workspace = start(training__iterations=50).finish(), Workspace()
    workspace.save(workspace.new_number(), run, "circles")
    network = run.trainer.network()
    with np.load(workspace.folder(1) / "checkpoint.npz") as stored:
        assert np.array_equal(stored["weights1"], network.weights[0])
        assert np.array_equal(stored["biases2"], network.biases[1])
        assert stored["weights2_mean"].shape == network.weights[1].shape


def test_the_decay_of_a_regression_is_chosen_without_the_test_rows():
    random = np.random.default_rng(1)
    rows = random.normal(size=(120, 3)).round(3)
    source = write_rows("a,b,y", rows)
    chosen = []
    for answers in (rows[:, 2], rows[:, 0]):
        Path("test.csv").write_text(
            "a,b,y\n"
            + "\n".join(f"{a},{b},{y}" for (a, b, _), y in zip(rows, answers, strict=True))
        )
        run = start(
            source, data__targets=["y"], data__test="test.csv", network__hidden=[32]
        ).finish()
        chosen.append((run.resolved.training.weight_decay, weights(run)))
    assert chosen[0] == chosen[1]
    assert chosen[0][0] == 3  # pure noise is best not learned


@pytest.mark.parametrize(("measure", "held_back"), [("accuracy", 0.9), ("r2", 0.85)])
def test_a_gap_that_few_rows_give_by_chance_is_not_overfitting(measure, held_back):
    def diagnosis(rows):
        train = Scores(120, 0.01, **{measure: 1.0})
        rising = [Scores(rows, 0.1 * step, **{measure: held_back}) for step in range(1, 10)]
        return diagnose([Point(at, at, train, test) for at, test in enumerate(rising)], 1)

    assert diagnosis(30) is None
    assert diagnosis(3000).startswith("Overfitting")


def test_a_run_says_in_words_what_is_wrong():
    assert start().finish().diagnosis() is None
    assert start(network__hidden=()).finish().diagnosis().startswith("Stuck")
    assert start(write_rows("a,y", [[1.5, 2.5]])).finish().diagnosis() is None
    random = np.random.default_rng(0)
    noise = [[*random.normal(size=6).round(3), random.choice(["p", "q"])] for _ in range(150)]
    overfit = start(
        write_rows("a,b,c,d,e,f,label", noise), network__hidden=[32], training__weight_decay=0
    )
    assert overfit.finish().diagnosis().startswith("Overfitting")
    wild = start(
        write_rows("a,b,y", random.normal(size=(50, 3)).round(3)),
        data__targets=["y"],
        network__activation="linear",
        training__optimizer="sgd",
        training__learning_rate=50,
    ).finish()
    assert "diverged" in wild.diagnosis()
    assert np.isfinite(wild.model().scores(wild.dataset.train.raw)).all()


def test_the_history_as_csv():
    run = start(training__iterations=200).finish()
    header, *rows = (line.split(",") for line in history_csv(run.history).splitlines())
    last = dict(zip(header, rows[-1], strict=True))
    assert len(rows) == len(run.history) and last["step"] == "200"
    assert float(last["held_back_accuracy"]) == pytest.approx(run.scores().accuracy)


def test_two_workspaces_in_one_folder_leave_each_other_alone():
    mine, theirs, run = Workspace(), Workspace(), start()
    numbers = [mine.new_number(), theirs.new_number()]
    assert numbers == [1, 2]
    mine.save(1, run, "mine")
    mine.save_draft(Draft("circles", run.config, 1))
    for meddle in (theirs.delete, lambda n: theirs.restore(n, run.dataset)):
        with pytest.raises(PerceptuiError, match="another perceptui"):
            meddle(1)
    assert not theirs.abandoned_drafts()
    mine.close()
    assert [draft.config for draft in theirs.abandoned_drafts().values()] == [run.config]
    theirs.rename(1, "ours")
    assert [record.name for record in mine.records()] == ["ours"]
    theirs.delete(1)
    assert not mine.records()


def test_a_full_disk_harms_no_earlier_checkpoint(monkeypatch):
    workspace, run = Workspace(), start()
    run.advance(10)
    workspace.save(workspace.new_number(), run, "circles")
    before = {path: path.read_bytes() for path in workspace.folder(1).iterdir()}
    run.advance(10)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PerceptuiError, match="no space left"):
        workspace.save(1, run, "circles")
    assert {path: path.read_bytes() for path in workspace.folder(1).iterdir()} == before


def test_a_checkpoint_is_refused_for_other_data_or_when_damaged():
    workspace, run = Workspace(), start()
    workspace.save(workspace.new_number(), run, "circles")
    with pytest.raises(PerceptuiError, match="data has changed"):
        workspace.restore(1, start("spiral").dataset)
    checkpoint = workspace.folder(1) / "checkpoint.npz"
    checkpoint.write_bytes(checkpoint.read_bytes()[:900])
    with pytest.raises(PerceptuiError, match="damaged"):
        workspace.restore(1, run.dataset)
