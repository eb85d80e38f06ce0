"""Controls Debian's Ardour 7 headless, with the built VST3 inserted on stereo tracks."""

import os
import re
import shutil
import signal
import subprocess
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import soundfile

from ..audio import SAMPLE_RATE, Audio
from . import pedalboard_host
from .build_paths import VST3_PATH
from .signals import read_channels

LIBRARY_DIRECTORY = Path("/usr/lib/ardour7")
LUA_LIBRARY_PATH = Path(__file__).with_name("ardour.lua")
TICKS_PER_SECOND = 282_240_000
TIMEOUT_SECONDS = 120
# Ardour 7.3's exporter can corrupt its heap with no plugin in the session, and glibc aborts it.
HEAP_CORRUPTION = re.compile(r"^(corrupted |double free|free\(\): |malloc\w*\(\): )", re.MULTILINE)
# Disables Ardour's announcement and update requests, and autostarts its dummy audio backend.
CONFIG = """<Ardour><Config>
<Option name="pingback-url" value=""/><Option name="updates-url" value=""/>
<Option name="hide-dummy-backend" value="0"/><Option name="try-autostart-engine" value="1"/>
<Option name="discover-plugins-on-start" value="0"/>
</Config><Extra><AudioMIDISetup><EngineStates>
<State backend="None (Dummy)" driver="Normal Speed" device="Silence" input-device=""
 output-device=""
 sample-rate="48000" buffer-size="1024" n-periods="0" input-latency="0" output-latency="0"
 input-channels="2" output-channels="2" lm-input="" lm-output="" active="1" use-buffered-io="0"
 midi-option="No MIDI I/O" lru="1"><MIDIDevices/></State>
</EngineStates></AudioMIDISetup></Extra></Ardour>"""
# Ardour sets a choice parameter by the index of the option.
CHOICE_INDICES = {"stsa": 0, "wiener": 4, "profile": 1, "off": 0, "on": 1}


def to_plain_value(value: str) -> float:
    return CHOICE_INDICES[value] if value in CHOICE_INDICES else float(value)


def format_lua_settings(settings: dict[str, str]) -> str:
    """Returns Lua statements that set the parameters in `settings`."""
    return "".join(
        f'set_parameter("{name.title()}", {to_plain_value(value)})\n'
        for name, value in settings.items()
    )


def is_known_exporter_crash(error: subprocess.CalledProcessError) -> bool:
    """A panic in the plugin aborts too, but prints another message."""
    return error.returncode == -signal.SIGABRT and bool(HEAP_CORRUPTION.search(error.stderr))


class Ardour:
    """A saved session in the private home directory `home`, with `audio` on each track.

    With a `track_count` of 2, channel n of the export is the left channel of track n. `sidechain`
    plays on an additional track, which feeds only the sidechain input of track 1.
    """

    def __init__(
        self, home: Path, audio: Audio, track_count: int = 1, sidechain: Audio | None = None
    ) -> None:
        self.home, self.session = home, home / "session"
        (home / ".config/ardour7").mkdir(parents=True)
        (home / ".config/ardour7/config").write_text(CONFIG)
        bundle = shutil.copytree(VST3_PATH, home / ".vst3/Quell.vst3")
        # Ardour uses a cached scan only if it is at least 1 s newer than the plugin.
        for path in bundle.rglob("*"):
            os.utime(path, (0, 0))
        self.run_command(LIBRARY_DIRECTORY / "ardour-vst3-scanner", "-f", bundle)
        self.run_lua(
            f"create_test_session({track_count})"
            + ("" if sidechain is None else " add_sidechain_track()")
        )
        self.add_regions(audio, sidechain)

    def run_command(self, *command: str | Path) -> str:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": self.home,
            "LD_LIBRARY_PATH": LIBRARY_DIRECTORY,
        }
        result = subprocess.run(
            command,
            env={name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        if result.returncode:
            error = subprocess.CalledProcessError(
                result.returncode, command, result.stdout, result.stderr
            )
            error.add_note(result.stdout + result.stderr)
            raise error
        return result.stdout

    def run_lua(self, script: str) -> str:
        path = self.home / "script.lua"
        path.write_text(f"{LUA_LIBRARY_PATH.read_text()}\n{script}\nsave_and_close()\n")
        return self.run_command("ardour7-lua", path)

    def edit_session(self, script: str) -> str:
        """Runs `script` on the session in a new Ardour process, saves, and returns its stdout."""
        return self.run_lua(f"open_test_session()\n{script}")

    def create_preset(self, settings: dict[str, str]) -> str:
        """Writes a VST3 preset and returns the Lua that loads it.

        Ardour exposes only automatable parameters, so the others must be set through a preset.
        """
        plugin = pedalboard_host.load_plugin()
        pedalboard_host.set_parameters(plugin, settings)
        # Parameter changes are delivered with the next process call.
        plugin.process(np.zeros((2, 512), np.float32), SAMPLE_RATE, reset=False)
        directory = self.home / ".vst3/presets" / plugin.manufacturer_name / plugin.name
        directory.mkdir(parents=True, exist_ok=True)
        name = f"preset-{len(list(directory.iterdir()))}"
        (directory / f"{name}.vstpreset").write_bytes(plugin.preset_data)
        return f'load_preset("{name}")\n'

    def export_audio(self) -> Audio:
        output = self.home / "export.wav"
        command: list[str | Path] = [
            "ardour7-export",
            "-b",
            "float",
            "-o",
            output,
            self.session,
            self.session.name,
        ]
        output.unlink(missing_ok=True)
        try:
            self.run_command(*command)
        except subprocess.CalledProcessError as error:
            if not is_known_exporter_crash(error):
                raise
            warnings.warn(
                f"retrying ardour7-export after heap corruption: {error.stderr}", stacklevel=2
            )
            output.unlink(missing_ok=True)
            self.run_command(*command)
        return read_channels(output)

    def prepare_gui(self) -> list[str]:
        """Returns a command that opens the session in Ardour's GUI, with Quell's editor visible."""
        # Skips the first-run wizard and the warning about the locked memory limit.
        (self.home / ".config/ardour7/.a7").touch()
        (self.home / ".config/ardour7/instant.xml").write_text(
            "<instant><no-memory-warning/></instant>"
        )
        path = self.session / "session.ardour"
        tree = ElementTree.parse(path)
        element_ids = [
            element.attrib["id"]
            for suffix in ("/..", "")
            for element in tree.findall(f"Routes/Route/Processor[@type='vst3']{suffix}")
        ]
        ui = ElementTree.SubElement(ElementTree.SubElement(tree.getroot(), "Extra"), "UI")
        window = {"name": "-".join(["P", *element_ids]), "visible": "1", "custom-ui": "1"}
        ElementTree.SubElement(ui, "Window", window)
        tree.write(path, encoding="UTF-8", xml_declaration=True)
        return ["ardour", "--no-announcements", "--no-splash", str(path)]

    def add_regions(self, audio: Audio, sidechain: Audio | None) -> None:
        """Edits the session XML, because importing audio requires Ardour's editor window."""
        path = self.session / "session.ardour"
        tree = ElementTree.parse(path)
        element_ids = iter(map(str, range(1_000_000, 1_000_100)))

        def add_element(parent: ElementTree.Element, tag: str, attributes: dict[str, str]) -> str:
            element = ElementTree.SubElement(parent, tag, attributes, id=next(element_ids))
            return element.attrib["id"]

        [sources], [locations] = tree.findall("Sources"), tree.findall("Locations")
        length = f"a{audio.shape[1] * TICKS_PER_SECOND // SAMPLE_RATE}"
        for playlist in tree.findall("Playlists/Playlist"):
            name = playlist.attrib["name"]
            channels = audio if sidechain is None or name.startswith("track") else sidechain
            region = {"name": name, "type": "audio", "start": "a0", "length": f"{length}@a0"}
            region |= {"channels": "2", "fade-in-active": "0", "fade-out-active": "0"}
            for channel, samples in enumerate(channels):
                audio_path = self.session / f"interchange/session/audiofiles/{name}-{channel}.wav"
                soundfile.write(audio_path, samples, SAMPLE_RATE, "FLOAT")
                source = add_element(
                    sources, "Source", {"name": audio_path.name, "type": "audio", "channel": "0"}
                )
                region |= {f"source-{channel}": source, f"master-source-{channel}": source}
            add_element(playlist, "Region", region)
        session_range = {"name": "session", "start": "a0", "end": length, "flags": "IsSessionRange"}
        add_element(locations, "Location", session_range)
        tree.write(path, encoding="UTF-8", xml_declaration=True)
