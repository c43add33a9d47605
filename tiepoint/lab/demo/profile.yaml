# The demo profile: rendered scenes and toy networks. docs/pipeline.md explains every key.
profile: demo
device: auto
rendered: [raw]
models:
  detr-resnet-50: facebook/detr-resnet-50

cull:
  sequences:
    room: {path: data/demo/raw/tum/room, dense: true}
  methods: [default, paper, box, none]
  detector: {model: data/demo/models/detr-resnet-50, size: 240, score: 0.3, batch: 4}
  features: {type: orb, count: 1000}
  detect_every: 10
  mapping: {seed: 0}

stereo:
  sequences:
    motorcycle: {path: data/demo/raw/kitti-stereo/training, dense: true}
  methods: [default, paper, plain]
  nearest_share: 0.3
  detector: {model: data/demo/models/detr-resnet-50, size: 416, batch: 4}
  features: {type: orb, count: [50, 100, 200]}

stitch:
  scenes:
    hall: {path: data/demo/raw/multicam/hall, inputs: [left.mp4, right.mp4], methods: [default, paper, sift]}
  benchmarks:
    astronaut: {path: data/demo/raw/oxford}
  methods: [default, paper, hardnet, sift]
  projection: null
  scale: null
  leave_out: false
  registration: {keypoints: 4000, ratio: 0.8, inlier_px: 3.0, least_inliers: 15}
  register_every: 1
  ghosts: {threshold: 30, tolerance_px: 2, least_area_px: 150}
  patches:
    train: {path: data/demo/raw/photos/train, views: 3, keypoints: 600, pairs: 6000, seed: 0}
    test: {path: data/demo/raw/photos/test, views: 3, keypoints: 600, pairs: 6000, seed: 0}
  validation: data/demo/raw/photos/test
  descriptor:
    train: data/demo/patches/train
    test: data/demo/patches/test
    network: {channels: [16, 32, 64], descriptor: 128, metric: 128}
    train_pairs: 5000
    test_pairs: 500
    matching_share: 0.6
    iterations: 200
    batch: 64
    learning_rate: 0.01
    momentum: 0.9
    weight_decay: 0.005
    seed: 0

odometry:
  sequences:
    street-01:
      {path: data/demo/raw/kitti-odometry/sequences/01, camera_height: 1.65,
       truth: data/demo/raw/kitti-odometry/poses/01.txt}
  geometric: {mapping: {seed: 0}}
  variants: [deepca-cons, deepca, cnn-lstm]
  networks:
    street:
      size: {width: 256, height: 64}
      training:
        {channels: 8, hidden: 64, window: 3, beta: 1000, optimiser: adam, learning_rate: 0.001, batch: 4, epochs: 8,
         augmentation: {mirror: true, longest_step: 2, turn_deg: [0.4, 1.5, 0.4]}, seed: 0}
  clips:
    street-00:
      {path: data/demo/raw/kitti-odometry/sequences/00, split: street, use: train,
       truth: data/demo/raw/kitti-odometry/poses/00.txt}
    street-02:
      {path: data/demo/raw/kitti-odometry/sequences/02, split: street, use: validate,
       truth: data/demo/raw/kitti-odometry/poses/02.txt}
  tests:
    street-01: {path: data/demo/raw/kitti-odometry/sequences/01, split: street}

track:
  sequences:
    bird: {path: data/demo/raw/otb/bird, truth: data/demo/raw/otb/bird/groundtruth_rect.txt}
  methods: [fast, paper, meanshift]
  lost_below: 0.4
  features: {type: surf, count: 5000}
  ratio: 0.6
  meanshift: {bins: 16, converged_px: 1, most_iterations: 20}
