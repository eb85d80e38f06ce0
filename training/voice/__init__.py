"""The voice network and its trainer: `python -m training.voice`."""
