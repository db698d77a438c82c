"""Input health as ROS messages."""

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from stct_ros.following.health import InputHealth, InputState
from stct_ros.msg import InputHealth as InputHealthMessage


def create_health_message(health: InputHealth) -> InputHealthMessage:
    return InputHealthMessage(**health._asdict() | {"state": health.state.value})


def parse_health_message(message: InputHealthMessage) -> InputHealth:
    state = InputState(message.state)
    return InputHealth(
        message.name, message.topic, state, message.message, message.unchanged_seconds
    )


def create_health_diagnosis(node_name: str, health: InputHealth) -> DiagnosticStatus:
    level = DiagnosticStatus.ERROR if health.is_faulty else DiagnosticStatus.WARN
    return DiagnosticStatus(
        level=DiagnosticStatus.OK if health.state is InputState.OK else level,
        name=f"{node_name}: {health.name} input",
        message=health.message or "OK",
        hardware_id="none",
        values=[
            KeyValue(key="topic", value=health.topic),
            KeyValue(key="state", value=health.state.value),
        ],
    )
