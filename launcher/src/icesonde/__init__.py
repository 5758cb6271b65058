"""Serves Icesonde on this computer, and forwards its requests to a store or a catalog under your own login.

The command starts in `cli`, and a notebook in `show`. Both make a `launch.Launch`, whose requests `app` routes.
"""

from icesonde.errors import LauncherError
from icesonde.notebook import Frame, show

__all__ = ["Frame", "LauncherError", "show"]
