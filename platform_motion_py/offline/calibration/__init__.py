"""Finds the limits and the command delay that a recording shows."""
