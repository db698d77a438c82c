string OK="OK"
string MISSING="MISSING"          # no message has arrived; for cmd_vel, no subscriber
string WRONG_TYPE="WRONG_TYPE"    # the message type or the encoding is not supported
string STALE="STALE"              # messages have stopped, or their stamps are too old
string FROZEN="FROZEN"            # messages arrive, but their content does not change
string DUPLICATED="DUPLICATED"    # several publishers send on the topic
string IMPLAUSIBLE="IMPLAUSIBLE"  # the values cannot be right

string name     # image, depth, calibration, target, imu, gimbal, tracker or cmd_vel
string topic    # after remapping
string state
string message  # names the topic and the cause; empty if the state is OK

float64 unchanged_seconds  # for which new messages have repeated earlier content
