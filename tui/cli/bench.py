"""The commands for the bench: a plain serial console, and recording labelled readings."""

import queue
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from perceptui.core.actions.reporting import Reporter
from perceptui.core.device.emulated.address import files_in, is_emulated
from perceptui.core.device.protocol import BAUD
from perceptui.core.device.transcript import Line, Transcript, clock, dated_path
from perceptui.core.errors import PerceptuiError
from perceptui.core.outputs import Writer
from perceptui.tui.cli.common import Force, Port, WorkspaceFolder, note, progress, show
from perceptui.tui.text import printable

if TYPE_CHECKING:
    from perceptui.core.actions.here import Here
    from perceptui.core.device.bench import Bench
    from perceptui.core.device.capture import Take
    from perceptui.core.device.emulated.rig import Rig
    from perceptui.core.device.hands_free import HandsFree
    from perceptui.core.device.link import Link

Baud = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help=f"The rate in the sketch's Serial.begin() ({BAUD})."),
]
_POLL_SECONDS = 0.1
_BACKLOG = 2_000  # reads that may wait for a slow terminal


def monitor(
    port: Port = None,
    baud: Baud = None,
    ending: Annotated[
        Literal["lf", "crlf", "cr", "none"], typer.Option(help="What ends each line that you type.")
    ] = "lf",
    timestamps: Annotated[
        bool, typer.Option("--timestamps", help="Show the time at which each line came.")
    ] = False,
    as_hex: Annotated[bool, typer.Option("--hex", help="Show bytes in hexadecimal.")] = False,
    lines: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this many lines.")
    ] = None,
    workspace: WorkspaceFolder = None,
) -> None:
    """Show what a board prints, send it what you type, and log both. Ctrl-C stops."""
    from perceptui.core.actions.here import Here
    from perceptui.core.device.link import LINE_ENDINGS, Link
    from perceptui.core.device.ports import open_port

    here = Here(workspace)
    port = here.port(port, Reporter(note))
    baud = here.baud(baud, port)
    printer, remarks, transcript = _Printer(timestamps, as_hex, lines), _Remarks(), Transcript()
    transcript.log_to(dated_path(here.workspace.logs, port, ".log"))
    rig = _rig_for(port, here)
    link = Link(lambda: open_port(port, baud, rig=rig), transcript, printer.accept)
    link.open()
    here.used(port, baud)
    try:
        note(f"Connected to {port} at {baud} baud. Logging to {transcript.log}")
        threading.Thread(target=_send_typed, args=(link, LINE_ENDINGS[ending]), daemon=True).start()
        with suppress(KeyboardInterrupt):
            while not printer.done:
                printer.print_next(link)
                remarks.say(link.problem, transcript.problem, printer.problem)
    finally:
        link.close()
        transcript.close()


def capture(
    label: Annotated[
        str, typer.Option(metavar="NAME", help="The class that the sensor is being shown.")
    ],
    port: Port = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The CSV file, or with --gestures the folder: by default in the project's takes/.",
        ),
    ] = None,
    rows: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many readings: 100, or in a motion project 10 s."),
    ] = None,
    gestures: Annotated[
        int | None,
        typer.Option(metavar="N", help="Record N gestures hands-free, a take for each movement."),
    ] = None,
    baud: Baud = None,
    timeout: Annotated[
        float,
        typer.Option(min=0, metavar="SECONDS", help="Give up after this long with no reading."),
    ] = 20,
    force: Force = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Record a take of one class, or a take for each gesture."""
    from perceptui.core.actions.here import Here
    from perceptui.core.device.capture import Take
    from perceptui.core.device.hands_free import HandsFree
    from perceptui.core.wording import counted, from_here

    if rows is not None and gestures is not None:
        raise PerceptuiError("Give --rows or --gestures, not both: a gesture has its own length.")
    here = Here(workspace)
    port = here.port(port, Reporter(note))
    writer, bench = Writer([port, *files_in(port)], workspace), here.bench(port, Reporter(note))
    take: Take | HandsFree
    if gestures is None:
        out = from_here(here.take_path(out, label))
        writer.check(out, force)
        take = Take(out, label, bench.usual_rows if rows is None else rows, writer)
    else:
        out = from_here(out or here.require_project("Give --out FOLDER.").takes)
        take = HandsFree(out, label, gestures, writer)
    bench.record(take)  # before the port opens, so that no early line is missed
    bench.connect(port, here.baud(baud, port))
    here.used(port, bench.baud)
    try:
        for remark in bench.emulation.notes:
            note(remark)
        _wait_for(take, bench, timeout)
    except KeyboardInterrupt:
        take.finish("Stopped.")
    finally:
        bench.disconnect()
    for backup in writer.kept:
        note(str(backup))
    for reason in take.left_out():
        note(f"Left out {reason}")
    if take.left_out() and isinstance(take, Take) and take.shape:
        note(f"Read the lines as: {take.shape}")
    if pace := take.pace():
        note(f"Readings came at {pace}.")
    unit = "row" if gestures is None else "gesture"
    if take.problem:
        kept = f"{out} keeps {take.done:,} of {counted(take.wanted, unit)}."
        raise PerceptuiError(f"{take.problem} {kept if take.done else 'Nothing was saved.'}")
    show(f"Wrote {counted(take.done, unit)} of {take.label} to {out}.")


def _rig_for(port: str, here: "Here") -> "Rig | None":
    if not is_emulated(port):
        return None
    flashed = None if here.project else here.history.left_on(port)
    if flashed:
        note(f"It starts with the model that was last flashed to {port}, in our own sketch.")
    elif not here.project and "?" not in port:
        note(f"No model was flashed to {port} from this folder, so it reads a colour sensor.")
    bench = here.bench(port, Reporter(note), flashed)
    model = bench.current.flashed if bench.current else None
    rig = bench.emulation.set_up_leniently(port, model, bench.config, bench.folder)
    for remark in bench.emulation.notes:
        note(remark)
    return rig


def _wait_for(take: "Take | HandsFree", bench: "Bench", timeout: float) -> None:
    remarks, heard, grew_at = _Remarks(), 0, time.monotonic()
    with progress(f"Recording {take.label}") as report:
        while not take.finished.wait(_POLL_SECONDS):
            problems = bench.link.problem, bench.listener.warning, bench.transcript.problem
            remarks.say(*problems, take.news)
            report(take.done / take.wanted)
            if take.heard != heard:
                heard, grew_at = take.heard, time.monotonic()
            elif time.monotonic() - grew_at > timeout:
                cure = bench.link.problem or "See what the sketch prints with perceptui monitor."
                take.finish(f"No reading came for {timeout:g} s. {cure}")
    remarks.say(bench.listener.warning)


def _send_typed(link: "Link", ending: str) -> None:
    # Unbuffered, since a thread that waits inside sys.stdin makes Python abort as it exits.
    with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as typed:
        for line in typed:
            try:
                link.send(line.rstrip(b"\r\n").decode(errors="replace") + ending)
            except PerceptuiError as error:
                note(f"Not sent. {error}")


class _Remarks:
    """Says each problem when it begins, and not again while it lasts."""

    def __init__(self) -> None:
        self._lasting: tuple[str, ...] = ()

    def say(self, *problems: str) -> None:
        for problem in problems:
            if problem and problem not in self._lasting:
                note(problem)
        self._lasting = problems


class _Printer:
    """Prints on the main thread, so that a stalled terminal never holds up the log."""

    def __init__(self, timestamps: bool, as_hex: bool, lines: int | None) -> None:
        self.problem = ""
        self._timestamps, self._as_hex, self._wanted = timestamps, as_hex, lines
        self._waiting: queue.Queue[list[Line]] = queue.Queue(_BACKLOG)
        self._begun = ""  # what has been printed of a line that has not ended

    @property
    def done(self) -> bool:
        return self._wanted == 0

    def accept(self, lines: list[Line]) -> None:
        try:
            self._waiting.put_nowait(lines)
        except queue.Full:
            self.problem = "The output cannot keep up, and skips lines. The log has all of them."

    def print_next(self, link: "Link") -> None:
        try:
            lines = self._waiting.get(timeout=_POLL_SECONDS)[: self._wanted]
        except queue.Empty:
            prompt = link.unfinished
            if prompt and self._waiting.empty() and not self._timestamps:
                self._write(self._text(prompt), ended=False)
        else:
            self._write("".join(f"{self._text(line)}\n" for line in lines), ended=True)
            if self._wanted:
                self._wanted -= len(lines)

    def _text(self, line: Line) -> str:
        text = line.raw.hex(" ") if self._as_hex else line.text
        text = "\t".join(map(printable, text.split("\t")))
        return f"{clock(line.time)} -> {text}" if self._timestamps else text

    def _write(self, text: str, ended: bool) -> None:
        sys.stdout.write(text.removeprefix(self._begun))
        sys.stdout.flush()
        self._begun = "" if ended else text
