"""The one cross-check: how a reported rate relates to what the poses did."""

import dataclasses
import math

CHUNK = 0.4  # s over which travel is compared, so that noise in the poses matters little
KEEP = 0.85  # share of the evidence that outlives a chunk of motion
ENOUGH = 3.0  # chunks
WORST = 0.5  # the most that one chunk's squared relative miss counts for
DISAGREE, AGREE = 0.2, 0.06  # mean squared relative miss: about 45 % and 25 %
FAINTEST = 1e-4  # share of the poses' motion; a rate that shows less is rounding, in no unit
OFF_SCALE = 1.3  # a factor that clearly explains the poses better is a fault from here on


@dataclasses.dataclass(slots=True)
class Agreement:
    """Fading evidence on one rate. Each chunk counts alike, so no fast stretch speaks for long."""

    weight: float = 0.0
    missed: float = 0.0  # as reported
    missed_scaled: float = 0.0  # times the gain found so far
    shared: float = 0.0
    reported: float = 0.0
    moved: float = 0.0

    def observe(self, reported: float, moved: float, least: float, excuse: float) -> None:
        """Take a chunk's travel by the rate and by the poses.

        Travel under `least` is no evidence. The `excuse` is travel that makes a miss less
        remarkable, such as that along other axes.
        """
        size = max(abs(reported), abs(moved))
        if size < least:
            return
        scaled = self.gain * reported
        relative = (moved - scaled) / (max(abs(scaled), abs(moved), least) + excuse)
        self.missed_scaled = KEEP * self.missed_scaled + min(relative**2, WORST)
        size += excuse
        self.weight = KEEP * self.weight + 1.0
        self.missed = KEEP * self.missed + min(((moved - reported) / size) ** 2, WORST)
        self.shared = KEEP * self.shared + reported * moved / size**2
        self.reported = KEEP * self.reported + (reported / size) ** 2
        self.moved = KEEP * self.moved + (moved / size) ** 2

    @property
    def gain(self) -> float:
        """What the poses do for each unit reported; 0 if the rate shows nothing."""
        return self.shared / self.reported if self.reported > FAINTEST**2 * self.moved else 0.0

    @property
    def agrees(self) -> bool:
        """Whether the rate clearly explains the poses as it is."""
        return self.weight > ENOUGH and self.missed < AGREE * self.weight and not self._off_scale

    @property
    def disagrees(self) -> bool:
        """Whether it clearly does not."""
        return self.weight > ENOUGH and (self.missed > DISAGREE * self.weight or self._off_scale)

    @property
    def proportional(self) -> bool:
        """Whether it would explain them, were it multiplied by the gain."""
        return bool(self.gain) and self.shared**2 > (1.0 - AGREE) * self.reported * self.moved

    @property
    def silent(self) -> bool:
        """Whether the rate stays at zero while the poses move."""
        return self.reported < 0.1 * self.moved and not self.proportional

    @property
    def _off_scale(self) -> bool:
        return (
            self.missed > 0.5 * AGREE * self.weight
            and self.missed_scaled < 0.1 * self.missed
            and abs(math.log(abs(self.gain) + 1e-12)) > math.log(OFF_SCALE)
        )


def scale_cause(gain: float) -> str:
    """Name the likeliest reason why a rate must be multiplied by this gain."""
    size = abs(gain)
    for factor, unit in (
        (math.pi / 180.0, 'degrees a second'),
        (1e-2, 'centimetres a second'),
        (1e-3, 'millimetres a second'),
        (1.0 / 3.6, 'kilometres an hour'),
    ):
        if abs(math.log(size / factor)) < 0.15:
            return f'seems to be in {unit}'
    if gain < 0.0:
        return 'has the wrong sign'
    return f'is {1.0 / gain:.3g} times what the poses show'
