"""Waits for the state of another process."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

POLL_INTERVAL_SECONDS = 0.2


def wait_until(get_result: Callable[[], T | None], failure: str, timeout_seconds: float = 120) -> T:
    """Polls until the result is truthy, and returns it. `failure` describes a timeout's cause."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := get_result()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timeout after {timeout_seconds} s: {failure}")
        time.sleep(POLL_INTERVAL_SECONDS)
    return result
