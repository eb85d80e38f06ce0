"""Loads the built VST3 in pedalboard, a JUCE host."""

import sys
from typing import Any

import pedalboard

from .build_paths import VST3_PATH

PEDALBOARD_NAMES = {"bias": "noise_bias"}


def load_plugin() -> Any:
    """Returns a new instance, typed `Any` because pedalboard adds an attribute per parameter."""
    # On Windows, pedalboard takes the path of the library, not of its bundle.
    path = next(VST3_PATH.glob("Contents/*/Quell.vst3")) if sys.platform == "win32" else VST3_PATH
    return pedalboard.load_plugin(str(path))


def set_parameters(plugin: Any, settings: dict[str, str]) -> None:
    """Sets each parameter, keyed by id, through the plugin's text-to-value conversion."""
    for name, text in settings.items():
        parameter = plugin.parameters[PEDALBOARD_NAMES.get(name, name.replace("-", "_"))]
        parameter.raw_value = parameter.get_raw_value_for_text(text)
