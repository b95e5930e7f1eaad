"""The simulated base and the demo, which put `ros` and `offline` together."""
