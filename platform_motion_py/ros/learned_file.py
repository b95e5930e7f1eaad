"""Keeps what the predictor has learned in a file, from one run of the node to the next."""

import contextlib
import itertools
import json
import os
import threading
import time
from pathlib import Path
from typing import Any

from rclpy.node import Node

from ..core import ParameterError, Predictor
from ..core.config.errors import UserError
from ..core.diagnostics.catalogue import describe
from ..files import NotLearned, load_learned, remove_drafts, written_whole
from .timers import steady_timer

# The time between saves doubles, since most is learned at the start.
MIN_PERIOD_S, MAX_PERIOD_S = 5.0, 60.0


class LearnedFile:
    """Loads at once, and saves periodically on a thread, so that no tick waits for the disk."""

    def __init__(self, node: Node, predictor: Predictor, path: str) -> None:
        """Load the file, if there is one; raise ParameterError if the path can never be one."""
        self.warning: str | None = None  # set while nothing can be saved
        self._path = Path(path).expanduser()
        self._predictor, self._logger = predictor, node.get_logger()
        self._writer: threading.Thread | None = None
        self._protected = False
        if os.path.exists(self._path):
            if not self._path.is_file():
                raise ParameterError(f'learned_file {path} is not a file')
            self._load()
        remove_drafts(self._path)
        self._saved = predictor.export_learned()
        self._period, self._due = MIN_PERIOD_S, time.monotonic() + MIN_PERIOD_S
        steady_timer(node, 1.0, self._save_if_due)

    def close(self) -> None:
        """Save, and wait for it."""
        if self._writer:
            self._writer.join()
        self._write(self._predictor.export_learned())
        if self.warning:
            self._logger.warning(self.warning)

    def _load(self) -> None:
        try:
            load_learned(self._path, self._predictor)
        except NotLearned:
            raise
        except ParameterError as error:
            names = (f'{self._path.name}.unreadable{n or ""}' for n in itertools.count())
            aside = next(p for p in map(self._path.with_name, names) if not os.path.lexists(p))
            try:
                self._path.rename(aside)
            except OSError as refusal:
                self._protected = True
                self.warning = describe('not set aside', error=error, reason=refusal.strerror)
            else:
                self._logger.warning(describe('set aside', error=error, name=aside.name))
        else:
            self._logger.info(f'Loaded what was learned from {self._path}')

    def _save_if_due(self) -> None:
        if time.monotonic() >= self._due and not (self._writer and self._writer.is_alive()):
            self._period = min(2.0 * self._period, MAX_PERIOD_S)
            self._due = time.monotonic() + self._period
            self._writer = threading.Thread(
                target=self._write, args=[self._predictor.export_learned()]
            )
            self._writer.start()

    def _write(self, learned: dict[str, Any]) -> None:
        if self._protected or (learned == self._saved and os.path.exists(self._path)):
            return
        try:
            with contextlib.suppress(OSError):  # If it matters, writing will say so.
                self._path.parent.mkdir(parents=True, exist_ok=True)
            with written_whole(self._path) as file:
                json.dump(learned, file)  # In pieces, between which the executor gets its turn.
            self._saved, self.warning = learned, None
        except UserError as error:
            self.warning = describe('not saved', error=error)
