"""Tests of the built VST3 in third-party hosts. Run with `python -m pytest`."""
