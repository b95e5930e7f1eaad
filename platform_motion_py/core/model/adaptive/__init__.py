"""The adaptive model. docs/method.md explains it."""
