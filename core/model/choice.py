"""What the search chose for the settings that the user left open, and how that is told."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from perceptui.core.data.settings import InputSettings
from perceptui.core.model.config import Config
from perceptui.core.wording import counted

_ENOUGH = 0.9  # an accuracy or an R²
_MOST_LEFT = 0.2  # of the errors that guessing makes


class Picks(Struct, frozen=True, omit_defaults=True):
    """Values for the settings that the search may decide. None leaves one as it is."""

    hidden: tuple[int, ...] | None = None
    ramps: int | None = None
    weight_decay: float | None = None
    balance: bool | None = None
    top_columns: int | None = None
    thresholds: int | None = None

    @property
    def inputs(self) -> InputSettings:
        return InputSettings(self.ramps, self.top_columns, self.thresholds)

    def inputs_for(self, config: Config) -> InputSettings:
        """The same, without those that `config` gives. Given ramps settle the thresholds too."""
        data = config.data
        return InputSettings(
            self.ramps if data.ramps is None else None,
            self.top_columns if data.top_columns is None else None,
            self.thresholds if data.thresholds is None and data.ramps is None else None,
        )

    def fill(self, config: Config) -> Config:
        """`config` with these values wherever it has none, and they make sense."""
        network, training = config.network, config.training
        data = replace(config.data, **self.inputs_for(config).given())
        if network.hidden is None and not network.weights:
            network = replace(network, hidden=self.hidden)
        if training.weight_decay is None and training.optimizer == "adamw":
            training = replace(training, weight_decay=self.weight_decay)
        if training.balance is None:
            training = replace(training, balance=self.balance)
        return replace(config, data=data, network=network, training=training)

    def __str__(self) -> str:
        words = []
        if self.hidden is not None:
            widths = ",".join(map(str, self.hidden))
            words.append(f"hidden {widths}" if widths else "no hidden layer")
        words += [f"the top {counted(self.top_columns, 'column')}"] if self.top_columns else []
        words += [f"{self.ramps} ramps"] if self.ramps else []
        words += [f"up to {self.thresholds} thresholds"] if self.thresholds else []
        words += [] if self.weight_decay is None else [f"decay {self.weight_decay:g}"]
        words += ["no balancing"] * (self.balance is False)
        return ", ".join(words)


class Choice(Struct, frozen=True, omit_defaults=True):
    """The outcome of a search. Its scores are top-label accuracy or R², on validation rows."""

    picks: Picks
    tried: int = 0  # candidates; none where the search was skipped
    score: float | None = None
    linear: float | None = None  # the score with no hidden layer and no ramps
    too_big: float | None = None  # a clearly better score, of one that does not fit the board
    turns: tuple[Picks, ...] = ()  # for each further turn of the test, chosen without its rows
    kept: bool = False  # it was made for an earlier run
    guessing: float = 0.0  # the score of always giving the commonest class

    def line(self, classifies: bool) -> str:
        def shown(score: float) -> str:
            return f"{score:.1%}" if classifies else f"R2 {score:.4f}"

        if self.score is None:
            return f"{self.picks} (with no search)"
        if self.kept:
            return f"{self.picks} (for an earlier run, and kept where left open)"
        scores = [f"{shown(self.score)} in trials on training rows"]
        if self.linear is not None:
            if self.picks.hidden or self.picks.ramps or self.picks.thresholds:
                scores += [f"a linear model {shown(self.linear)}"]
            elif self.too_big is None:
                enough = self.score >= max(_ENOUGH, 1 - _MOST_LEFT * (1 - self.guessing))
                scores += ["a linear model is enough" if enough else "none clearly beat it"]
        if self.too_big is not None:
            scores += [f"one too big for the board {shown(self.too_big)}"]
        return f"{self.picks} ({'; '.join(scores)})"

    def figures(self) -> dict[str, Any]:
        return {
            "chosen": {name: it for name, it in asdict(self.picks).items() if it is not None},
            "tried": self.tried,
            "score": self.score,
            "linear_score": self.linear,
            "kept": self.kept,
        }
