"""Tests of the benchmark's row selection and target evaluation. Nothing is timed."""

import re

import pytest

from .speed.__main__ import format_target_row, list_build_commands, select_rows
from .speed.runner import Measurement


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("^SpeexDSP$", []),
        ("^Command", ["build --release -p quell-cli"]),
        ("^Engine, stereo$", ["build --release -p quell-bench"]),
        ("^LADSPA$", ["build --release -p quell-bench", "xtask bundle"]),
    ],
)
def test_only_the_binaries_of_the_selected_rows_are_built(
    pattern: str, expected: list[str]
) -> None:
    *_, cases = select_rows(re.compile(pattern))
    assert list_build_commands(cases) == expected


@pytest.mark.parametrize(
    ("pattern", "measurements", "expected"),
    [
        ("^Defaults", [Measurement(3), Measurement(1)], ["3.00×", "at least 2.6", "yes"]),
        ("^Defaults", [Measurement(2), Measurement(1)], ["2.00×", "at least 2.6", "**no**"]),
        ("^Linked", [Measurement(1), Measurement(2)], ["2.00×", "at most 1.6", "**no**"]),
        ("file size", [Measurement(flac_size_ratio=1.01)], ["1.00 %", "at most 2", "yes"]),
        (
            "64 samples",
            [Measurement(slowest_call_seconds=ms / 1000) for ms in (0.1, 1, 0.2, 0.3)],
            ["75.00 % of the buffer", "at most 30", "**no**"],
        ),
    ],
)
def test_target_row_reports_the_value_and_whether_the_bound_holds(
    pattern: str, measurements: list[Measurement], expected: list[str]
) -> None:
    (target,), _, _ = select_rows(re.compile(pattern))
    results = dict(zip(target.cases, measurements, strict=True))
    assert format_target_row(target, results)[1:] == expected
