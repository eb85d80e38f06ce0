"""Tests of the LADSPA plugin in FFmpeg and PipeWire."""
