"""What the command lines have in common."""

import argparse
import math
from typing import NoReturn

MAX_LATENCY = 10.0  # s


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, like every other failure."""

    def error(self, message: str) -> NoReturn:
        """Exit with the message."""
        self.exit(2, f'{self.prog}: {message} (see --help)\n')


def seconds(text: str, most: float = math.inf) -> float:
    """Read an argument that is a length of time."""
    if not 0.0 <= float(text) <= most:
        raise argparse.ArgumentTypeError(f'must be from 0 to {most:g} seconds, not {text}')
    return float(text)


def latency(text: str) -> float:
    """Read an argument that is a latency."""
    return seconds(text, MAX_LATENCY)


def distance(text: str) -> float:
    """Read an argument that is a positive length."""
    if not 0.0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f'must be a positive number of metres, not {text}')
    return float(text)
