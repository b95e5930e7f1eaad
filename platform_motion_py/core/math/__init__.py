"""Geometry, signals in time, and the three estimation tools that the other stages share."""
