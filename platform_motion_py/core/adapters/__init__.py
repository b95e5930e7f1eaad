"""PlatformMotionMessage, its projection to the plane, and the faults that it can have."""
