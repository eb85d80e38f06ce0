"""Trains Quell's noise, voice and click networks. See docs/model.md."""
