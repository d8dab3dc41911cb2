"""The training loop, which is the kernels' one way in."""

from perceptui.core.net.backprop import BETA_2
from perceptui.core.net.kernels.compiler.language import lanes, subroutine
from perceptui.core.net.kernels.compiler.vectors import splat, total
from perceptui.core.net.kernels.optimizers import current_rate
from perceptui.core.net.kernels.rows import copy_weights_back, learn_row
from perceptui.core.net.kernels.sampling import next_example
from perceptui.core.net.kernels.sharing import help_leader, run_stage
from perceptui.core.net.kernels.structs import ACCUMULATE, FORWARD, PROPAGATE, UPDATE, Job


@subroutine
def _learn_batch(job: Job) -> None:
    update, progress, chosen = job.update, job.progress, job.examples.chosen
    progress.mean_correction += (1 - update.momentum) * (1 - progress.mean_correction)
    progress.square_correction += (1 - BETA_2) * (1 - progress.square_correction)
    remaining = update.batch_size
    while remaining:
        rows = min(remaining, chosen.shape[1])
        for row in range(rows):
            chosen[0, row] = next_example(job)
        remaining -= rows
        run_stage(job, PROPAGATE, rows)
        run_stage(job, ACCUMULATE if remaining else UPDATE, rows)


@subroutine
def _training_error(job: Job) -> float:
    """The mean over all rows of ½ Σ (output − target)²."""
    errors = job.layers[job.depth - 1].errors
    count, done, error = job.examples.all_dense.shape[0], 0, 0.0
    while done < count:
        rows = min(count - done, errors.shape[0])
        for row in range(rows):
            job.examples.chosen[0, row] = done + row
        run_stage(job, FORWARD, rows)
        squares = splat(0)
        for row in range(rows):
            for units in lanes(errors.shape[1]):
                squares += errors[row, units] * errors[row, units]
        error += total(squares) / 2
        done += rows
    return error / count


def train(job: Job, steps: int, thread: int) -> None:
    """Take so many steps, or fewer if the training error falls below the goal."""
    if thread:
        help_leader(job, thread)
        return
    update, progress = job.update, job.progress
    for _ in range(steps):
        if job.row_by_row:
            learn_row(job, current_rate(job))
        else:
            _learn_batch(job)
        progress.step += 1
        if update.measure_every and progress.step % update.measure_every == 0:
            copy_weights_back(job)
            progress.error = _training_error(job)
            if progress.error < progress.goal:
                break
    copy_weights_back(job)
