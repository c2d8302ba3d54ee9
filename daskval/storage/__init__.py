"""Saved results, and other files in a folder that the user shares with daskval."""

from ..outputs import owned_output
from .saving import MANIFEST, check_writable, load, save

__all__ = ["MANIFEST", "check_writable", "load", "owned_output", "save"]
