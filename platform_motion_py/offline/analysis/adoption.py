"""Sets the node up for a recording as a user would, and drives the recording through it."""

import dataclasses
from typing import Any, NamedTuple

from . import discovery
from .as_recorded import Drive, drive
from .replay import Setup


class Trial(NamedTuple):
    """The node on this robot."""

    setup: Setup  # with all the inputs and settings that it ran with
    changes: dict[str, Any]  # those of the settings that the recording called for
    first: Drive  # before the changes that only a drive could show
    final: Drive


def trial(given: Setup, assumed: float) -> Trial:
    """Drive the recording as it happened; or, if it does not say how, `assumed` seconds late."""
    setup = discovery.completed(given)
    changes = discovery.for_timing(setup, assumed)

    def driven() -> tuple[Setup, Drive]:
        changed = dataclasses.replace(setup, settings=setup.settings.updated(changes))
        return changed, drive(changed.as_recorded(assumed), changed.settings.rate)

    changed, first = driven()
    final = first
    if found := discovery.for_findings(first.status, changed.settings):
        changes |= found
        changed, final = driven()
    return Trial(changed, changes, first, final)
