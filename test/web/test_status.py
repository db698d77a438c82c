"""The follower's state, the range and the inputs' health on the page."""

import math

import pytest
from web.page_driver import (
    DESKTOP,
    LANDSCAPE,
    PORTRAIT,
    SMALL_LANDSCAPE,
    wait_for_text,
    wait_for_video,
)

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped

from stct_ros.msg import FollowerStatus, InputHealth, TrackerStatus

# Whether the element is inside the viewport, and neither covered nor clipped.
IS_IN_VIEW = """(element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const points = [[left + 5, top + 5], [right - 5, bottom - 5]];
    return element.scrollWidth <= element.clientWidth
        && points.every((point) => document.elementFromPoint(...point) === element);
}"""


def create_follower_status(state, **fields):
    return FollowerStatus(state=state, enabled=state != "OFF", **fields)


def get_style(page, selector, name):
    return page.locator(selector).evaluate(f"(element) => getComputedStyle(element).{name}")


@pytest.mark.parametrize(
    "device",
    [DESKTOP, PORTRAIT, LANDSCAPE, SMALL_LANDSCAPE],
    ids=["desktop", "portrait", "landscape", "small_landscape"],
)
def test_each_state_has_a_distinct_color_and_stop_stays_in_view(robot, open_page, device):
    page = open_page(robot.url, **device)
    wait_for_video(page)
    video_area, colors = page.locator("#video").bounding_box(), set()
    long_text = "/a_topic_without_spaces" * 20
    robot.tracker.reason = long_text
    faults = [InputHealth(name=name, state="STALE", message=name + long_text) for name in "abc"]

    for state in ("DRIVING", "TURNING", "HALTED", "OFF", "UNKNOWN"):
        status = create_follower_status(state, reason=long_text, inputs=faults)
        robot.follower = None if state == "UNKNOWN" else status
        wait_for_text(page, "follower-state", state)
        color = get_style(page, "#follower-state", "backgroundColor")
        colors.add(color)
        assert get_style(page, "#stage", "borderTopColor") == color
        for selector in ("#follower-state", "#stop"):
            assert page.locator(selector).evaluate(IS_IN_VIEW)
            assert page.locator(selector).bounding_box()["height"] >= 44
        assert page.locator("#state").evaluate(IS_IN_VIEW)
        assert page.locator("#video").bounding_box() == video_area
    assert len(colors) == 5
    assert long_text in page.inner_text("#full-tracker-reason")


def test_follower_that_never_reported_is_shown_as_absent(unstarted_robot, open_page):
    unstarted_robot.follower = None
    unstarted_robot.start_operator()
    page = open_page(unstarted_robot.url)
    wait_for_text(page, "follower-state", "NO FOLLOWER")
    assert page.is_disabled("#follow")


def test_reason_is_a_warning_only_while_driving(robot, open_page):
    robot.follower = create_follower_status("DRIVING", reason="<i>depth</i> disagrees")
    page = open_page(robot.url)
    wait_for_text(page, "follower-reason.warning", "<i>depth</i> disagrees")
    wait_for_text(page, "warning-summary", "range conflict")

    robot.follower = create_follower_status("TURNING", reason="no range")
    wait_for_text(page, "follower-reason:not(.warning)", "no range")
    assert page.is_hidden("#warning-summary")


def test_each_input_is_listed_once_and_faults_have_their_message(robot, open_page):
    image = InputHealth(name="image", topic="/image", state="OK")
    depth = InputHealth(name="depth", state="MISSING", message="nothing on <b>/depth</b>")
    robot.tracker.inputs = [image, depth, InputHealth(name="calibration", state="OK")]
    robot.follower.inputs = [
        InputHealth(name="image", state="FROZEN", message="/image does not change"),
        InputHealth(name="depth", state="OK"),  # older than the tracker's entry
        InputHealth(name="calibration", state="OK"),
        InputHealth(name="cmd_vel", state="OK"),
    ]
    page = open_page(robot.url)
    wait_for_text(page, "warning-summary", "image FROZEN, depth MISSING")
    assert page.locator("#input-faults li").all_inner_texts() == [
        "image FROZEN\n/image does not change",
        "depth MISSING\nnothing on <b>/depth</b>",
    ]
    assert page.locator("#healthy-inputs li").all_inner_texts() == ["✓ calibration", "✓ cmd_vel"]

    robot.tracker.inputs, robot.follower = [image], None
    page.locator("#warning-summary").wait_for(state="hidden")
    assert page.locator("#details li").all_inner_texts() == ["✓ image"]


def test_follower_range_is_preferred_to_the_pose(robot, open_page):
    pose = PoseStamped()
    pose.pose.position.y, pose.pose.position.z = 3.0, 4.0
    robot.pose, robot.tracker.range_source = pose, "target_height"
    page = open_page(robot.url)
    wait_for_text(page, "range", "5.0 m (height)")

    robot.follower = create_follower_status(
        "DRIVING", range=4.0, range_deviation=0.2, range_source="depth"
    )
    wait_for_text(page, "range", "4.0 ± 0.2 m (depth)")

    robot.follower = create_follower_status("HALTED", range=math.nan)
    robot.tracker = TrackerStatus(state="TRACKING", confidence=math.nan, range_source="too_close")
    wait_for_text(page, "range", "too close")


@pytest.mark.parametrize("fault", ["silent", "undecodable"])
def test_heartbeat_timeout_after_a_camera_fault_names_the_camera(robot, open_page, fault):
    robot.follower = create_follower_status("DRIVING")
    page = open_page(robot.url)
    wait_for_video(page)
    wait_for_text(page, "follower-state", "DRIVING")
    image = robot.image
    timeout_status = create_follower_status(
        "OFF", reason="the page is silent", reason_code=FollowerStatus.REASON_HEARTBEAT_TIMEOUT
    )

    if fault == "silent":
        robot.image, cause = None, robot.image_topic
    else:
        robot.image_fields, cause = {"encoding": "unknown"}, "an image cannot be read"
    wait_for_text(page, "cover", cause)
    robot.follower = timeout_status
    wait_for_text(page, "follower-reason", "The camera stopped")

    robot.image, robot.image_fields = image, {}
    wait_for_video(page)
    assert cause in page.inner_text("#follower-reason")

    # A later timeout with a working camera is not attributed to it.
    robot.follower = create_follower_status("DRIVING")
    wait_for_text(page, "follower-state", "DRIVING")
    page.wait_for_timeout(2500)
    robot.follower = timeout_status
    wait_for_text(page, "follower-reason", "the page is silent")
