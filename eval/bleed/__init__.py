"""Scores the bleed canceller against other open echo cancellers."""
