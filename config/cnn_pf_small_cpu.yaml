# cnn_pf for a small CPU: fewer particles, kept closer together, and shorter, rarer updates.
# docs/results.md gives its accuracy and time. Pass this file as params_file.
/**:
  ros__parameters:
    tracker: "cnn_pf"
    cnn_pf:
      particles: 150
      position_noise: 0.15
      scout_share: 0.2
      update_iterations: 1
      update_rate: 0.00025
      update_interval: 0.06
