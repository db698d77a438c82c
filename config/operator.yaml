# Every parameter of the operator node, at its default. Copy the lines that you change, and pass
# the file as params_file. tools/write_reference.py writes this one.
/**:
  ros__parameters:
    # The IP address to serve on. Any but loopback needs STCT_OPERATOR_TOKEN.
    address: "127.0.0.1"
    # 0 takes a free one, which the log names. [0 to 65535]
    port: 8080
    # As the tracker's. [auto, raw, compressed]
    transport: "auto"
    # Pixels of the video's longer side, at most. [64 to 4096]
    video_side: 960
    # Pictures a second, at most. [4 to 60]
    video_rate: 15.0
    # JPEG quality. [10 to 100]
    video_quality: 75
    # Seconds for which the start of a drag pauses the video. Keep it 0.5 s under the tracker's
    # buffer_seconds. [0 to 60]
    hold_seconds: 1.4
