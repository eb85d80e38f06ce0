"""A virtual X11 desktop with a window manager, real pointer input and screenshots."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import ImageGrab

from ..polling import wait_until

SCREEN_FORMAT = "1920x1200x24"
TIMEOUT_SECONDS = 120
# egui attributes a click to the pointer's position in the previous frame.
POINTER_DELAY_SECONDS = 0.5

Image = NDArray[np.uint8]


@dataclass(frozen=True)
class Geometry:
    """In screen pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


class Desktop:
    def __init__(self, display: str) -> None:
        self.display = display
        self.environment = {"DISPLAY": display, "LIBGL_ALWAYS_SOFTWARE": "1"}

    def run_command(self, *command: str | int) -> str:
        return subprocess.run(
            [str(argument) for argument in command],
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        ).stdout

    def list_windows(self, pattern: str) -> list[int]:
        """Returns the windows, including embedded ones, whose line in `xwininfo -tree` matches."""
        lines = self.run_command("xwininfo", "-root", "-tree").splitlines()
        return [int(line.split()[0], 16) for line in lines if re.search(pattern, line)]

    def get_parent(self, window: int) -> int:
        tree = self.run_command("xwininfo", "-children", "-id", window)
        return int(re.findall(r"Parent window id: (\w+)", tree)[0], 16)

    def get_geometry(self, window: int) -> Geometry:
        info = self.run_command("xwininfo", "-id", window)
        values = re.findall(r"(?:Absolute upper-left [XY]|Width|Height): +(-?\d+)", info)
        return Geometry(*map(int, values))

    def capture_pixels(self, area: Geometry) -> Image:
        """Returns rows of RGB pixels."""
        box = (area.x, area.y, area.x + area.width, area.y + area.height)
        return np.asarray(ImageGrab.grab(box, xdisplay=self.display).convert("RGB"))

    def send_pointer_event(self, *arguments: str | int) -> None:
        self.run_command("xdotool", *arguments)
        time.sleep(POINTER_DELAY_SECONDS)

    def click(self, x: int, y: int) -> None:
        self.send_pointer_event("mousemove", x, y)
        self.send_pointer_event("click", 1)


@contextmanager
def run_process(
    command: list[str], environment: dict[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """Kills the process on exit."""
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def open_desktop() -> Iterator[Desktop]:
    with ExitStack() as stack:
        command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", SCREEN_FORMAT]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        assert server.stdout
        desktop = Desktop(f":{int(server.stdout.readline())}")
        stack.enter_context(run_process(["openbox"], os.environ | desktop.environment))
        wait_until(
            lambda: desktop.run_command("xdotool", "get_num_desktops"), "openbox has not started"
        )
        yield desktop
