"""From measurements to samples: clocks, timing, outlier gates and histories."""
