string IDLE="IDLE"            # there is no target
string TRAINING="TRAINING"    # the first frame is being learned
string TRACKING="TRACKING"    # a robot may act on the box
string UNCERTAIN="UNCERTAIN"  # a short spell of doubt
string LOST="LOST"            # the target is not seen

# The image's header if this reports a frame; otherwise the node's time and no frame_id.
std_msgs/Header header

string state
string reason  # why the state is not TRACKING, and anything that is wrong with the camera

string tracker
string target_id  # the id of this target's detections
string label

float64 confidence  # 0..1

# The believed box in pixels; x, y is its top-left corner. Act on it only while TRACKING.
float64 x
float64 y
float64 width
float64 height

float64 latency  # seconds from the frame's arrival at the node to this message

# Since the node was activated:
uint64 processed_frames
uint64 dropped_frames  # replaced by a newer one, repeated, late, or lost on the way
uint64 bad_frames      # could not be decoded

uint8 REASON_NONE=0
uint8 REASON_NO_TARGET=1
uint8 REASON_TRAINING=2
uint8 REASON_TARGET_UNCERTAIN=3
uint8 REASON_TARGET_LOST=4
uint8 REASON_INPUT_FAULT=5  # see `inputs`
uint8 REASON_LATENCY=6      # the tracker exceeded max_latency
uint8 REASON_TRACKER_FAILED=7
uint8 REASON_TARGET_REFUSED=8
uint8 REASON_INACTIVE=9
uint8 reason_code

InputHealth[] inputs  # the image, and each other input that is configured

# The source of this frame's pose: depth or target_height. Without a pose it is empty, or too_close
# if the target is inside the depth sensor's minimum range.
string range_source

# With these, a consumer that knows the camera's angle computes the range from the height itself.
float64 target_height    # the parameter, in meters
float64[12] corner_rays  # unit vectors in the optical frame, clockwise from the box's top left
bool[4] clipped_edges    # whether the box's top, right, bottom and left touch the image border
