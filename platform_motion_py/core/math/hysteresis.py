"""The switch through which every correction is applied and released."""


class Hysteresis:
    """Changes state once the net evidence against the present state reaches a threshold."""

    def __init__(self, on_after: float, off_after: float, *, active: bool = False) -> None:
        """Take the evidence that it takes to switch on, and to switch off again."""
        self.active = active
        self._thresholds, self._against = (on_after, off_after), 0.0

    def update(self, evidence: bool | None, weight: float = 1.0) -> bool:
        """Add evidence for the active state, against it, or None; return the state."""
        if evidence is None:
            return self.active
        if evidence != self.active:
            self._against += weight
        elif self._against:
            self._against = max(0.0, self._against - weight)
        if self._against >= self._thresholds[self.active]:
            self.active, self._against = not self.active, 0.0
        return self.active
