# An identified parameter. One that no motion has excited keeps its prior, with a large error.

float64 value
float64 error  # one standard error, in the same unit
