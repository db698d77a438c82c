# Every parameter of the tracker node, at its default. Copy the lines that you change, and pass
# the file as params_file. tools/write_reference.py writes this one.
/**:
  ros__parameters:
    # stct_fast, stct, cnn_pf, csrt, nano, vit, or one that a package adds.
    tracker: "stct_fast"
    # auto, cpu or cuda[:N]. auto takes a GPU if there is one.
    device: "auto"
    # CPU threads for tracking. 0 leaves it to the libraries. [0 to 256]
    threads: 0
    # Configure and activate without a lifecycle manager.
    autostart: true
    # X,Y,W,H of a target to start on by itself, as when a bag is replayed.
    initial_box: ""
    # The stamp of that box's frame, in seconds. 0 means the first image. [0 to 1e+10]
    initial_stamp: 0.0
    # The topic to read. auto takes `image` if it has a publisher, or else `image/compressed`.
    # [auto, raw, compressed]
    transport: "auto"
    # Seconds without an image after which the camera counts as stopped. [0.05 to 3600]
    image_timeout: 1.0
    # Seconds from a frame's arrival after which its box is too old to publish. [0.01 to 3600]
    max_latency: 2.0
    # How old the frame of a new target may be. [0 to 60]
    buffer_seconds: 2.0
    # Times real time at which a new target catches up. Lower it for fast targets. [1.5 to 1000]
    catch_up_speed: 3.0
    # Cap on the buffer's memory, and on the frames kept to catch up. [1 to 16384]
    buffer_megabytes: 512
    # When a detection on `~/target` becomes the target. when_lost also replaces a LOST one.
    # [when_idle, when_lost, always]
    take_targets: "when_idle"
    # Whether camera_info's K and D or its P applies. auto goes by `rect` in the topic's name.
    # [auto, raw, rectified]
    image_geometry: "auto"
    # Degrees across the image, for a camera without a calibration. 0 gives it no bearing. [0 to
    # 170]
    field_of_view: 0.0
    # Metres from the box's top to its bottom, for a range without depth. 0 means unknown. [0 to
    # 1000]
    target_height: 0.0
    # Degrees by which the camera looks down. [-90 to 90]
    camera_pitch: 0.0
    # Degrees by which the camera looks to the left. [-180 to 180]
    camera_yaw: 0.0
    # Degrees by which the camera is turned clockwise. [-180 to 180]
    camera_roll: 0.0
    # The topic that gives the camera's motion, in addition to its mounting angles. [none,
    # gimbal, imu]
    camera_motion: "none"
    # The robot's body frame: the frame_id of a TwistStamped, and the reference for an IMU's.
    base_frame: "base_link"
    # Seconds by which the depth's stamp may differ from the image's. [0 to 1]
    depth_tolerance: 0.04
    # Seconds from an image's arrival that its box waits for depth. [0 to 1]
    depth_wait: 0.1
    # The name of a TF frame to publish at the target's pose, if any.
    target_frame: ""

    stct_fast:
      # Confidence under which TRACKING ends. Raise it to claim fewer doubtful boxes. [0 to 1]
      doubt_threshold: 0.28
      # Confidence that ends LOST. Raise it to return to look-alikes less often. [0 to 1]
      recover_threshold: 0.37
      # Seconds of UNCERTAIN after which the target is LOST. [0 to 60]
      doubt_timeout: 0.5
      # How far over doubt_threshold the confidence must rise to end UNCERTAIN. [0 to 1]
      hysteresis: 0.07
      # Confidence over recover_threshold, times seconds, that one candidate must gather before
      # LOST ends; a deep doubt needs up to as much. 0 returns on one frame. [0 to 10]
      recover_evidence: 0.025
      # Base learners in CNN-A. More cost more time. [1 to 512]
      learners: 12
      # Learners that form the ensemble after the first frame (paper: 1). [1 to 512]
      first_members: 6
      # Train the learners sequentially. False trains all as one network, as OTCT does.
      sequential: true
      # Train through the masks of eq. 10. False gives STCT-um.
      masks: true
      # Blocks along each side of a mask. [1 to 4]
      mask_grid: 2
      # Chance that a mask keeps a block. [0.05 to 1]
      mask_probability: 0.5
      # Side of CNN-A's first kernels, in cells. Odd. [1 to 9]
      hidden_kernel: 5
      # Side of CNN-A's second kernels, in cells. Odd. [1 to 9]
      output_kernel: 3
      # Width of the Gaussian that the learners fit, in cells. [0.3 to 5]
      label_sigma: 0.8
      # Views of the first frame: plain, then mirrored, blurred, turned and zoomed. [1 to 8]
      first_views: 8
      # Turn of those views, in radians. [0 to 3.2]
      view_angle: 0.3
      # Zoom of those views. [1 to 2]
      view_zoom: 1.2
      # Blur of those views, in pixels of the input. [0.1 to 10]
      view_blur: 2.0
      # Momentum of CNN-A's SGD. [0 to 0.99]
      momentum: 0.6
      # Weight decay of CNN-A. [0 to 100]
      weight_decay: 0.0
      # CNN-A's learning rate on the first frame. [0 to 1]
      first_rate: 0.0006
      # CNN-A's steps on the first frame. [1 to 1000]
      first_iterations: 40
      # CNN-A's learning rate later. Raise it to adapt, and to drift, sooner. [0 to 1]
      update_rate: 0.0004
      # CNN-A's steps in each update. [1 to 50]
      update_iterations: 1
      # Samples in a step: the newest, one of the first frame, and the rest from memory. [1 to 32]
      batch: 3
      # Earlier frames kept for replay. [1 to 1000]
      memory: 50
      # Share of the ensemble in a candidate's loss (eq. 13). [0 to 1]
      eta: 0.2
      # Ensemble loss above which a candidate joins (eq. 14). [0 to 1000]
      epsilon: 0.4
      # Folder filled by `stct weights`. If empty, MobileNetV3 comes from Hugging Face.
      weights_dir: ""
      # File made by `stct train`. If empty, the shipped one is used.
      matcher_file: ""
      # Seed of the masks, the first weights and replay. [0 to 2147483647]
      seed: 0
      # Of `first_iterations`, how many are taken in each frame until all are done. [1 to 1000]
      first_pace: 2
      # Principal components that the ensemble sees. [4 to 155]
      channels: 96
      # 0 keeps each component's variance; 1 makes them equal. [0 to 1]
      whitening: 0.5
      # The ensemble's share of a candidate's strength. The rest is the matcher's. [0 to 1]
      heat_weight: 0.45
      # Likeness under which the confidence is lowered. Raise it to doubt a changed target more.
      # [0.15 to 1]
      full_likeness: 0.75
      # How much a candidate off the target's path is marked down. [0 to 1]
      motion_weight: 0.6
      # Width of that path, in target sides. [0.05 to 10]
      motion_sigma: 0.8
      # Share of confidence that a remembered look-alike loses. [0 to 1]
      distractor_penalty: 0.75
      # Score over which the box follows while UNCERTAIN. [0 to 1]
      move_threshold: 0.15
      # Share of a measured change of size that is taken. Lower it for a steadier box. [0 to 1]
      size_gain: 0.6
      # Views in each frame while LOST. Each costs about as much as a TRACKING frame. [1 to 32]
      search_views: 2
      # Confidence over which it learns. [0 to 1]
      update_threshold: 0.52
      # Share of its usual confidence that it also needs to learn. Lower it to adapt sooner, and
      # to learn what hides the target more often. [0 to 1]
      update_share: 0.87
      # Least seconds between updates of the ensemble. [0 to 60]
      update_interval: 0.16
      # Least seconds between templates. [0 to 60]
      template_interval: 0.6

    stct:
      # Confidence under which TRACKING ends. Raise it to claim fewer doubtful boxes. [0 to 1]
      doubt_threshold: 0.55
      # Confidence that ends LOST. Raise it to return to look-alikes less often. [0 to 1]
      recover_threshold: 0.75
      # Seconds of UNCERTAIN after which the target is LOST. [0 to 60]
      doubt_timeout: 0.5
      # How far over doubt_threshold the confidence must rise to end UNCERTAIN. [0 to 1]
      hysteresis: 0.0
      # Confidence over recover_threshold, times seconds, that one candidate must gather before
      # LOST ends; a deep doubt needs up to as much. 0 returns on one frame. [0 to 10]
      recover_evidence: 0.0
      # Base learners in CNN-A. More cost more time. [1 to 512]
      learners: 100
      # Learners that form the ensemble after the first frame (paper: 1). [1 to 512]
      first_members: 30
      # Train the learners sequentially. False trains all as one network, as OTCT does.
      sequential: true
      # Train through the masks of eq. 10. False gives STCT-um.
      masks: true
      # Blocks along each side of a mask. [1 to 4]
      mask_grid: 2
      # Chance that a mask keeps a block. [0.05 to 1]
      mask_probability: 0.5
      # Side of CNN-A's first kernels, in cells. Odd. [1 to 9]
      hidden_kernel: 5
      # Side of CNN-A's second kernels, in cells. Odd. [1 to 9]
      output_kernel: 3
      # Width of the Gaussian that the learners fit, in cells. [0.3 to 5]
      label_sigma: 1.2
      # Views of the first frame: plain, then mirrored, blurred, turned and zoomed. [1 to 8]
      first_views: 8
      # Turn of those views, in radians. [0 to 3.2]
      view_angle: 0.3
      # Zoom of those views. [1 to 2]
      view_zoom: 1.2
      # Blur of those views, in pixels of the input. [0.1 to 10]
      view_blur: 2.0
      # Momentum of CNN-A's SGD. [0 to 0.99]
      momentum: 0.6
      # Weight decay of CNN-A. [0 to 100]
      weight_decay: 0.0
      # CNN-A's learning rate on the first frame. [0 to 1]
      first_rate: 0.0001
      # CNN-A's steps on the first frame. [1 to 1000]
      first_iterations: 50
      # CNN-A's learning rate later. Raise it to adapt, and to drift, sooner. [0 to 1]
      update_rate: 0.00005
      # CNN-A's steps in each update. [1 to 50]
      update_iterations: 2
      # Samples in a step: the newest, one of the first frame, and the rest from memory. [1 to 32]
      batch: 3
      # Earlier frames kept for replay. [1 to 1000]
      memory: 50
      # Share of the ensemble in a candidate's loss (eq. 13). [0 to 1]
      eta: 0.2
      # Ensemble loss above which a candidate joins (eq. 14). [0 to 1000]
      epsilon: 0.4
      # Folder filled by `stct weights`. If empty, VGG-16 comes from Hugging Face.
      weights_dir: ""
      # Seed of the masks, first weights and replay. [0 to 2147483647]
      seed: 0
      # Side in pixels to which a region is resized. A multiple of 8. [64 to 512]
      input_size: 192
      # Added to each side of the box to make the region, in units of sqrt(width * height). Raise
      # it for faster motion and coarser boxes. [0.5 to 8]
      context: 2.4
      # Principal components of conv4_3 that CNN-A sees. [4 to 512]
      channels: 64
      # How far the components' variances are made equal: 0 not at all, 1 fully. [0 to 1]
      whitening: 0.5
      # Share of likeness to the mean appearance in a frame's evidence. The rest is the heat. [0
      # to 1]
      likeness_weight: 0.5
      # Share of each TRACKING frame in the usual evidence, which is confidence 1. [0 to 1]
      usual_rate: 0.1
      # The least that the usual evidence can be. [0.01 to 1]
      usual_floor: 0.35
      # How much peaks near the last place are preferred. [0 to 1]
      motion_weight: 0.5
      # Reach of that preference, as a share of the region. [0.01 to 2]
      motion_sigma: 0.2
      # Heat under which an UNCERTAIN box stays where it is. [0 to 1]
      move_threshold: 0.1
      # Spacing of the regions searched while LOST, as a share of one. [0.1 to 1]
      search_step: 0.6
      # Heat above which it learns while TRACKING (theta). [0 to 1]
      update_threshold: 0.2
      # Least seconds between updates of CNN-A. [0 to 60]
      update_interval: 0.09
      # Scales that the scale network compares. Odd. [1 to 65]
      scales: 11
      # The smallest of them. [0.25 to 0.999]
      min_scale: 0.82
      # The largest of them. [1.001 to 4]
      max_scale: 1.21
      # Features of the scale network (paper: conv4_3). [conv3_3, conv4_3]
      scale_layer: "conv3_3"
      # Principal components of that layer. [4 to 256]
      scale_channels: 48
      # Side in cells to which each scale is resized. [4 to 64]
      scale_size: 16
      # Like `context`, for the window of the scale network. [0 to 2]
      scale_context: 0.1
      # The scale network's learning rate. [0 to 100]
      scale_rate: 2.0
      # Its weight decay (R_S in eq. 12). [0 to 0.01]
      scale_weight_decay: 0.0002
      # Its steps on the first frame. [0 to 1000]
      scale_first_iterations: 50
      # Its steps in each update. [0 to 50]
      scale_update_iterations: 2
      # Weight of likeness to the mean appearance in a scale's score. [0 to 1000]
      scale_template_weight: 18.0
      # Share of each new frame in the mean appearance. [0 to 1]
      scale_template_rate: 0.006
      # Score lost for each step to a larger scale. [0 to 10]
      growth_penalty: 0.0
      # Score lost for each step to a smaller scale. Raise it if boxes shrink. [0 to 10]
      shrink_penalty: 0.12
      # Likeness under which the size is kept. Scales are noise when the look has changed. [0 to
      # 1]
      scale_threshold: 0.28
      # Share of the predicted change of scale that is applied. [0 to 1]
      scale_gain: 0.5

    cnn_pf:
      # Confidence under which TRACKING ends. Raise it to claim fewer doubtful boxes. [0 to 1]
      doubt_threshold: 0.25
      # Confidence that ends LOST. Raise it to return to look-alikes less often. [0 to 1]
      recover_threshold: 0.42
      # Seconds of UNCERTAIN after which the target is LOST. [0 to 60]
      doubt_timeout: 0.5
      # How far over doubt_threshold the confidence must rise to end UNCERTAIN. [0 to 1]
      hysteresis: 0.1
      # Confidence over recover_threshold, times seconds, that one candidate must gather before
      # LOST ends; a deep doubt needs up to as much. 0 returns on one frame. [0 to 10]
      recover_evidence: 0.015
      # File made by `stct train`. If empty, the shipped one is used.
      weights_file: ""
      # False starts from random weights, as an ablation.
      pretrained: true
      # Seed of the particles and of the training samples. [0 to 2147483647]
      seed: 0
      # A patch is this many target sides wider and higher than its box. [0 to 2]
      context: 0.3
      # Boxes scored in each frame. The time grows with it. [20 to 20000]
      particles: 1000
      # Width and height of the region searched, in patches. [1.5 to 8]
      window: 3.0
      # Spread of a particle's move in 1/30 s, in target sides. [0 to 2]
      position_noise: 0.2
      # Spread of its change of size in 1/30 s, as a share. [0 to 0.5]
      scale_noise: 0.02
      # Spread of its change of shape in 1/30 s, as a share. [0 to 0.5]
      aspect_noise: 0.008
      # Share of the particles that is spread over the whole window, to catch sudden moves. [0 to
      # 1]
      scout_share: 0.3
      # A particle's weight is its odds to this power. Raise it to let fewer of them survive. [0.1
      # to 50]
      sharpness: 2.0
      # The network's score over which the box follows while UNCERTAIN. [0 to 1]
      move_threshold: 0.12
      # Confidence under which the network is fine-tuned, while TRACKING. Raise it to learn more
      # often. [0 to 1]
      update_threshold: 0.8
      # Confidence over which a frame may be learned from. Lower it to adapt sooner, and to learn
      # what hides the target more often. [0 to 1]
      sample_threshold: 0.45
      # Least seconds between updates. [0 to 60]
      update_interval: 0.0
      # Steps in each update. [0 to 1000]
      update_iterations: 2
      # Learning rate of an update. [0 to 0.1]
      update_rate: 0.00015
      # Steps on the first frame. [1 to 10000]
      first_iterations: 40
      # Learning rate on the first frame. [0 to 0.1]
      first_rate: 0.0003

    csrt:
      # Confidence under which TRACKING ends. Raise it to claim fewer doubtful boxes. [0 to 1]
      doubt_threshold: 0.5
      # Confidence that ends LOST. Raise it to return to look-alikes less often. [0 to 1]
      recover_threshold: 0.5
      # Seconds of UNCERTAIN after which the target is LOST. [0 to 60]
      doubt_timeout: 0.5
      # How far over doubt_threshold the confidence must rise to end UNCERTAIN. [0 to 1]
      hysteresis: 0.0
      # Confidence over recover_threshold, times seconds, that one candidate must gather before
      # LOST ends; a deep doubt needs up to as much. 0 returns on one frame. [0 to 10]
      recover_evidence: 0.0

    nano:
      # Confidence under which TRACKING ends. Raise it to claim fewer doubtful boxes. [0 to 1]
      doubt_threshold: 0.9
      # Confidence that ends LOST. Raise it to return to look-alikes less often. [0 to 1]
      recover_threshold: 0.9
      # Seconds of UNCERTAIN after which the target is LOST. [0 to 60]
      doubt_timeout: 0.5
      # How far over doubt_threshold the confidence must rise to end UNCERTAIN. [0 to 1]
      hysteresis: 0.0
      # Confidence over recover_threshold, times seconds, that one candidate must gather before
      # LOST ends; a deep doubt needs up to as much. 0 returns on one frame. [0 to 10]
      recover_evidence: 0.0
      # Folder that holds the model files.
      weights_dir: ""
      # The backbone's model file.
      backbone_file: "nanotrack_backbone_sim.onnx"
      # The head's model file.
      head_file: "nanotrack_head_sim.onnx"

    vit:
      # Confidence under which TRACKING ends. Raise it to claim fewer doubtful boxes. [0 to 1]
      doubt_threshold: 0.2
      # Confidence that ends LOST. Raise it to return to look-alikes less often. [0 to 1]
      recover_threshold: 0.2
      # Seconds of UNCERTAIN after which the target is LOST. [0 to 60]
      doubt_timeout: 0.5
      # How far over doubt_threshold the confidence must rise to end UNCERTAIN. [0 to 1]
      hysteresis: 0.0
      # Confidence over recover_threshold, times seconds, that one candidate must gather before
      # LOST ends; a deep doubt needs up to as much. 0 returns on one frame. [0 to 10]
      recover_evidence: 0.0
      # Folder that holds the model file.
      weights_dir: ""
      # The model file.
      model_file: "object_tracking_vittrack_2023sep.onnx"
