"""A private PipeWire daemon with a session manager, no hardware and no D-Bus."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from ..audio import BUNDLE_DIRECTORY
from ..polling import wait_until

TIMEOUT_SECONDS = 60
NULL_SOURCE = "null_microphone"
# The largest quantum prevents xruns under high system load.
DAEMON_CONFIG = f"""
context.properties = {{ support.dbus = false, default.clock.min-quantum = 2048 }}
context.objects = [{{
    factory = adapter
    args = {{
        factory.name = support.null-audio-sink
        node.name = {NULL_SOURCE}
        media.class = Audio/Source/Virtual
        audio.position = [ MONO ]
    }}
}}]
"""
# Paths below ~/.config. The Lua files replace WirePlumber's, to disable its device monitors.
CONFIG_FILES = {
    "pipewire/pipewire.conf.d/test.conf": DAEMON_CONFIG,
    "wireplumber/main.lua.d/90-enable-all.lua": 'load_module("metadata") device_defaults.enable()',
    "wireplumber/bluetooth.lua.d/90-enable-all.lua": "",
}


class PipeWire(ExitStack):
    """Exiting the context kills every process that was started in it."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.directory = directory
        self.config_directory = directory / ".config/pipewire"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(directory),
            "XDG_RUNTIME_DIR": str(directory),
            "LADSPA_PATH": str(BUNDLE_DIRECTORY),
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
        }

    def start_daemon(self) -> None:
        for name, contents in CONFIG_FILES.items():
            path = self.directory / ".config" / name
            path.parent.mkdir(parents=True)
            path.write_text(contents)
        self.start_process("pipewire")
        wait_until((self.directory / "pipewire-0").exists, "no PipeWire socket", TIMEOUT_SECONDS)
        self.start_process("wireplumber")
        self.wait_for_port(f"{NULL_SOURCE}:capture_MONO")

    def start_process(self, *command: str | Path) -> subprocess.Popen[bytes]:
        process = self.enter_context(subprocess.Popen(command, env=self.environment))
        self.callback(process.kill)
        return process

    def run_tool(self, *command: str) -> str:
        return subprocess.check_output(
            command, env=self.environment, text=True, timeout=TIMEOUT_SECONDS
        )

    def wait_for_port(self, name: str) -> None:
        wait_until(
            lambda: name in self.run_tool("pw-link", "--input", "--output"),
            f"no port {name}",
            TIMEOUT_SECONDS,
        )

    def list_source_descriptions(self) -> list[str]:
        objects = json.loads(self.run_tool("pw-dump"))
        properties = [(item.get("info") or {}).get("props", {}) for item in objects]
        return [p["node.description"] for p in properties if p.get("media.class") == "Audio/Source"]
