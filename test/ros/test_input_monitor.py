import numpy as np
import pytest

from stct_ros.ros.input_monitor import InputMonitor


class MonitorFixture:
    def __init__(self, publisher_ids="a"):
        self.now = 0.0
        self.monitor = InputMonitor(lambda: self.now)
        self.monitor.set_publishers(publisher_ids)

    def receive(self, sequence_numbers, period=0.1):
        for sequence_number in sequence_numbers:
            self.now += period
            self.monitor.record_message(sequence_number)

    def receive_contents(self, contents, **options):
        for content in contents:
            self.receive([None])
            self.monitor.record_content(content, **options)

    @property
    def health(self):
        return self.monitor.get_health("image", "/camera", timeout=1.0)

    @property
    def state(self):
        return self.health.state.name


def test_state_follows_the_publisher_and_names_the_topic():
    fixture = MonitorFixture("")
    assert (fixture.state, "/camera" in fixture.health.message) == ("MISSING", True)
    fixture.monitor.set_publishers("", "its type is another")
    assert fixture.state == "WRONG_TYPE"
    fixture.monitor.set_publishers("a")
    assert fixture.state == "MISSING"
    fixture.receive([1])
    assert (fixture.state, fixture.health.message) == ("OK", "")
    fixture.now += 1.1
    assert fixture.state == "STALE"


@pytest.mark.parametrize("period", [0.03, 0.9])
@pytest.mark.parametrize("second_start", [1, 50, 51, 5000, None])
def test_two_active_publishers_are_duplicated_until_one_ends(second_start, period):
    fixture = MonitorFixture("ab")
    for index in range(3):
        numbers = [50 + index, second_start + index] if second_start else [None, None]
        fixture.receive(numbers, period)
    assert fixture.state == "DUPLICATED"
    fixture.monitor.set_publishers("a")
    assert fixture.state == "OK"


@pytest.mark.parametrize("has_numbers", [True, False])
def test_restart_is_not_duplicated_while_the_dead_publisher_is_in_the_graph(has_numbers):
    fixture = MonitorFixture()
    fixture.receive(number if has_numbers else None for number in range(1, 30))
    fixture.now += 2
    fixture.receive([1 if has_numbers else None])
    fixture.monitor.set_publishers("ab")
    assert fixture.state == "OK"


def test_idle_second_publisher_and_lost_messages_are_not_duplicated():
    fixture = MonitorFixture("ab")
    fixture.receive([1, 2, 5, 6, 9])
    assert fixture.state == "OK"


@pytest.mark.parametrize("buffer_count", [1, 4])
def test_repeated_buffers_are_frozen_until_one_byte_changes(buffer_count):
    frames = np.random.default_rng(0).integers(0, 255, (buffer_count, 100_000), np.uint8)
    fixture = MonitorFixture()
    fixture.receive_contents(frames[index % buffer_count].copy() for index in range(20))
    assert fixture.state == "FROZEN"
    assert fixture.health.unchanged_seconds == pytest.approx(0.1 * (20 - buffer_count))
    frames[0, 54_321] += 1
    fixture.receive_contents([frames[0]])
    assert (fixture.state, fixture.health.unchanged_seconds) == ("OK", 0)


def test_constant_imu_is_frozen_only_if_it_was_noisy():
    fixture = MonitorFixture()
    fixture.receive_contents([b"a"] * 20 + [b"b"] * 20, requires_noise=True)
    assert fixture.state == "OK"
    noise = [bytes([value]) for value in range(20)]
    fixture.receive_contents(noise + noise[-1:] * 20, requires_noise=True)
    assert fixture.state == "FROZEN"
