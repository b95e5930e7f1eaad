"""A screened, time-ordered history for each input stream."""
