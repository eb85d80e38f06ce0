"""The performance targets: each is a bound on a value computed from one or more cases."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

from . import cases
from .cases import ENGINE, MODES, WEBRTC
from .runner import Case, Measurement


@dataclass(frozen=True)
class Target:
    title: str
    cases: list[Case]
    compute_value: Callable[[list[Measurement]], float]
    """Takes the measurement of each of `cases`, in order."""
    unit: str
    minimum: float = -inf
    maximum: float = inf


def restrict_to_avx2(target: Target) -> Target:
    """Measures the target's engine cases without AVX-512, which most users' processors lack."""
    avx2_cases = [
        replace(case, subject="avx2") if case.subject == "engine" else case for case in target.cases
    ]
    return replace(target, title=f"{target.title}, AVX2 alone", cases=avx2_cases)


def compute_cost_ratio(measurements: list[Measurement]) -> float:
    """Returns the highest CPU cost after the first measurement, relative to the first."""
    baseline, *others = measurements
    return max(other.cost for other in others) / baseline.cost


def make_speed_target(
    title: str, subjects: list[Case], minimum: float, baseline: Case = WEBRTC
) -> Target:
    """A lower bound on the speed of the slowest of `subjects`, relative to `baseline`."""
    return Target(
        title, [baseline, *subjects], lambda runs: 1 / compute_cost_ratio(runs), "×", minimum
    )


def make_cost_target(
    title: str, subjects: list[Case], maximum: float, baseline: Case = ENGINE
) -> Target:
    """An upper bound on the highest CPU cost among `subjects`, relative to `baseline`."""
    return Target(title, [baseline, *subjects], compute_cost_ratio, "×", maximum=maximum)


def make_maximum_target(
    title: str,
    subjects: list[Case],
    get_value: Callable[[Measurement], float],
    unit: str,
    maximum: float,
) -> Target:
    """An upper bound on the highest `get_value` among `subjects`."""
    return Target(title, subjects, lambda runs: max(map(get_value, runs)), unit, maximum=maximum)


def make_call_time_target(
    title: str, subjects: list[Case], get_seconds: Callable[[Measurement], float], maximum: float
) -> Target:
    """An upper bound on a call's duration, in percent of the block that `subjects` all use."""
    block_seconds = subjects[0].block_size / subjects[0].sample_rate
    return make_maximum_target(
        title,
        subjects,
        lambda run: 100 * get_seconds(run) / block_seconds,
        " % of the buffer",
        maximum,
    )


def make_memory_target(title: str, subjects: list[Case], maximum_mb: float) -> Target:
    subjects = [replace(case, is_timed=False) for case in subjects]
    return make_maximum_target(title, subjects, lambda run: run.bytes / 1e6, " MB", maximum_mb)


def list_stereo_cases(block_size: int) -> list[Case]:
    """Linked stereo in the CLAP with each call timed, in each of `MODES`."""
    case = Case("clap", channel_count=2, block_size=block_size, clock="calls")
    return [replace(case, settings=settings) for settings in MODES.values()]


HUM_TARGET = make_speed_target("Cancelling 80 harmonics: speed over WebRTC NS", [cases.HUM], 2)
NNNOISELESS_TARGET = make_speed_target(
    "`voice`: speed over `nnnoiseless`", [cases.VOICE], 1, cases.NNNOISELESS
)
AVX2_TARGETS = [
    make_speed_target("Defaults: speed over WebRTC NS", [ENGINE], 2.6),
    make_speed_target("Live: speed over WebRTC NS", [cases.LIVE], 1.5),
    make_speed_target("Clicks at 50 on crackle: speed over WebRTC NS", [cases.CRACKLE], 1.2),
    make_speed_target("`profile`: speed over the defaults", [cases.PROFILE], 1.25, ENGINE),
    make_speed_target(
        "`voice`: speed over DeepFilterNet3", [cases.VOICE], 5, cases.DEEP_FILTER_NET
    ),
    make_cost_target("Linked stereo over mono: cost", [cases.STEREO], 1.6),
    replace(HUM_TARGET, minimum=1.4),
    replace(NNNOISELESS_TARGET, minimum=0.7),
]
ENGINE_TARGETS = [
    HUM_TARGET,
    NNNOISELESS_TARGET,
    make_speed_target(
        "Slowest rule: speed over WebRTC NS", [ENGINE, *cases.RULE_CASES.values()], 3
    ),
    make_cost_target(
        "Bleed with one reference over the defaults: cost", [cases.PLAYBACK, cases.CROSSTALK], 3
    ),
    make_cost_target("192 over 48 kHz: cost", [Case(sample_rate=192_000)], 4.5),
    make_cost_target("Silence over speech: cost", [Case(signal="silence")], 1),
    make_cost_target("A fade into silence over speech: cost", [Case(signal="fade")], 1),
    make_cost_target("Ten times the audio: cost per second", [cases.LONG_INPUT], 1.1),
]
PLUGIN_TARGETS = [
    *(
        make_cost_target(
            f"{title} over the engine, blocks of 32: cost", [case], maximum, Case(block_size=32)
        )
        for title, case, maximum in [
            ("CLAP", Case("clap", block_size=32), 1.25),
            ("CLAP with eight parameters automated", cases.AUTOMATED_CLAP, 1.8),
            ("VST3", Case("vst3", block_size=32), 1.25),
        ]
    ),
    *(
        make_call_time_target(
            f"99.9th percentile call, stereo, 32 samples, {mode}",
            [case],
            lambda run: run.p999_call_seconds,
            15 if case.settings else 5,
        )
        for mode, case in zip(MODES, list_stereo_cases(32), strict=True)
    ),
    *(
        make_call_time_target(
            f"Slowest call in CPU time, stereo, {block_size} samples, any mode",
            list_stereo_cases(block_size),
            lambda run: run.slowest_call_seconds,
            maximum,
        )
        for block_size, maximum in [(32, 100), (64, 30)]
    ),
    make_maximum_target(
        "Activation, stereo, any mode",
        list_stereo_cases(32),
        lambda run: 1e3 * run.activation_seconds,
        " ms",
        5,
    ),
    make_memory_target(
        "Resident memory per stereo instance, editor closed, any mode",
        [
            Case("clap", settings, channel_count=2, seconds=1, instance_count=25)
            for settings in MODES.values()
        ],
        4,
    ),
    make_cost_target("100 instances: cost of each", [cases.HUNDRED_INSTANCES], 1.5, cases.CLAP),
]
COMMAND_TARGETS = [
    make_speed_target(
        "Command, 16-bit WAV in and out: speed over WebRTC NS", [cases.WAV_COMMAND], 2.5
    ),
    make_speed_target(
        "Command, 16-bit FLAC in and out: speed over WebRTC NS", [cases.FLAC_COMMAND], 1.3
    ),
    make_maximum_target(
        "Command, 16-bit FLAC: file size in excess of `flac -5`",
        [replace(cases.FLAC_COMMAND, subject="flac-size", is_timed=False)],
        lambda run: 100 * (run.flac_size_ratio - 1),
        " %",
        2,
    ),
    # A serial pipeline gives 1. On two cores, overlap saves the smaller of codec and engine time.
    make_maximum_target(
        "Command, one long FLAC file: wall time over CPU time",
        [cases.FLAC_COMMAND],
        lambda run: run.wall_cost / run.cost,
        "×",
        0.8,
    ),
    *(
        make_memory_target(
            f"The command's peak memory, {duration}",
            [Case("stream", sample_rate=8_000, seconds=seconds)],
            50,
        )
        for duration, seconds in [("one minute", 60), ("ten hours", 36_000)]
    ),
]
TARGETS = [*map(restrict_to_avx2, AVX2_TARGETS), *ENGINE_TARGETS, *PLUGIN_TARGETS, *COMMAND_TARGETS]
