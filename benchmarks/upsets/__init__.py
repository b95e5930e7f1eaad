"""Seeded simulated drives with upsets, and the invariants that must hold of each."""
