"""Writes a calibration as a commented ROS parameter file."""

import dataclasses
import json
from typing import Any

import numpy as np

from ..analysis.replay import Setup
from .calibrate import LATENCIES_S, Calibration


def text(calibration: Calibration, source: str, given: Setup) -> str:
    """Return the YAML. The parameters that were `given` are carried over, unless replaced."""
    kept = {
        field.name: value
        for table in (given.settings, given.limits)
        for field in dataclasses.fields(table)
        if field.init
        and (value := getattr(table, field.name)) != getattr(type(table)(), field.name)
    }
    model = given.settings.model
    lines = [heading(source), '# Each +- is one standard error.', '#']
    for latency, before, after in zip(
        LATENCIES_S, calibration.before * 1e3, calibration.after * 1e3, strict=True
    ):
        lines.append(
            f'# {model} RMS error at {latency:g} s: position {before[0]:.2f} mm before, '
            f'{after[0]:.2f} after; yaw {before[1]:.2f} mrad before, {after[1]:.2f} after'
        )
    lines += ['/**:', '  ros__parameters:']
    for entry in calibration.entries:
        value = kept.pop(entry.name, None)
        value = value if entry.value is None else entry.value
        setting = f'# {entry.name}:' if value is None else f'{entry.name}: {yaml_value(value)}'
        lines.append(f'    {setting:26}  # {entry.comment}')
    kept['model'] = model  # ROS refuses a file with no parameters, so there is always this one.
    lines += [f'    {name}: {yaml_value(value)}' for name, value in kept.items()]
    return '\n'.join(lines) + '\n'


def heading(source: str) -> str:
    """Return the comment that names the recording, quoted so that it stays one line."""
    return f'# Calibrated from the recording {json.dumps(source)}.'


def yaml_value(value: Any) -> str:
    """Return a parameter's value, in a form that ROS reads as the same type."""
    if isinstance(value, float):
        return np.format_float_positional(value, trim='0')  # YAML 1.1 reads 1e-05 as text.
    if isinstance(value, tuple):
        return f'[{", ".join(map(yaml_value, value))}]'
    return json.dumps(value)
