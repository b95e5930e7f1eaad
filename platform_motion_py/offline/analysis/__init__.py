"""Replays a recording through the predictor, and judges the result."""
