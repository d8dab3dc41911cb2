"""The network's layers as a picture, and what it costs on the board."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text

from perceptui.core.boards import find_board
from perceptui.core.firmware.estimate import is_timed
from perceptui.core.net.defaults import parameter_count
from perceptui.core.net.unit_names import output_labels, units, wires_into
from perceptui.tui.state.session import Session
from perceptui.tui.style import ACCENT, BAD, GOOD, MUTED, WARN
from perceptui.tui.text import bar, number
from perceptui.tui.widgets.picture import Picture
from perceptui.tui.widgets.wiring import Wiring

_MOST_UNITS = 7
_METER = 10


class Shape(Picture):
    """A wide layer is drawn with a few units, and a gap for the rest."""

    def __init__(self, session: Session) -> None:
        super().__init__(classes="panel")
        self._session = session

    def draw(self, width: int, height: int) -> Sequence[Text]:
        plan, dataset = self._session.design.plan, self._session.data.dataset
        if not (plan and dataset):
            return self.centered(self._session.design.problem or "")
        network, widths = plan.network, plan.network.widths
        most = min(max((height - 2) // 2, 4), _MOST_UNITS, height - 2)
        drawn = [min(count, most) for count in widths]
        styles = [f"bold {it}" for it in (GOOD, *[ACCENT] * (len(widths) - 2), WARN)]
        chips = [
            [Text("┊" if shown < count and at == shown // 2 else "●", style) for at in range(shown)]
            for shown, count, style in zip(drawn, widths, styles, strict=True)
        ]
        inputs = _ends(dataset.encoder.input_names(), drawn[0])
        outputs = _ends(output_labels(dataset.encoder), drawn[-1])
        wiring = Wiring(chips, (inputs, outputs), width - 4, height - 2) if most > 1 else None
        if not wiring or not wiring.fits:
            return self.centered(" → ".join(map(str, widths)))
        ink = Style(color=MUTED if self.plain else self.tint(MUTED, 0.6))
        for level in range(1, len(drawn)):
            for wire in (wire for unit in units(drawn, level) for wire in wires_into(drawn, unit)):
                if all(chips[end.level][end.position].plain == "●" for end in wire):
                    wiring.connect(wire, ink, glyph="." if self.plain else "")
        kinds = ["inputs", *[network.activation] * (len(widths) - 2), network.output]
        lines = [
            *wiring.lines(),
            wiring.caption([f"{count:,}" for count in widths], "bold"),
            wiring.caption(list(map(str, kinds)), MUTED),
        ]
        return [Text("  ") + line for line in lines]


def _ends(names: Sequence[str], shown: int) -> Sequence[str]:
    """The first and the last few, around the gap."""
    if shown >= len(names):
        return names
    return [*names[: shown // 2], "", *names[len(names) - (shown - 1) // 2 :]]


def costs(session: Session) -> list[Text]:
    """The size of the network, and its flash, RAM and time on the chosen board."""
    widths, estimate = session.design.widths, session.design.estimate
    if not widths or not estimate:
        return []
    board = find_board(session.design.config.board)

    verdict = ("fits", f"bold {GOOD}") if estimate.fits else ("too big for", f"bold {BAD}")
    count = (f"{parameter_count(widths):,}", "bold")
    time = f"{number(estimate.milliseconds, 2)} ms"
    timed = " for each answer" if is_timed(board) else " if it were an Uno"
    if not board.is_known:
        return [
            Text.assemble(count, f" parameters, for the {board.title}"),
            Text.assemble(
                ("flash ", MUTED), f"{_size(estimate.flash):>8}", (" for the model", MUTED)
            ),
            Text.assemble(
                ("RAM   ", MUTED), f"{_size(estimate.ram):>8}", (" for the model", MUTED)
            ),
            Text("Its compiler will say if that fits.", MUTED),
        ]
    return [
        Text.assemble(count, " parameters: ", verdict, f" the {board.title}"),
        _meter("flash", estimate.sketch_flash, board.flash),
        _meter("RAM", estimate.sketch_ram, board.ram),
        Text.assemble(("time  ", MUTED), time, (timed, MUTED)),
    ]


def _meter(name: str, used: int, room: int) -> Text:
    """The whole sketch's bytes, of those that the board has."""
    filled = bar(max(used / room, 0.02), _METER).rstrip()
    return Text.assemble(
        (f"{name:6}", MUTED),
        (filled, GOOD if used <= room else BAD),
        ("░" * (_METER - len(filled)), MUTED),
        f" {_size(used)} of {_size(room)}",
    )


def _size(count: int) -> str:
    """In the kB of 1,024 bytes that a board is sold by."""
    return f"{count} B" if count < 1024 else f"{number(count / 1024)} kB"
