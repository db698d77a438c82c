"""Drags on the page, and the requests that they send to the tracker."""

import numpy as np
import pytest
from web.page_driver import (
    DESKTOP,
    LANDSCAPE,
    PORTRAIT,
    Touchscreen,
    drag_with_mouse,
    get_center,
    get_screen_points,
    wait_for_text,
    wait_for_video,
    wait_until,
)

CORNERS, BOX = ((40, 60), (140, 180)), (40, 60, 100, 120)
# Records each label of the playback mode, and the index of the frame displayed at the release.
RECORD_PLAYBACK = """() => {
    window.labels = [];
    new MutationObserver(() => labels.push(held.textContent)).observe(held, { childList: true });
    const readBit = (bit) => video.getContext("2d").getImageData(20 * bit + 10, 10, 1, 1).data[0];
    window.readIndex = () =>
        [...Array(16).keys()].reduce((index, bit) => index + ((readBit(bit) > 128) << bit), 0);
    addEventListener("pointerup", () => (window.releaseIndex = readIndex()), { capture: true });
}"""


@pytest.fixture
def open_live_page(robot, open_page):
    def open_live_page(device):
        page = open_page(robot.url, **device)
        wait_for_video(page)
        return page

    return open_live_page


def assert_box_is_requested(robot, page, expected_box):
    wait_until(page, lambda: robot.target_requests)
    request = robot.target_requests.pop()
    box = request.x, request.y, request.width, request.height
    assert box == pytest.approx(expected_box, abs=2)
    assert page.evaluate("getSelection().toString()") == ""
    return request


def test_drag_from_outside_the_video_is_clamped_to_the_image(robot, open_live_page):
    page = open_live_page(DESKTOP)
    above, end = get_screen_points(page, (40, -5), (140, 180))
    for start, expected_box in (
        (above, (40, 0, 100, 180)),
        (get_center(page, "#follower-state"), (140, 0, 180, 180)),
    ):
        drag_with_mouse(page, start, end)
        assert_box_is_requested(robot, page, expected_box)
        drag_with_mouse(page, *get_screen_points(page, *CORNERS))
        assert_box_is_requested(robot, page, BOX)


def test_drag_works_after_selection_gestures(robot, open_live_page):
    page = open_live_page(DESKTOP)
    for select in (
        lambda: page.keyboard.press("Control+a"),
        lambda: page.click("#state", click_count=3),
        lambda: page.evaluate("getSelection().selectAllChildren(document.body)"),
    ):
        select()
        assert robot.target_requests == []
        drag_with_mouse(page, *get_screen_points(page, *CORNERS))
        assert_box_is_requested(robot, page, BOX)


@pytest.mark.parametrize("device", [PORTRAIT, LANDSCAPE], ids=["portrait", "landscape"])
def test_touch_drag_works_from_the_header_and_beside_a_resting_finger(
    robot, open_live_page, device
):
    page = open_live_page(device)
    touchscreen, header_point = Touchscreen(page), get_center(page, "#state")
    start, end = get_screen_points(page, *CORNERS)

    touchscreen.send_drag((start[0], header_point[1]), end)
    assert_box_is_requested(robot, page, (40, 0, 100, 180))

    touchscreen.send_event("touchStart", start)
    touchscreen.send_event("touchCancel")
    touchscreen.send_event("touchStart", header_point)
    touchscreen.send_drag(start, end, header_point)
    assert_box_is_requested(robot, page, BOX)


def test_long_drag_pauses_once_and_refers_to_the_frame_at_release(robot, open_live_page):
    page = open_live_page(DESKTOP)
    page.evaluate(RECORD_PLAYBACK)
    start, end = get_screen_points(page, *CORNERS)
    page.mouse.move(*start)
    page.mouse.down()
    first_index = page.evaluate("readIndex()")
    page.mouse.move(*end, steps=5)
    wait_until(page, lambda: page.evaluate("readIndex()") > first_index + 70)  # 7 s or more
    labels = page.evaluate("labels")
    page.mouse.up()

    request = assert_box_is_requested(robot, page, BOX)
    assert request.stamp == robot.stamps[page.evaluate("releaseIndex")]
    assert (labels.count("Held while you drag"), labels[-1]) == (1, "")


def test_playback_resumes_after_the_hold_without_skipping_a_frame(robot, open_page):
    simulate_drag = """async (holdMs) => {
        const { Playback } = await import("./playback.js");
        const playback = new Playback(), samples = [];
        for (let now = 0; now <= 60000; now += 10) {
            if (now % 100 === 0) playback.addFrame({ arrivalTime: now, bitmap: { close() {} } });
            if (now === 0) playback.pause(holdMs);
            playback.advance(now);
            samples.push([now, playback.displayedFrame.arrivalTime]);
        }
        return samples;
    }"""
    page = open_page(robot.url)
    times, arrival_times = np.transpose(page.evaluate(simulate_drag, 1400))

    assert set(arrival_times[times <= 1400]) == {0}
    assert set(np.diff(arrival_times)) == {0, 100}
    assert max(times - arrival_times) < 1500
    assert max((times - arrival_times)[times >= 2800]) < 100

    # A long hold overflows the queue, which is then thinned evenly.
    _, arrival_times = np.transpose(page.evaluate(simulate_drag, 20000))
    assert max(np.diff(arrival_times)) < 2000
    assert arrival_times[-1] == 60000


def test_image_size_change_cancels_the_drag(robot, open_live_page):
    page = open_live_page(DESKTOP)
    start, end = get_screen_points(page, *CORNERS)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    robot.image = np.zeros((480, 640, 3), np.uint8)
    wait_for_text(page, "answer", "image size changed")
    page.mouse.up()

    drag_with_mouse(page, start, end)
    assert_box_is_requested(robot, page, np.multiply(BOX, 2))
    assert robot.target_requests == []
