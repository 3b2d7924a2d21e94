"""Puts the program that CALLGATE_PROGRAM names into the wheel, and tags that with CALLGATE_WHEEL_PLATFORM.

With no program, the wheel is the library alone, for any platform.
"""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

PROGRAM = os.environ.get("CALLGATE_PROGRAM")


class Command(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["scripts"] = {} if PROGRAM else {"callgate": "callgate._no_program:main"}


class Program(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not PROGRAM:
            return
        # The installer puts it on the PATH as it is, so the command never starts Python.
        build_data["shared_scripts"] = {PROGRAM: "callgate"}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{os.environ['CALLGATE_WHEEL_PLATFORM']}"
