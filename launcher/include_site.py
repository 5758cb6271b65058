"""Puts the built site into the wheel. It builds the site, unless ICESONDE_SITE names one."""

import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeSite(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if given := os.environ.get("ICESONDE_SITE"):
            site = Path(given).resolve()
        else:
            checkout = Path(self.root).parent
            subprocess.run([checkout / "x", "build"], check=True)
            site = checkout / "dist"

        if not (site / "boot.js").is_file():
            raise FileNotFoundError(f"{site} holds no built site. Run ./x build, or unset ICESONDE_SITE.")
        build_data["force_include"][str(site)] = "icesonde/built_site"
