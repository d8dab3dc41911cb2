"""What every pretend sensor has: scenes to be shown, a strength and some noise."""

import math
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np

from perceptui.core.device.emulated.pretend.acting import Actor, Movement
from perceptui.core.device.emulated.pretend.generated import gesture_named, performed
from perceptui.core.errors import PerceptuiError
from perceptui.core.sensors import Sensor
from perceptui.core.wording import listing

if TYPE_CHECKING:
    from perceptui.core.device.emulated.pretend.recording import Recording

Values = tuple[float, ...]  # one for each of the sensor's keys, in its own units
Scene = Values | Callable[[float], Values] | Movement  # still, or by the board's clock

SECONDS_PER_SCENE = 1.5  # while it cycles
_APART = 0.12  # the share of a channel's span by which a made-up scene keeps clear of the others
_TRIES = 50
_USUAL_NOISE = 2.0


class Measured(NamedTuple):
    """What a driver makes of one measurement."""

    values: Values | None
    notice: str = ""


class Typical(NamedTuple):
    """What the user's own readings are like."""

    scenes: Mapping[str, Values]  # a reading of each class
    deviations: Values = ()  # of each channel, within a class
    movements: Mapping[str, Movement] = {}  # of each class, where the readings are motion


def is_still(scene: Scene) -> TypeGuard[Values]:
    return not (callable(scene) or isinstance(scene, Movement))


class PretendSensor:
    """Stands in for a sensor on an emulated board.

    It is shown one of its `scenes`, or cycles through them, or plays a `recording`. Some scenes
    are its own, and each of the user's classes gets one under its label. A class of motion is
    acted out, again and again. Time is always that of the board's clock, in seconds.

    A subclass gives its own scenes and the two ends of its hardware: `signal` is what the
    simulated chip measures, and `read` is what the driver in sketches/sensors/ makes of that.
    The board's thread reads it, and any other may change what it is shown.
    """

    STRENGTH_WORD = "level"
    STRENGTHS: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75, 0.9, 1.0, 1.1, 1.25, 1.5, 2.0, 4.0)
    NOISES = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
    FIRST_LABELS: tuple[str, ...] = ("low", "middle", "high")  # scenes that make a first data set
    FEWEST_REPLAYED: int | None = None  # channels that a recording needs, if not all

    def __init__(self, sensor: Sensor, seed: int = 0) -> None:
        self.sensor = sensor
        self.strength = 1.0
        self.noise = _USUAL_NOISE  # each value is off by up to so many of its channel's `grains`
        self.connected = True
        self.replaces_function = False  # whether it was last read in place of the user's own
        self.recording: Recording | None = None
        self.spans = self._spans()  # for each channel, between which values its scenes lie
        self.grains = self._grains()
        self._own = self._own_scenes()
        self._classes: dict[str, Scene] = {}
        self._shown: str | Values | None = None
        self._turn, self._turn_since = 0, math.inf  # in its cycle
        self._actor = Actor(seed)
        self._pose: Values | None = None  # where the actor has left it
        self._cuts_short = False  # so that a take gets no part of an earlier gesture
        self._being_recorded: set[str] = set()  # the classes whose gestures stay as they are
        self._random = random.Random(seed)

    @property
    def scenes(self) -> dict[str, Scene]:
        """Those of the classes first."""
        own = {name: scene for name, scene in self._own.items() if name not in self._classes}
        return self._classes | own

    @property
    def cycling(self) -> bool:
        """Whether it goes through its scenes by itself, or through the whole recording."""
        return self._shown is None

    @property
    def showing(self) -> str:
        shown = self._shown
        if shown is None:
            return self.recording.label if self.recording else self._in_turn()
        return shown if isinstance(shown, str) else ", ".join(f"{part:g}" for part in shown)

    def show(
        self, scene: str | Values, strength: float | None = None, noise: float | None = None
    ) -> None:
        """Hold a scene by its name, or the values that are given."""
        if isinstance(scene, str) and scene not in self.scenes:
            raise PerceptuiError(
                f"The sensor cannot be shown {scene}. Choose from {listing([*self.scenes])}."
            )
        if self.recording and scene != self._shown:
            self.recording.rewind()
        self._shown = scene
        self.strength = self.strength if strength is None else strength
        self.noise = self.noise if noise is None else noise

    def cycle(self) -> None:
        self.restart()
        self._shown = None

    def step(self, by: int) -> None:
        """Go on or back among the scenes. Cycling comes before the first."""
        names = [None, *self.scenes]
        now = next((at for at, name in enumerate(names) if name == self._shown), 0)
        if name := names[(now + by) % len(names)]:
            self.show(name)
        else:
            self.cycle()

    def play(self, recording: "Recording") -> None:
        """From now on its only scenes are the recording's classes, and it adds no noise unasked."""
        self.recording, self.noise = recording, 0.0
        self._own, self._classes, self._shown = {}, dict(recording.classes), None
        self.spans = recording.spans
        self.grains = self._grains()

    def restart(self) -> None:
        """The board's clock starts again, and so does a recording."""
        self._turn, self._turn_since = 0, math.inf
        if self.recording:
            self.recording.rewind()

    def know(self, typical: Typical) -> None:
        """Show each class as it was recorded, and be no noisier than the sensor was then."""
        if self.recording or not typical.scenes:
            return
        classes, grains = dict(self._classes), self._grains()
        for name, still in typical.scenes.items():
            if name in typical.movements and name not in self._being_recorded:
                classes[name] = typical.movements[name]
            elif not isinstance(classes.get(name), Movement):
                classes[name] = still
        self._classes = classes
        for at, deviation in enumerate(typical.deviations):
            if 0 < deviation < grains[at] / 2:
                grains[at] = deviation
        self.grains = grains

    def forget(self, labels: Collection[str]) -> None:
        """Drop the scenes of classes that are gone. If it was shown one, it cycles."""
        if self.recording:
            return
        if self._shown in labels and self._shown not in self._own:
            self.cycle()
        self._classes = {name: it for name, it in self._classes.items() if name not in labels}

    def present(self, label: str) -> None:
        """Show a class. One that has no scene yet gets its own, apart from the others."""
        name = self._name_of(label)
        if name is None and not self.recording:
            name, self._classes = label, {**self._classes, label: self._made_up(label)}
        if name is not None:
            self.show(name)

    def invent_gesture(self, label: str) -> None:
        """Give a class a gesture, unless it has one. It depends only on the label."""
        scene, gesture, rate = self._classes.get(label), gesture_named(label), self.sensor.rate
        if not (self.recording or (isinstance(scene, Movement) and scene.is_gesture)):
            made = Movement(lambda dice: self._felt(performed(gesture, rate, dice)), rate, True)
            self._classes = {**self._classes, label: made}

    def hold_for(self, label: str, gesture: bool = False) -> None:
        """A class is about to be measured: keep the scene that the user chose, or else present."""
        shown = self._shown
        if gesture:
            self._being_recorded.add(label)
            self.invent_gesture(label)
        if shown is None or gesture:
            self.present(label)
            self._cuts_short = gesture
        elif not self.recording and label not in self._own and shown not in self._classes:
            self._classes = {**self._classes, label: self._scene(shown)}

    def values(self, seconds: float) -> Values:
        """What it is being shown at that time, with its noise."""
        self._move_on(seconds)
        scene = self._scene(self._shown or self.recording or self._in_turn())
        noises = [self.noise] * len(self.grains)
        if self._cuts_short:
            self._cuts_short, self._actor.movement, self._pose = False, None, None
        if isinstance(scene, Movement) or not self._actor.is_free(seconds):
            exact = self._pose = self._acted(scene, seconds)
            if self._actor.moving:  # which has the usual noise in it already, where it varies
                noises = [max(self.noise - _USUAL_NOISE * it, 0) for it in self._actor.varies]
        else:
            exact = scene(seconds) if callable(scene) else scene
            self._actor.movement = self._pose = None
        return tuple(
            value + grain * self._random.uniform(-noise, noise)
            for value, grain, noise in zip(
                self._strengthened(exact), self.grains, noises, strict=True
            )
        )

    def has(self, part: str) -> bool:
        """Whether the simulated board finds this part: `analog`, or a chip by its driver's name."""
        return self.connected and part == self.sensor.driver

    def signal(self, part: str, seconds: float) -> Sequence[float]:
        """One measurement by a part that it `has`, as sketches/simulator/ takes it."""
        return self.values(seconds)

    def read(self, seconds: float) -> Measured:
        raise NotImplementedError

    def _spans(self) -> list[tuple[float, float]]:
        return [channel.full_scale or (0, 100) for channel in self.sensor.channels]

    def _grains(self) -> list[float]:
        return [1.0] * len(self.spans)

    def _own_scenes(self) -> dict[str, Scene]:
        count = len(self.spans)

        def sweep(seconds: float) -> Values:
            return self._scene_at([0.5 + 0.4 * math.sin(seconds / 2)] * count)

        levels = zip(self.FIRST_LABELS, (0.15, 0.5, 0.85), strict=True)
        return {**{name: self._scene_at([at] * count) for name, at in levels}, "sweep": sweep}

    def _sequence(self) -> Sequence[str]:
        classes = list(self._classes)
        return classes if len(classes) > 1 else [*classes, *self.FIRST_LABELS]

    def _scene_at(self, shares: Sequence[float]) -> Values:
        """A still scene for any shares from 0 to 1, one for each channel."""
        pairs = zip(shares, self.spans, strict=True)
        return tuple(low + share * (high - low) for share, (low, high) in pairs)

    def _strengthened(self, values: Values) -> Values:
        return tuple(value * self.strength for value in values)

    def _felt(self, motion: np.ndarray) -> np.ndarray:
        """What this sensor reads of a generated gesture, as a motion sensor would have it."""
        shares = 0.5 + (motion - motion[0]) / np.repeat([6, 1500], 3)
        channels = np.arange(len(self.spans)) % shares.shape[1]
        return np.array([self._scene_at(row) for row in shares[:, channels]])

    def _acted(self, scene: Scene, seconds: float) -> Values:
        actor = self._actor
        if actor.is_done(seconds) and scene is actor.movement and self.cycling:
            self._turn, self._turn_since = self._turn + 1, seconds
            following = self._scene(self._in_turn())
            scene = following if isinstance(following, Movement) else scene
        is_due = actor.is_done(seconds) or (scene is not actor.movement and actor.is_free(seconds))
        if isinstance(scene, Movement) and is_due:
            actor.begin(scene, seconds, self._pose)
        return actor.values(seconds)

    def _scene(self, shown: "str | Scene") -> Scene:
        if not isinstance(shown, str):
            return shown
        # Another thread may have just forgotten it.
        return self._classes.get(shown) or self._own.get(shown) or self._made_up(shown)

    def _move_on(self, seconds: float) -> None:
        """A still scene has its turn for a fixed time, and a movement until it has been made."""
        self._turn_since = min(self._turn_since, seconds)
        passed = int((seconds - self._turn_since) / SECONDS_PER_SCENE)
        if passed and not isinstance(self.scenes.get(self._in_turn()), Movement):
            self._turn += passed
            self._turn_since += passed * SECONDS_PER_SCENE

    def _in_turn(self) -> str:
        names = self._sequence()
        return names[self._turn % len(names)]

    def _name_of(self, label: str) -> str | None:
        names = self.scenes
        alike = (name for name in names if name.casefold() == label.casefold())
        return label if label in names else next(alike, None)

    def _made_up(self, label: str) -> Values:
        """It depends on the label, so that separate commands record separate classes."""
        count = len(self.spans)
        try:  # a number, as in a calibration: the larger, the higher
            share = min(max(0.3 + 0.085 * math.asinh(float(label)), 0), 1)
        except ValueError:
            share = math.nan
        if not math.isnan(share):
            return self._scene_at([share] * count)

        others = [scene for scene in self.scenes.values() if is_still(scene)]
        widths = [high - low or 1 for low, high in self.spans]

        def clearance(scene: Values) -> float:
            gaps = (
                max(abs(a - b) / width for a, b, width in zip(scene, other, widths, strict=True))
                for other in others
            )
            return min([_APART, *gaps])

        chance = random.Random(label.casefold())
        tries = ([chance.uniform(0.03, 0.97) for _ in widths] for _ in range(_TRIES))
        return max(map(self._scene_at, tries), key=clearance)
