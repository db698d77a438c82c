# Every parameter of the follower node, at its default. Copy the lines that you change, and pass
# the file as params_file. tools/write_reference.py writes this one.
/**:
  ros__parameters:
    # A ground robot never gets a vertical speed. [ground, drone]
    vehicle: "ground"
    # Publish TwistStamped on cmd_vel, not Twist.
    stamped: false
    # The robot's body frame: the frame_id of a TwistStamped, and the reference for an IMU's.
    base_frame: "base_link"
    # Metres to keep between camera and target, measured level. [0.1 to 500]
    distance: 2.0
    # Metres, measured level, inside which it never drives forward. [0.05 to 500]
    min_range: 1.0
    # Meters beyond which a range is implausible, and is not driven on. 0 is 20 times distance.
    # [0 to 10000]
    max_range: 0.0
    # Without a range in meters, drive so that the box keeps its first size. min_range is then
    # not guaranteed.
    follow_by_size: false
    # Forward, in m/s. 0 only turns. [0 to 30]
    max_speed: 0.5
    # In m/s², also for climbing. The base must be able to brake this hard. [0.05 to 20]
    max_acceleration: 0.5
    # In rad/s. [0 to 10]
    max_turn_rate: 1.0
    # In rad/s². [0.05 to 50]
    max_turn_acceleration: 2.0
    # Back away from a target that is too near, without seeing behind.
    allow_reverse: false
    # In m/s. [0 to 30]
    max_reverse_speed: 0.25
    # Let a drone climb and sink, to keep its height over the target.
    allow_climb: false
    # Up and down, in m/s. [0 to 10]
    max_climb_speed: 0.5
    # Metres over the target's centre. With 0, or no range, the height it had when enabled. [0
    # to 500]
    height: 0.0
    # m/s for each metre of error. Lower it if a sluggish base surges. [0.05 to 10]
    speed_gain: 1.2
    # rad/s for each radian of error. Lower it if the robot wags. [0.05 to 10]
    turn_gain: 2.0
    # Degrees by which the camera looks down. [-90 to 90]
    camera_pitch: 0.0
    # Degrees by which the camera looks to the left. [-180 to 180]
    camera_yaw: 0.0
    # Degrees by which the camera is turned clockwise. [-180 to 180]
    camera_roll: 0.0
    # The topic that gives the camera's motion, in addition to its mounting angles. [none,
    # gimbal, imu]
    camera_motion: "none"
    # Seconds from an image's stamp after which the command is zero. [0.05 to 2]
    input_timeout: 0.3
    # Seconds without the target, or halted, after which it disables itself. [0.1 to 30]
    target_timeout: 3.0
    # Seconds of silence from the page that enabled it, likewise. [0.2 to 10]
    heartbeat_timeout: 1.0
