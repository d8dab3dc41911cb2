"""How a batch's gradients change the weights."""

from perceptui.core.net.backprop import BETA_2, EPSILON, FLOOR
from perceptui.core.net.kernels.compiler.language import kernel, lanes, subroutine
from perceptui.core.net.kernels.compiler.vectors import splat, sqrt
from perceptui.core.net.kernels.structs import ADAMW, MOMENTUM, Job, Parameters, Span


@kernel
def current_rate(job: Job) -> float:
    update = job.update
    return update.rate * (1 - (job.progress.step - update.start) * update.fall)


@subroutine
def update_parameters(
    job: Job, parameters: Parameters, rows: Span, rate: float, decay: float
) -> None:
    """Take one step against the summed gradients, and clear them."""
    update, progress = job.update, job.progress
    values, means, squares = parameters.values, parameters.means, parameters.squares
    beta, kept, per_row = update.momentum, 1 - rate * decay, 1 / update.batch_size
    mean_scale, square_scale = 1 / progress.mean_correction, 1 / progress.square_correction
    for i in range(rows[0], rows[1]):
        for units in lanes(values.shape[1]):
            gradient = parameters.gradients[i, units] * per_row + FLOOR
            parameters.gradients[i, units] = splat(0)
            if job.method == ADAMW:
                mean = beta * means[i, units] + (1 - beta) * gradient
                square = BETA_2 * squares[i, units] + (1 - BETA_2) * gradient * gradient
                means[i, units], squares[i, units] = mean, square
                direction = mean * mean_scale / (sqrt(square * square_scale) + EPSILON)
            elif job.method == MOMENTUM:
                means[i, units] = direction = beta * means[i, units] + gradient
            else:
                direction = gradient
            values[i, units] = kept * values[i, units] - rate * direction
