"""Shows a VST3's editor in DawDreamer, a JUCE host, until the window is closed.

usage: python dawdreamer_host.py BUNDLE.vst3
"""

import sys

import dawdreamer

if __name__ == "__main__":
    engine = dawdreamer.RenderEngine(48_000, 512)
    engine.make_plugin_processor("plugin", sys.argv[1]).open_editor()
