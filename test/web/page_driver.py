"""Operates the page in a browser, for a camera of IMAGE_SIZE."""

import time
from contextlib import contextmanager

import numpy as np

TIMEOUT_SECONDS = 60
IMAGE_SIZE = (320, 240)
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PORTRAIT, LANDSCAPE, SMALL_LANDSCAPE = (
    {"viewport": {"width": width, "height": height}, "has_touch": True, "is_mobile": True}
    for width, height in ((360, 640), (844, 390), (568, 270))
)


@contextmanager
def create_page_opener(browser):
    """Yield `open_page(url, **context_options)`. On exit, assert that no script has raised."""
    contexts, errors = [], []

    def open_page(url, **context_options):
        contexts.append(browser.new_context(**context_options))
        page = contexts[-1].new_page()
        page.set_default_timeout(1000 * TIMEOUT_SECONDS)
        page.on("pageerror", errors.append)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


def wait_until(page, condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, page.inner_text("body")
        page.wait_for_timeout(20)


def wait_for_text(page, element_id, text):
    page.locator(f"#{element_id}", has_text=text).wait_for()


def wait_for_video(page):
    page.locator("#stage:not(.stopped)").wait_for()


def get_screen_points(page, *image_points):
    area = page.locator("#video").bounding_box()
    size = np.array([area["width"], area["height"]])
    scale = min(size / IMAGE_SIZE)
    origin = np.array([area["x"], area["y"]]) + (size - scale * np.array(IMAGE_SIZE)) / 2
    return (origin + scale * np.array(image_points)).tolist()


def get_center(page, selector):
    area = page.locator(selector).bounding_box()
    return area["x"] + area["width"] / 2, area["y"] + area["height"] / 2


def drag_with_mouse(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=5)
    page.mouse.up()


class Touchscreen:
    def __init__(self, page):
        self._session = page.context.new_cdp_session(page)

    def send_event(self, event_type, *screen_points):
        points = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(screen_points)]
        self._session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})

    def send_drag(self, start, end, *resting_points):
        self.send_event("touchStart", *resting_points, start)
        for point in np.linspace(start, end, 5).tolist():
            self.send_event("touchMove", *resting_points, point)
        self.send_event("touchEnd")
