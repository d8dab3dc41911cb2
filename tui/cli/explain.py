"""The `explain` command: one forward and backward pass, number by number."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.tui.cli.common import Json, Sources, Targets, note, progress, show, show_json
from perceptui.tui.cli.settings import Hidden, Others, Recipe, Seed, configure

if TYPE_CHECKING:
    from perceptui.core.net.explain import Explanation

_WIDTH = 96
_LAYER_FIELDS = (
    "sums",
    "values",
    "errors",
    "slopes",
    "deltas",
    "weights",
    "biases",
    "new_weights",
    "new_biases",
    "values_after",
)


def explain(
    sources: Sources = None,
    row: Annotated[
        int, typer.Option(metavar="N", help="Which training row to follow, from 1.")
    ] = 1,
    target: Targets = None,
    recipe: Recipe = None,
    hidden: Hidden = None,
    seed: Seed = None,
    others: Others = None,
    json: Json = False,
) -> None:
    """Show one forward and backward pass, number by number.

    It starts from a model's trained weights, or else from the starting ones. Where the config
    has a target error, it also counts the steps that training takes to get there.
    """
    from perceptui.core.formats.sources import load_data
    from perceptui.core.net.defaults import initial_network
    from perceptui.core.net.explain import explain_row
    from perceptui.core.net.trainer import warm_up
    from perceptui.core.training.plan import candidate_plans
    from perceptui.core.training.run import Run

    opened = configure(
        sources, {"hidden": hidden, "seed": seed}, targets=target, recipe=recipe, others=others
    )
    config, model = opened.config, opened.model
    if model and model.bare:
        raise PerceptuiError(
            "This network does not say how it was trained. To explain it, make it the Network "
            "of one of evolve's configs, and name that config."
        )
    if not config.data.sources:
        raise PerceptuiError("This network comes with no data. Give a data file beside it.")
    with progress("Reading") as report:
        dataset = load_data(config.data, config.seed, report)
    for line in dataset.notes:
        note(line)
    if dataset.encoder.detects:
        raise PerceptuiError("A fault detector has no network, so there is no step to explain.")
    other_layers = model and model.config.network != config.network
    if model and model.metrics and model.metrics.choice:
        picks = model.metrics.choice.picks
        config, dataset = picks.fill(config), dataset.with_inputs(*picks.inputs_for(config))
    if model and model.origin:
        dataset = dataset.with_encoder(model.encoder)
    plan = candidate_plans(config, dataset)[0]
    if model and (other_layers or model.encoder != dataset.encoder):
        raise PerceptuiError(
            "The model was trained with other data or settings. Name the model alone, "
            "or name its data to explain a new network."
        )
    network = model.network if model else initial_network(plan.network, config.network, config.seed)
    explanation = explain_row(network, dataset, plan.training, plan.network.learn_biases, row - 1)
    milestones: dict[float, int] = {}
    if config.training.target_error and not model:
        if fallback := warm_up(lambda: note("Compiling the training kernels, to count steps.")):
            note(fallback)
        with progress("Counting steps") as report:
            milestones = Run(config, dataset, points=0).finish(report).trainer.milestones
    if json:
        show_json(_as_json(explanation) | {"row": row, "steps_to_error": milestones})
    else:
        show("\n".join(_as_text(explanation, milestones)))


def _as_text(explanation: "Explanation", milestones: dict[float, int]) -> list[str]:
    from perceptui.core.net.explain import PHASES, layout

    lines = []
    for phase, steps in groupby(explanation.steps, key=lambda step: step.phase):
        lines += [PHASES[phase], "-" * len(PHASES[phase])]
        if phase == "update" and explanation.caveat:
            lines.append(explanation.caveat)
        for step in steps:
            lines += filter(None, [explanation.title(step)])
            for equation in explanation.equations(step):
                lines += [f"    {line}" for line in layout(equation, _WIDTH)]
        lines.append("")
    for error, updates in milestones.items():
        lines.append(f"The error falls below {error:g} after {updates:,} steps.")
    return lines if milestones else lines[:-1]


def _as_json(explanation: "Explanation") -> dict[str, Any]:
    trace = explanation.trace
    return {
        "inputs": trace.inputs.tolist(),
        "targets": trace.targets.tolist(),
        "learning_rate": trace.learning_rate,
        "layers": [
            {"activation": layer.activation}
            | {field: getattr(layer, field).tolist() for field in _LAYER_FIELDS}
            for layer in trace.layers
        ],
        "error": trace.error,
        "error_after": trace.error_after,
    }
