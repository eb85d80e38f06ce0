"""Paths of the build under test: the unpacked archive in QUELL_UNPACKED, or this checkout's."""

import os
from pathlib import Path

from .. import audio

UNPACKED_DIRECTORY = os.environ.get("QUELL_UNPACKED")
VST3_PATH = Path(UNPACKED_DIRECTORY or audio.BUNDLE_DIRECTORY, "Quell.vst3").resolve()
COMMAND_PATH = (
    Path(UNPACKED_DIRECTORY, "quell").resolve() if UNPACKED_DIRECTORY else audio.COMMAND_PATH
)
