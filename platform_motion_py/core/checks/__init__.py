"""Compares the sources with each other, and returns calibrations and findings."""
