"""The adaptive model. docs/adaptive.md explains the method."""

from .model import AdaptiveModel

__all__ = ['AdaptiveModel']
