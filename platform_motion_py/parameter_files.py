"""Reads ROS parameter files, for the node and the offline commands alike."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from .core import Limits, ParameterError, Settings
from .core.config.limits import LIMIT_SPECS
from .core.config.nav2 import Found, find_limits
from .core.config.parameters import suggestion
from .core.config.settings import SETTING_SPECS
from .core.diagnostics.catalogue import describe

MAX_BYTES = 1_000_000
MAX_ENTRIES = 100_000  # YAML aliases can make a small file stand for a huge tree
MAX_DEPTH = 50
MAX_SECTIONS = 400

Sections = dict[str, dict[str, Any]]  # by node name or pattern, in the order of the file


def read_nav2_limits(path: str, namespace: str = '') -> dict[str, Found]:
    """Return the limits in a Nav2 file, or none for an empty path; raise ParameterError."""
    if not path:
        return {}
    try:
        sections = _read_sections(Path(path).expanduser())
        names = [name for name in map(_node_name, sections) if '*' not in name]
        namespace = _namespace_in(sections, namespace)
        nodes = {
            name: _merged(sections, namespace, name)
            for name in [*names, 'velocity_smoother', 'controller_server']
        }
        named = [key for key in sections if _applies(key, namespace, _node_name(key))]
        return find_limits(nodes, set(map(_node_name, named)))
    except ParameterError as error:
        raise ParameterError(f'nav2_params_file {path}: {error}') from None


def nav2_stop_warning(path: str, namespace: str = '') -> str | None:
    """Say why Nav2, on a file that `read_nav2_limits` accepts, would not stop if the node died.

    Its collision monitor stops the robot when an enabled source has no data that it can transform,
    unless that source's `source_timeout` is 0. The monitor's own is each source's default.
    """
    if not path:
        return None
    sections = _read_sections(Path(path).expanduser())
    monitor = _merged(sections, _namespace_in(sections, namespace), 'collision_monitor')
    default, names = monitor.get('source_timeout'), monitor.get('observation_sources')
    names = map(str, names) if isinstance(names, list) else ()
    sources = [name for name in names if monitor.get(f'{name}.enabled', True)]
    # With a frame beside the base, only the heartbeat's source notices.
    heartbeats = [n for n in sources if 'predicted/heartbeat' in str(monitor.get(f'{n}.topic'))]
    timeouts = [monitor.get(f'{name}.source_timeout', default) for name in heartbeats or sources]
    if any(timeout != 0 for timeout in timeouts):
        return None
    return describe('no source timeout' if timeouts or default == 0 else 'no collision monitor')


def read_parameters(path: Path | None) -> tuple[Settings, Limits]:
    """Return what the node would take from this file, in any namespace; raise ParameterError."""
    if path is None:
        return Settings(), Limits()
    try:
        ours = {
            key: parameters
            for key, parameters in _read_sections(path).items()
            if _applies(_node_name(key), '', 'platform_motion')
        }
        if not ours:
            raise ParameterError("it has no ros__parameters for 'platform_motion' or '/**'")
        namespace = _namespace_in(ours, '')
        given = _merged(ours, namespace, 'platform_motion')
        # A wildcard section may hold other nodes' parameters, so only a near miss is an error.
        for advice in misspellings(given):
            raise ParameterError(advice)
        settings = Settings(**{name: given[name] for name in given.keys() & SETTING_SPECS})
        found = read_nav2_limits(settings.nav2_params_file, namespace)
        limits = {name: limit.value for name, limit in found.items()}
        limits.update({name: given[name] for name in given.keys() & LIMIT_SPECS})
        return settings, Limits().updated(limits)
    except ParameterError as error:
        raise ParameterError(f'{path}: {error}') from None


def foreign_file(path: str) -> str | None:
    """Say so if a parameter file is well formed, and has nothing for our node."""
    try:
        names = map(_node_name, _read_sections(Path(path)))
    except ParameterError:
        return None  # rcl has the last word on that.
    if any(_applies(name, '', 'platform_motion') for name in names):
        return None
    return (
        f"{path} has no ros__parameters for 'platform_motion' or '/**'; "
        'give a Nav2 file as nav2_params_file'
    )


def misspellings(names: Iterable[str]) -> list[str]:
    """Say what was probably meant by each name that is almost one of our parameters."""
    known = [*SETTING_SPECS, *LIMIT_SPECS]
    advice = (suggestion(name, known, 0.9) for name in names if name not in known)
    return [text for text in advice if text]


def _node_name(key: str) -> str:
    return key.rpartition('/')[2]


def _applies(key: str, namespace: str, name: str) -> bool:
    """Tell whether a section is for a node. Nav2 moves a bare name into the robot's namespace."""
    parts = [{'**': '(/[^/]+)*', '*': '/[^/]+'}.get(p, f'/{re.escape(p)}') for p in key.split('/')]
    pattern = ''.join(part for part, _ in itertools.groupby(parts))
    return any(re.fullmatch(pattern, full) for full in (f'{namespace}/{name}', f'/{name}'))


def _namespace_in(sections: Sections, own: str) -> str:
    """Return the namespace whose sections count: the node's own, or else the only one there."""
    own = own.rstrip('/')
    spaces = {f'/{key}'.rpartition('/')[0] for key in sections if '*' not in key}
    # Nav2 keeps each costmap's node in a namespace of that name.
    spaces = {re.sub(r'/\w+_costmap$', '', space) for space in spaces}
    if own in spaces or '' in spaces or not spaces:
        return own
    if len(spaces) > 1:
        raise ParameterError(
            f'it has sections for {", ".join(sorted(spaces)[:5])}, and none for {own or "/"}: '
            "give a file of this robot's alone, or its namespace"
        )
    return spaces.pop()


def _merged(sections: Sections, namespace: str, name: str) -> dict[str, Any]:
    """Return a node's parameters as rcl merges them: of the sections that match, the last wins."""
    matching = (values for key, values in sections.items() if _applies(key, namespace, name))
    return {key: value for values in matching for key, value in values.items()}


def _read_sections(path: Path) -> Sections:
    """Return each section's parameters by their dotted names."""
    try:
        with path.open('rb') as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ParameterError(f'it is larger than the {MAX_BYTES:,} bytes allowed')
        loader = yaml.SafeLoader(data)
        root = loader.get_single_node()
        if next(itertools.islice(_expanded(root, 0), MAX_ENTRIES, None), None):
            raise ParameterError(f'it has more than the {MAX_ENTRIES:,} entries allowed')
        tree = root and loader.construct_document(root)
    except OSError as error:
        raise ParameterError(error.strerror) from None
    except ParameterError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets the last three through, for a value that does not fit its tag.
        cause = str(error)
        if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
            cause = f'line {mark.line + 1}, column {mark.column + 1}: {error.problem}'
        raise ParameterError(f'it is not valid YAML: {" ".join(cause.split())[:160]}') from None
    sections: Sections = {}
    for keys, value in _leaves(tree, ()):
        if 'ros__parameters' in keys:
            split = keys.index('ros__parameters')
            key = '/'.join(part.strip('/') for part in keys[:split])
            sections.setdefault(key, {})['.'.join(keys[split + 1 :])] = value
    if len(sections) > MAX_SECTIONS:
        raise ParameterError(f'it has more than the {MAX_SECTIONS} sections allowed')
    return sections


def _expanded(node: yaml.Node | None, depth: int) -> Iterator[yaml.Node | None]:
    """Yield every node, once for each alias that leads to it."""
    if depth > MAX_DEPTH:
        raise ParameterError(f'it is not valid YAML for ROS: it nests over {MAX_DEPTH} deep')
    yield node
    if isinstance(node, yaml.CollectionNode):
        for item in node.value:
            for child in item if isinstance(item, tuple) else (item,):
                yield from _expanded(child, depth + 1)


def _leaves(tree: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(tree, dict) and tree:
        for key, branch in tree.items():
            yield from _leaves(branch, (*keys, str(key)))
    else:
        yield keys, tree
