"""A Stop that the follower has not confirmed is reported until the operator reacts."""

import signal

from web.page_driver import SMALL_LANDSCAPE, wait_for_text, wait_for_video, wait_until


def open_live_page(robot, open_page, **device):
    page = open_page(robot.url, **device)
    wait_for_video(page)
    return page


def press_stop_until(page, condition):
    """Repeats the press, since the operator node discovers services with a delay."""

    def press_and_check():
        page.click("#stop")
        page.wait_for_timeout(500)
        return condition()

    wait_until(page, press_and_check)


def test_failure_persists_until_a_stop_is_confirmed(robot, open_page):
    robot.follower, robot.absent_services = None, {"follower/enable"}
    page = open_live_page(robot, open_page, **SMALL_LANDSCAPE)
    press_stop_until(page, lambda: "follower/enable" in page.inner_text("#stop-failure-cause"))
    wait_for_text(page, "stop-failure", "The robot was NOT stopped")
    assert page.locator("#stop-failure").bounding_box()["height"] > 100

    robot.reset()  # a restarted follower reports OFF, but the base may still have its last command
    wait_for_text(page, "follower-state", "OFF")
    page.click("#clear")
    page.wait_for_timeout(9000)  # longer than other messages are displayed
    page.reload()
    wait_for_video(page)
    assert page.is_visible("#stop-failure")

    press_stop_until(page, lambda: page.is_hidden("#stop-failure"))
    assert robot.stop_requests[-1].data is False


def test_refused_stop_is_reported_until_dismissed(robot, open_page):
    robot.stop_succeeds = False
    page = open_live_page(robot, open_page)
    press_stop_until(page, lambda: "<b>stub</b>" in page.inner_text("#stop-failure-cause"))
    page.click("#dismiss")
    assert page.is_hidden("#stop-failure")


def test_dead_tracker_does_not_make_a_confirmed_stop_a_failure(robot, open_page):
    robot.tracker, robot.absent_services = None, {"tracker/clear_target"}
    page = open_live_page(robot, open_page)
    press_stop_until(
        page, lambda: "clear_target" in page.inner_text("#answer") and robot.stop_requests
    )
    page.wait_for_timeout(4000)  # longer than the page's timeout
    assert page.is_hidden("#stop-failure")


def test_stop_on_a_stalled_or_closed_connection_is_reported(unstarted_robot, open_page):
    unstarted_robot.start_operator()
    page = open_live_page(unstarted_robot, open_page)
    unstarted_robot.operator.send_signal(signal.SIGSTOP)
    page.keyboard.press("Escape")
    wait_for_text(page, "stop-failure", "the connection has stalled")
    wait_for_text(page, "follower-state", "UNKNOWN")

    page.click("#dismiss")
    page.click("#stop")
    unstarted_robot.operator.kill()
    wait_for_text(page, "stop-failure", "The robot was NOT stopped")

    wait_for_text(page, "cover", "No connection")
    page.click("#stop")
    wait_for_text(page, "stop-failure", "Stop was not sent")
