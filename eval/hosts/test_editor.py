"""The VST3's editor in Ardour's window and in DawDreamer's, with screenshots and real clicks."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from ..polling import wait_until
from . import signals
from .ardour_host import Ardour
from .build_paths import VST3_PATH
from .desktop import Desktop, Geometry, open_desktop, run_process

FULL_SIZE, COMPACT_SIZE = (1080, 700), (600, 380)
# Positions are in points. A negative coordinate counts from the right or the bottom edge.
VIEW_SWITCH = (160, 22)
# Inside the button and outside its label.
BYPASS = (-39, 12)
ZOOM_MENU = (-110, 22)
ZOOM_75, ZOOM_125 = (-110, 54), (-110, 102)
RESIZE_GRIP = (-7, -7)
CORNERS = [(2, 2), (-2, 2), (2, -2), (-16, -2)]
BACKGROUND, BYPASS_ON = (0x0C, 0x0F, 0x14), (0xFF, 0xB3, 0x40)


class Editor:
    """The editor's X11 window, which fills a container that the host owns."""

    def __init__(self, desktop: Desktop) -> None:
        self.desktop = desktop
        [self.window] = wait_until(
            lambda: desktop.list_windows(r'"Quell": \(\)'), "no editor window"
        )
        self.zoom = 1.0

    def get_geometry(self) -> Geometry:
        return self.desktop.get_geometry(self.window)

    def to_screen(self, position: tuple[int, int]) -> tuple[int, int]:
        area = self.get_geometry()
        x, y = (round(self.zoom * coordinate) for coordinate in position)
        return area.x + x % area.width, area.y + y % area.height

    def click(self, position: tuple[int, int]) -> None:
        self.desktop.click(*self.to_screen(position))

    def has_colour(self, position: tuple[int, int], colour: tuple[int, int, int]) -> bool:
        pixel = self.desktop.capture_pixels(Geometry(*self.to_screen(position), 1, 1))
        return bool(np.abs(pixel[0, 0].astype(int) - colour).max() <= 2)

    def is_drawn_with_size(self, size: tuple[int, int]) -> bool:
        container = self.desktop.get_geometry(self.desktop.get_parent(self.window))
        return (
            container.size == size
            and self.get_geometry() == container
            and all(self.has_colour(corner, BACKGROUND) for corner in CORNERS)
        )

    def assert_drawn_and_clickable(self, size: tuple[int, int], zoom: float = 1.0) -> None:
        """The editor fills its container, and a click on Bypass toggles that pixel's colour."""
        self.zoom = zoom
        wait_until(lambda: self.is_drawn_with_size(size), f"the editor is not drawn at {size}")
        self.click(BYPASS)
        self.desktop.send_pointer_event("mousemove", *self.to_screen(CORNERS[0]))
        wait_until(lambda: self.has_colour(BYPASS, BYPASS_ON), f"Bypass is not on at {size}")
        self.click(BYPASS)
        self.desktop.send_pointer_event("mousemove", *self.to_screen(CORNERS[0]))
        wait_until(lambda: not self.has_colour(BYPASS, BYPASS_ON), f"Bypass is on at {size}")

    def drag_resize_grip(self, delta_x: int, delta_y: int) -> None:
        self.desktop.send_pointer_event("mousemove", *self.to_screen(RESIZE_GRIP))
        self.desktop.send_pointer_event("mousedown", 1)
        for _ in range(2):
            self.desktop.send_pointer_event("mousemove_relative", "--", delta_x // 2, delta_y // 2)
        self.desktop.send_pointer_event("mouseup", 1)

    def check_resizing(self) -> None:
        self.assert_drawn_and_clickable(FULL_SIZE)
        self.click(VIEW_SWITCH)
        self.assert_drawn_and_clickable(COMPACT_SIZE)
        self.click(ZOOM_MENU)
        self.click(ZOOM_125)
        self.assert_drawn_and_clickable((750, 475), 1.25)
        self.click(ZOOM_MENU)
        self.click(ZOOM_75)
        self.assert_drawn_and_clickable((450, 285), 0.75)
        self.click(VIEW_SWITCH)
        self.assert_drawn_and_clickable((810, 525), 0.75)
        self.drag_resize_grip(60, 30)
        self.assert_drawn_and_clickable((870, 555), 0.75)
        self.click(VIEW_SWITCH)
        self.assert_drawn_and_clickable((450, 285), 0.75)


@pytest.fixture
def desktop() -> Iterator[Desktop]:
    with open_desktop() as virtual_desktop:
        yield virtual_desktop


def test_view_zoom_and_resize_grip_resize_the_editor_in_ardour(
    desktop: Desktop, tmp_path: Path
) -> None:
    command = Ardour(tmp_path, signals.generate_speech()).prepare_gui()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | desktop.environment
    with run_process(command, environment) as ardour:
        Editor(desktop).check_resizing()
        assert ardour.poll() is None


def test_view_zoom_and_resize_grip_resize_the_editor_in_dawdreamer(desktop: Desktop) -> None:
    command = [sys.executable, str(Path(__file__).with_name("dawdreamer_host.py")), str(VST3_PATH)]
    with run_process(command, os.environ | desktop.environment) as dawdreamer:
        Editor(desktop).check_resizing()
        desktop.run_command("xdotool", "key", "alt+F4")
        assert dawdreamer.wait(60) == 0
