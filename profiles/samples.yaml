# The samples profile: real excerpts in TIEPOINT_DATA, with networks scaled down for two cores.
profile: samples
device: auto
rendered: []
models: {}
downloads: {}

cull:
  sequences:
    crowd: {path: data/samples/raw/tum/rgbd_bonn_crowd}
    fr1_rpy: {path: data/samples/raw/tum/rgbd_dataset_freiburg1_rpy}
  methods: [default, paper, box, none, assume-static]
  detector:
    model: data/samples/raw/models/ssd-mobilenet-v2-fpnlite/ssd_mobilenet_v2_fpnlite_10_256_int8.onnx
    score: 0.3
    batch: 4
  features: {type: orb, count: 1000}
  movable: [person, bicycle, car, motorcycle, bus, truck, bird, cat, dog, horse]
  detect_every: 5
  mapping:
    {cell_px: 24, pixel_noise: 0.5, disparity_noise: 0.3, least_inliers: 20, keyframe_share: 0.45, window: 6,
     patience_s: 2, seed: 0}
  odometry: {inlier_px: 2.5, least_inliers: 20, keyframes: 8, keyframe_share: 0.3, fastest_m_s: 3, patience_frames: 10}

stereo:
  sequences:
    kitti: {path: data/samples/raw/kitti-stereo/training}
  methods: [paper, plain]
  detector: {model: data/samples/raw/models/yolo-fastest, size: null, score: 0.5, batch: 4}
  features: {type: orb, count: [50, 100, 200, 2000]}

stitch:
  scenes:
    weir: {path: data/samples/raw/panorama/weir, inputs: [weir_1.jpg, weir_2.jpg, weir_3.jpg]}
    walkway: {path: data/samples/raw/multicam/walkway, inputs: [left.mp4, right.mp4]}
  benchmarks:
    oxford: {path: data/samples/raw/oxford}
  methods: [paper, sift]
  registration: {keypoints: 4000, ratio: 0.8, inlier_px: 3.0, least_inliers: 15}
  register_every: 10
  ghosts: {threshold: 30, tolerance_px: 2, least_area_px: 150}
  patches:
    train: {path: data/samples/raw/kitti-stereo/training/image_2, views: 6, keypoints: 1000, pairs: 40000, seed: 0}
    test: {path: data/samples/raw/panorama/railtracks, views: 6, keypoints: 1000, pairs: 8000, seed: 0}
  descriptor:
    train: data/samples/patches/train
    test: data/samples/patches/test
    network: {channels: [16, 32, 64], descriptor: 128, metric: 128}
    train_pairs: 30000
    test_pairs: 3000
    matching_share: 0.6
    iterations: 1500
    batch: 128
    learning_rate: 0.01
    momentum: 0.9
    weight_decay: 0.005
    seed: 0

odometry:
  train:
    kitti-09:
      path: data/samples/raw/kitti-odometry/sequences/09
      truth: data/samples/raw/kitti-odometry/poses/09.txt
  sequences:
    kitti-00: {path: data/samples/raw/kitti-odometry/sequences/00}
    kitti-01: {path: data/samples/raw/kitti-odometry/sequences/01}
    kitti-06: {path: data/samples/raw/kitti-odometry/sequences/06}
  truth:
    kitti-00: data/samples/raw/kitti-odometry/poses/00.txt
    kitti-01: data/samples/raw/kitti-odometry/poses/01.txt
    kitti-06: data/samples/raw/kitti-odometry/poses/06.txt
  variants: [deepca-cons, deepca, cnn-lstm]
  size: {width: 320, height: 96}
  training:
    channels: 8
    hidden: 128
    window: 5
    beta: 100
    optimiser: adam
    learning_rate: 0.001
    batch: 4
    epochs: 40
    seed: 0

track:
  sequences:
    mallard-fly: {path: data/samples/raw/davis/JPEGImages/480p/mallard-fly}
    blackswan: {path: data/samples/raw/davis/JPEGImages/480p/blackswan}
    Bird1: {path: data/samples/raw/otb/Bird1}
    Bird2: {path: data/samples/raw/otb/Bird2}
    Crossing: {path: data/samples/raw/otb/Crossing}
    Deer: {path: data/samples/raw/otb/Deer}
    Skiing: {path: data/samples/raw/otb/Skiing}
  truth:
    mallard-fly: data/samples/raw/davis/Annotations/480p/mallard-fly
    blackswan: data/samples/raw/davis/Annotations/480p/blackswan
    Bird1: data/samples/raw/otb/Bird1/groundtruth_rect.txt
    Bird2: data/samples/raw/otb/Bird2/groundtruth_rect.txt
    Crossing: data/samples/raw/otb/Crossing/groundtruth_rect.txt
    Deer: data/samples/raw/otb/Deer/groundtruth_rect.txt
    Skiing: data/samples/raw/otb/Skiing/groundtruth_rect.txt
  methods: [paper, meanshift]
  features: {type: surf, count: 5000}
  ratio: 0.6
  meanshift: {bins: 16, converged_px: 0.5, most_iterations: 20}
