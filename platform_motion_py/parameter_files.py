"""Reads ROS parameter files, for the node and the offline commands alike."""

import difflib
import fnmatch
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from .core import Limits, ParameterError, Settings
from .core.limits import LIMIT_SPECS
from .core.nav2 import Found, find_limits
from .core.settings import SETTING_SPECS

MAX_BYTES = 1_000_000
MAX_ENTRIES = 100_000  # YAML aliases can make a small file stand for a huge tree


def read_nav2_limits(path: str) -> dict[str, Found]:
    """Return the limits in a Nav2 file, or none for an empty path; raise ParameterError."""
    if not path:
        return {}
    try:
        return find_limits(_read_nodes(Path(path).expanduser()))
    except ParameterError as error:
        raise ParameterError(f'nav2_params_file {path}: {error}') from None


def read_parameters(path: Path | None) -> tuple[Settings, Limits]:
    """Return what the node would take from this file, in any namespace; raise ParameterError."""
    if path is None:
        return Settings(), Limits()
    try:
        ours = [
            parameters
            for node, parameters in _read_nodes(path).items()
            if fnmatch.fnmatchcase('platform_motion', node.rpartition('/')[2])
        ]
        if not ours:
            raise ParameterError("it has no ros__parameters for 'platform_motion' or '/**'")
        given = {name: value for parameters in ours for name, value in parameters.items()}
        known = [*SETTING_SPECS, *LIMIT_SPECS]
        # A wildcard section may hold other nodes' parameters, so only a near miss is an error.
        for name in given.keys() - known:
            for meant in difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.9):
                raise ParameterError(f'{name} is not a parameter; did you mean {meant}?')
        settings = Settings(**{name: given[name] for name in given.keys() & SETTING_SPECS})
        limits = {name: f.value for name, f in read_nav2_limits(settings.nav2_params_file).items()}
        limits.update({name: given[name] for name in given.keys() & LIMIT_SPECS})
        return settings, Limits().updated(limits)
    except ParameterError as error:
        raise ParameterError(f'{path}: {error}') from None


def _read_nodes(path: Path) -> dict[str, dict[str, Any]]:
    """Return each node's parameters by their dotted names."""
    try:
        with path.open('rb') as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ParameterError(f'it is larger than the {MAX_BYTES:,} bytes allowed')
        nodes: dict[str, dict[str, Any]] = {}
        for count, (keys, value) in enumerate(_leaves(yaml.safe_load(data), ())):
            if count > MAX_ENTRIES:
                raise ParameterError(f'it has more than the {MAX_ENTRIES:,} entries allowed')
            if 'ros__parameters' in keys:
                split = keys.index('ros__parameters')
                nodes.setdefault('/'.join(keys[:split]), {})['.'.join(keys[split + 1 :])] = value
    except OSError as error:
        raise ParameterError(error.strerror) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise ParameterError(f'it is not valid YAML: {" ".join(str(error).split())}') from None
    return nodes


def _leaves(tree: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(tree, dict) and tree:
        for key, branch in tree.items():
            yield from _leaves(branch, (*keys, str(key)))
    else:
        yield keys, tree
