import numpy as np
import pytest

from perceptui.core.data.dataset import prepare
from perceptui.core.data.encoder import Encoder
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.settings import DataSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config
from perceptui.core.net.defaults import initial_network, parameter_count, resolve
from perceptui.core.net.settings import NetworkSettings, TrainingSettings
from perceptui.core.training.plan import Plan, resolved_config
from perceptui.core.training.scoring import try_network
from perceptui.core.training.search import start_run
from tests.core.net.problems import flat, label_column, number_column

READINGS = tuple(map(number_column, "RGB"))
NUMBER, YES_NO, COLOUR = number_column("y"), label_column("y", 2, "spread"), label_column("y", 4)


def resolved(targets=(COLOUR,), rows=1000, network=None, **training):
    encoder = Encoder(READINGS, targets)
    given = NetworkSettings(**network or {}), TrainingSettings(**training)
    architecture, candidates = resolve(*given, encoder, rows)
    return architecture, *candidates


def starting(targets, seed, **network):
    architecture, _ = resolved(targets, network=network)
    return initial_network(architecture, NetworkSettings(**network), seed)


def default_runs(path, seeds, **data):
    table = read_table([path])
    for seed in range(seeds):
        dataset = prepare(table, DataSettings(**data), seed)
        yield start_run(Config(seed=seed), dataset, points=0).finish()


@pytest.mark.parametrize(
    ("targets", "training", "output", "loss"),
    [
        ((NUMBER,), {}, "linear", "squared"),
        ((YES_NO,), {}, "sigmoid", "cross-entropy"),
        ((COLOUR,), {}, "softmax", "cross-entropy"),
        ((COLOUR,), {"loss": "squared"}, "sigmoid", "squared"),
        ((COLOUR,), {"rule": "classic"}, "sigmoid", "squared"),
        ((COLOUR, YES_NO), {}, "sigmoid", "cross-entropy"),
        ((COLOUR, NUMBER), {}, "linear", "squared"),
    ],
)
def test_the_output_and_loss_suit_the_targets(targets, training, output, loss):
    network, training, *_ = resolved(targets, **training)
    assert (network.output, training.loss) == (output, loss)


def test_resolving_again_changes_nothing():
    once = resolved(epochs=3, batch_size=100, network={"hidden": ()})
    assert (once[0].hidden, once[1].iterations) == ((), 30)
    written = resolved_config(Config(), [Plan(*once)])
    again = resolve(written.network, written.training, Encoder(READINGS, (COLOUR,)), 1000)
    assert again == (once[0], [once[1]])


def test_only_a_regression_leaves_its_decay_open():
    assert [it.weight_decay for it in resolved((NUMBER,))[1:]] == [0.03, 0, 0.3, 3]
    assert len(resolved()) == len(resolved((NUMBER,), optimizer="sgd")) == 2
    assert resolved((NUMBER,), optimizer="sgd")[1].weight_decay == 0
    assert resolved()[1].weight_decay > 0


def test_large_batches_take_fewer_steps():
    whole = resolved(rows=50_000, batch_size=10**9)[1]
    assert whole.batch_size == 50_000 and whole.iterations < resolved(rows=50_000)[1].iterations


@pytest.mark.parametrize("classes", [3, 6])
@pytest.mark.parametrize("rows", [200, 5000])
def test_a_sensors_network_is_small_enough_to_push(classes, rows):
    network, _ = resolved((label_column("y", classes),), rows)
    assert 2 * parameter_count((3, *network.hidden, classes)) < 400


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": {"hidden": (65_536, 65_536)}}, "weights is past the limit"),
        ({"network": {"hidden": (65_536, 1) * 10}}, "neurons is past the limit"),
        ({"network": {"output": "softmax"}, "loss": "squared"}, "learn by cross-entropy"),
        ({"network": {"output": "softmax"}, "targets": (YES_NO,)}, "one output"),
        ({"loss": "cross-entropy", "targets": (NUMBER,)}, "needs probabilities"),
        ({"rows": 0}, "no rows"),
    ],
)
def test_impossible_networks_are_refused(settings, message):
    with pytest.raises(PerceptuiError, match=message):
        resolved(**settings)


def test_starting_weights_follow_the_seed_and_the_range():
    ranges = {"weight_range": (0.25, 0.75), "bias_range": (0.25, 0.75)}
    first, again, other = (flat(starting((COLOUR,), seed, **ranges)) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert 0.25 <= first.min() < 0.3 and 0.7 < first.max() <= 0.75


@pytest.mark.parametrize(
    "given",
    [
        {"weights": (((1, 2),),)},
        {"weights": (((1, 2, 3), (1,)),)},
        {"weights": (((1, 2, float("nan")),),)},
        {"biases": ((1, 2),), "hidden": ()},
        {"weight_range": (0, float("inf"))},
    ],
)
def test_starting_weights_that_do_not_fit_are_refused(given):
    with pytest.raises(PerceptuiError, match=r"[Ss]tarting"):
        starting((YES_NO,), 0, **given)


def test_xor_is_solved_on_every_seed(tmp_path):
    path = tmp_path / "xor.csv"
    path.write_text("a,b,out\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert [run.scores().wrong for run in default_runs(path, 100)] == [0] * 100


def test_a_rare_class_is_learned(public_data):
    recalls, accuracies = [], []
    for run in default_runs(public_data / "colour-sensor" / "traffic-light-photos.csv", 10):
        test = run.dataset.test
        matrix = try_network(run.trainer.network(), test).answers.confusion(test.encoder)
        recalls.append(matrix.recall[matrix.labels.index("yellow")])
        accuracies.append(run.scores().accuracy)
    assert np.mean(recalls) >= 0.85 and np.mean(accuracies) > 0.97


def test_no_mushroom_is_wrong(public_data):
    path = public_data / "mushrooms" / "secondary_data_generated.csv"
    runs = default_runs(path, 5, targets=("class",), holdback=5)
    assert np.median([run.scores().wrong for run in runs]) == 0
