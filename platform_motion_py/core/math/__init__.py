"""Poses, twists, rotations, geodesy, and signals in time."""
