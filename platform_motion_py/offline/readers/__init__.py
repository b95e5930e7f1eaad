"""Readers of bags, folders of CSV files, TUM trajectories and PolySync exports."""
