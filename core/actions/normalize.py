"""Writing the data as the numbers that a network would get."""

from pathlib import Path

import msgspec

from perceptui.core.actions.reporting import Reporter
from perceptui.core.data.settings import MissingPolicy
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path
from perceptui.core.formats import normalized
from perceptui.core.formats.sources import Opened, read_data
from perceptui.core.outputs import Writer
from perceptui.core.wording import counted


def normalize(
    opened: Opened,
    out: Path,
    reporter: Reporter,
    *,
    dictionary: Path | None,
    missing: MissingPolicy,
    keep_columns: bool,
    write_header: bool,
    rownum: bool,
    force: bool,
    workspace: Path | None = None,
) -> None:
    """Write a TSV of inputs and then outputs. A trained model's own scaling wins over any other."""
    if dictionary and real_path(dictionary) == real_path(out):
        raise PerceptuiError("--out and --dictionary name the same file. Give each its own.")
    writer = Writer(opened.inputs, workspace, reporter.note)
    for path in filter(None, (out, dictionary)):
        writer.check(path, force)
    settings = opened.config.data
    table = read_data(settings, reporter.progress("Reading"))
    dataset = normalized.prepare_all(table, settings, missing=missing, keep_columns=keep_columns)
    if opened.model and not opened.model.bare:
        dataset = normalized.as_trained(dataset, opened.model.encoder)
    with writer.open(out) as file:
        normalized.write_normalized(dataset, file, header=write_header, rownum=rownum)
    if dictionary:
        content = msgspec.json.encode(normalized.dictionary(dataset))
        writer.write(dictionary, msgspec.json.format(content) + b"\n")
    inputs, outputs = dataset.encoder.input_width, dataset.encoder.output_width
    reporter.note(
        *dataset.notes,
        f"Wrote {out}: {counted(dataset.train.rows, 'row')} of "
        f"{counted(inputs, 'input')} and {counted(outputs, 'output')}.",
    )
