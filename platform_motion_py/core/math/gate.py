"""The outlier gate: a physical margin, widened by a robust estimate of the source's own noise."""

NOISE_FACTOR = 6.0  # times the mean residual, beyond which a residual is not noise
LEARNING_RATE = 0.05


class Gate:
    """Tracks `scale`, the running mean of the winsorised residuals.

    One outlier moves the scale little, while a source that is always noisy soon opens the gate.
    """

    def __init__(self, scale: float = 0.0) -> None:
        """Start from this scale, in the unit of the residuals."""
        self.scale = scale

    def limit(self, margin: float) -> float:
        """Return the largest residual that passes."""
        return margin + NOISE_FACTOR * self.scale

    def learn(self, residual: float, ceiling: float) -> None:
        """Update the scale with a residual, which counts for at most `ceiling`."""
        self.scale += LEARNING_RATE * ((residual if residual < ceiling else ceiling) - self.scale)

    def passes(self, residual: float, margin: float) -> bool:
        """Test a residual, and update the scale with it."""
        limit = self.limit(margin)
        self.learn(residual, limit)
        return residual <= limit
