"""The motion models: their equations, their learning, the forecast and its covariance."""
