"""The training loop, which is the kernels' one way in."""

from perceptui.core.net.kernels.batches import forward, learn_batch
from perceptui.core.net.kernels.compiler.language import lanes, subroutine
from perceptui.core.net.kernels.compiler.vectors import splat, total
from perceptui.core.net.kernels.rows import copy_weights_back, learn_row
from perceptui.core.net.kernels.sampling import load_example
from perceptui.core.net.kernels.structs import Job


@subroutine
def _training_error(job: Job) -> float:
    """The mean over all rows of ½ Σ (output − target)²."""
    errors = job.layers[job.depth - 1].errors
    count, done, error = job.examples.all_dense.shape[0], 0, 0.0
    while done < count:
        rows = min(count - done, errors.shape[0])
        for row in range(rows):
            load_example(job, row, done + row)
        forward(job, rows)
        squares = splat(0)
        for row in range(rows):
            for units in lanes(errors.shape[1]):
                squares += errors[row, units] * errors[row, units]
        error += total(squares) / 2
        done += rows
    return error / count


def train(job: Job, steps: int) -> None:
    """Take `steps` updates, or fewer if the training error falls below the goal."""
    update, progress = job.update, job.progress
    for _ in range(steps):
        rate = update.rate * (1 - (progress.step - update.start) * update.fall)
        if job.row_by_row:
            learn_row(job, rate)
        else:
            learn_batch(job, rate)
        progress.step += 1
        if update.measure_every and progress.step % update.measure_every == 0:
            copy_weights_back(job)
            progress.error = _training_error(job)
            if progress.error < progress.goal:
                break
    copy_weights_back(job)
