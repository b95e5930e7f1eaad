"""Errors whose text is written for the user."""


class UserError(ValueError):
    """Something given to the program is wrong. The executables print this as one line."""


class ParameterError(UserError):
    """A parameter was refused. The text names it."""
