"""An evaluation for people: in the terminal, and as a page of plots."""
