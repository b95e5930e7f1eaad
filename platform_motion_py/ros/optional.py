"""Interface types that some installations lack, and that the node can do without."""

import importlib
from typing import Any


def message_type(name: str) -> Any:
    """Return the type named as in 'nav_2d_msgs/msg/Twist2D', or None if it is not installed."""
    package, folder, kind = name.split('/')
    try:
        return getattr(importlib.import_module(f'{package}.{folder}'), kind, None)
    except ImportError:
        return None
