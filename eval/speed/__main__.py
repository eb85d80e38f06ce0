"""Builds Quell, benchmarks it against its peers, and prints Markdown tables.

Every round runs every timed case once, so that drift in the machine's speed affects all equally.
Each result is the minimum over the rounds, because other load can only increase it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import astuple, replace
from math import isfinite
from pathlib import Path

from ..audio import DEMO_PATH, REPOSITORY_ROOT, format_markdown_table
from .cases import ENGINE, ROWS, WEBRTC
from .runner import COMMAND_SUBJECTS, PLUGIN_PATHS, WORKER_SUBJECTS, Case, CaseRunner, Measurement
from .targets import TARGETS, Target

Results = dict[Case, Measurement]

# The subjects that need each cargo command. The invocations are separate so that feature
# unification does not alter the shipped binaries.
BUILD_COMMANDS = {
    "build --release -p quell-bench": WORKER_SUBJECTS,
    "build --release -p quell-cli": COMMAND_SUBJECTS,
    "xtask bundle": set(PLUGIN_PATHS),
}


def select_rows(pattern: re.Pattern[str]) -> tuple[list[Target], dict[str, Case], list[Case]]:
    """Returns the targets and speed rows whose titles match, and all the cases that they need."""
    targets = [target for target in TARGETS if pattern.search(target.title)]
    matches = [case for title, case in ROWS.items() if pattern.search(title)]
    target_cases = [case for target in targets for case in target.cases]
    # The speed table's baselines. The engine is omitted if it alone would need the worker built.
    if matches:
        needs_worker = any(case.subject in WORKER_SUBJECTS for case in matches + target_cases)
        matches += [WEBRTC, ENGINE] if needs_worker else [WEBRTC]
    rows = {title: case for title, case in ROWS.items() if case in matches}
    return targets, rows, [*rows.values(), *target_cases]


def list_build_commands(cases: list[Case]) -> list[str]:
    subjects = {case.subject for case in cases}
    return [command for command, dependants in BUILD_COMMANDS.items() if dependants & subjects]


def measure_cases(cases: list[Case], recording: Path, round_count: int) -> Results:
    # Without AVX-512, the subjects `avx2` and `engine` run the same code, and share their runs.
    avx2_subject = "avx2" if "avx512" in Path("/proc/cpuinfo").read_text() else "engine"
    equivalents = {
        case: replace(case, subject=avx2_subject) if case.subject == "avx2" else case
        for case in cases
    }
    runs: dict[Case, list[Measurement]] = {case: [] for case in equivalents.values()}
    with tempfile.TemporaryDirectory() as directory:
        runner = CaseRunner(recording, Path(directory))
        for index in range(round_count):
            print(f"Round {index + 1} of {round_count}", file=sys.stderr)
            for case in (case for case in runs if case.is_timed or index == 0):
                runs[case].append(runner.measure_case(case))
    return {
        case: Measurement(*map(min, zip(*map(astuple, runs[equivalent]), strict=True)))
        for case, equivalent in equivalents.items()
    }


def format_target_row(target: Target, results: Results) -> list[str]:
    value = target.compute_value([results[case] for case in target.cases])
    has_minimum = isfinite(target.minimum)
    limit = f"at least {target.minimum:g}" if has_minimum else f"at most {target.maximum:g}"
    is_met = target.minimum <= value <= target.maximum
    return [target.title, f"{value:.2f}{target.unit}", limit, "yes" if is_met else "**no**"]


def format_speed_row(title: str, case: Case, results: Results) -> list[str]:
    cost = results[case].cost
    relative_cost = f"{cost / results[ENGINE].cost:.2f}" if ENGINE in results else ""
    return [title, f"{1 / cost:,.0f}", f"{results[WEBRTC].cost / cost:.2f}", relative_cost]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.speed", description=__doc__)
    parser.add_argument("--only", type=re.compile, default="", help="a regex for row titles")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--audio", type=Path, default=DEMO_PATH, help="the recording to loop")
    parser.add_argument("--no-build", action="store_true", help="use the binaries in target/")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {args.rounds}")
    targets, rows, cases = select_rows(args.only)
    if not cases:
        parser.error(f"--only {args.only.pattern!r} matches no row title")

    for command in [] if args.no_build else list_build_commands(cases):
        arguments = ["cargo", *command.split()]
        subprocess.run(arguments, cwd=REPOSITORY_ROOT, check=True, stdout=sys.stderr)
    results = measure_cases(cases, args.audio, args.rounds)

    tables = [
        (
            ["What", "Measured", "Target", "Met"],
            [format_target_row(target, results) for target in targets],
        ),
        (
            ["Case", "Times real time", "Speed over WebRTC NS", "Cost over Engine, Studio, `auto`"],
            [format_speed_row(title, case, results) for title, case in rows.items()],
        ),
    ]
    print("\n\n".join(format_markdown_table(header, body) for header, body in tables if body))


if __name__ == "__main__":
    main()
