"""Binds a table of parameters, Limits or Settings, to a node."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..core import Limits, ParameterError, Settings
from ..core.config.parameters import Spec, specs
from .timers import OneShot

_Table = TypeVar('_Table', Limits, Settings)


class BoundParameters(Generic[_Table]):
    """Keeps `value` equal to the node's parameters, and refuses any invalid change.

    The parameters are dynamically typed, since rclpy would otherwise refuse `1` for a double.
    The table checks the types instead.
    """

    def __init__(
        self,
        node: Node,
        defaults: _Table,
        on_change: Callable[[_Table, set[str]], None],
        prefix: str = '',
    ) -> None:
        """Declare the parameters; raise ParameterError, with none declared, if one is invalid.

        `on_change` gets the new table, and the names that were set, after each accepted request.
        """
        self._node = node
        self._prefix = prefix
        self._on_change: Callable[[_Table, set[str]], None] = on_change
        self._specs = specs(defaults)
        self._names = {prefix + name: name for name in self._specs}
        self._requested: dict[str, Any] = {}
        self.value: _Table = self._validated(defaults, self._overrides())
        for name, spec in self._specs.items():
            value = getattr(self.value, name)
            stored = (list(value) or None) if isinstance(value, tuple) else value
            node.declare_parameter(prefix + name, stored, _describe(spec), ignore_override=True)

        node.add_on_set_parameters_callback(self._check)
        # Another callback may yet refuse what ours accepts, so applying waits for the outcome.
        self._later = None
        if getattr(node, 'add_post_set_parameters_callback', None):
            node.add_post_set_parameters_callback(lambda _: self.refresh())
        else:
            self._later = OneShot(node, self.refresh)  # Humble has no such callback.

    def set(self, values: Mapping[str, Any]) -> None:
        """Set parameters as one request; raise ParameterError if that is refused."""
        request = [Parameter(self._prefix + name, value=value) for name, value in values.items()]
        result = self._node.set_parameters_atomically(request)
        if not result.successful:
            raise ParameterError(result.reason)
        self.refresh()

    def refresh(self) -> None:
        """Apply the requests that the node has accepted since the last call."""
        requested, self._requested = self._requested, {}
        stored = {name: self._node.get_parameter(self._prefix + name).value for name in requested}
        if accepted := {name for name in requested if stored[name] == requested[name]}:
            self.value = self.value.updated(stored)
            self._on_change(self.value, accepted)
            self._retype({name: stored[name] for name in accepted})

    def _retype(self, stored: Mapping[str, Any]) -> None:
        """Set again, as a double, each double that was given as an integer or as text.

        A pre-set callback cannot do that: rclpy joins the requests that all of them return.
        """
        request = [
            Parameter(self._prefix + name, value=getattr(self.value, name))
            for name, value in stored.items()
            if isinstance(self._specs[name].default, float) and not isinstance(value, float)
        ]
        if request:
            self._node.set_parameters_atomically(request)

    def _overrides(self) -> dict[str, Any]:
        """Return the values given at start-up, which rclpy shows only by declaring them."""
        given = {}
        for full_name, name in self._names.items():
            descriptor = ParameterDescriptor(dynamic_typing=True)
            value = self._node.declare_parameter(full_name, None, descriptor).value
            self._node.undeclare_parameter(full_name)
            if value is not None:
                given[name] = value
        return given

    def _validated(self, table: _Table, changes: Mapping[str, Any]) -> _Table:
        try:
            return table.updated(changes)
        except ParameterError as error:
            raise ParameterError(f'{self._prefix}{error}') from None

    def _check(self, request: list[Parameter]) -> SetParametersResult:
        self.refresh()
        ours = {i: self._names[p.name] for i, p in enumerate(request) if p.name in self._names}
        for index in ours:
            # rclpy has just noted the type that was offered as the parameter's own.
            full_name = request[index].name
            stored_type = self._node.get_parameter(full_name).type_
            self._node.describe_parameter(full_name).type = stored_type.value
        try:
            self._validated(self.value, {n: request[i].value for i, n in ours.items()})
        except ParameterError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._requested |= {name: request[index].value for index, name in ours.items()}
        if ours and self._later:
            self._later.start(0.001)
        return SetParametersResult(successful=True)


def undeclare_overrides(node: Node) -> list[str]:
    """Undo the automatic declaration of what a node was given, and return those names."""
    names = [
        name
        for name in node.get_parameters_by_prefix('')
        if name not in ('use_sim_time', 'start_type_description_service')
        and not node.describe_parameter(name).read_only
    ]
    for name in names:
        node.undeclare_parameter(name)
    return names


def _describe(spec: Spec) -> ParameterDescriptor:
    return ParameterDescriptor(
        description=spec.description,
        additional_constraints=spec.constraint,
        read_only=not spec.live,
        dynamic_typing=True,
    )
