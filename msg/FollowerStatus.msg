string OFF="OFF"          # disabled; it does not publish on cmd_vel
string HALTED="HALTED"    # enabled, but it commands zero until the reason has cleared
string TURNING="TURNING"  # enabled, but it only turns, since it has no usable range
string DRIVING="DRIVING"  # enabled, and it turns and keeps its distance

uint8 REASON_NONE=0
uint8 REASON_NOT_ENABLED=1
uint8 REASON_STOP_REQUESTED=2
uint8 REASON_TARGET_CHANGED=3
uint8 REASON_TARGET_NOT_VISIBLE=4
uint8 REASON_TARGET_TIMEOUT=5
uint8 REASON_HEARTBEAT_TIMEOUT=6
uint8 REASON_INPUT_FAULT=7     # see `inputs`
uint8 REASON_CLOCK_MISMATCH=8
uint8 REASON_RANGE_JUMP=9      # the range grew faster than the target can move
uint8 REASON_NO_RANGE=10
uint8 REASON_RANGE_CONFLICT=11 # the range disagrees with the box's size or the robot's motion
uint8 REASON_TOO_CLOSE=12      # the target is inside the depth sensor's minimum range
uint8 REASON_SIGNAL=13         # the process is ending or suspended
uint8 REASON_INTERNAL_ERROR=14

std_msgs/Header header

bool enabled
string reason  # why it is OFF, HALTED or TURNING; while DRIVING, empty except for a range conflict
uint8 reason_code
string state

# The level distance to the target that the control law uses, in meters; 0 without one.
float64 range
float64 range_deviation  # its standard deviation
string range_source      # depth, target_height or box_size; empty without a range

InputHealth[] inputs  # the follower's own, and those that the tracker reports
