# The paper profile: full data sets under data/paper/raw (see docs/data.md), and the papers' own networks.
profile: paper
device: auto
rendered: []
models:
  ssd300-vgg16: ssd300-vgg16

cull:
  sequences:
    walking_xyz: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_xyz}
    walking_static: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_static}
    walking_rpy: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_rpy}
    walking_halfsphere: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_halfsphere}
    crowd: {path: data/paper/raw/tum/rgbd_bonn_crowd}
  methods: [paper, box, none]
  detector: {model: data/paper/models/ssd300-vgg16/ssd300-vgg16.pth, score: 0.3, batch: 16}
  features: {type: orb, count: 1000}
  movable: [person, bicycle, car, motorcycle, bus, truck, bird, cat, dog, horse]
  odometry: {inlier_px: 2.5, least_inliers: 20, keyframes: 8, keyframe_share: 0.3, fastest_m_s: 3, patience_frames: 10}

stereo:
  sequences:
    kitti: {path: data/paper/raw/kitti-stereo/training}
  methods: [paper, plain]
  detector: {model: data/paper/raw/models/yolov3, size: null, score: 0.5, batch: 4}
  features: {type: orb, count: [50, 100, 200]}

stitch:
  scenes: {}  # The paper's station footage is not public.
  benchmarks: {}
  methods: [paper, sift]
  registration: {keypoints: 4000, ratio: 0.8, inlier_px: 3.0, least_inliers: 15}
  register_every: 1
  ghosts: {threshold: 30, tolerance_px: 2, least_area_px: 150}
  patches: {}
  descriptor:
    train: data/paper/raw/brown/notredame
    test: data/paper/raw/brown/liberty
    network: {channels: [64, 128, 256], descriptor: 128, metric: 256}
    train_pairs: 30000
    test_pairs: 10000
    matching_share: 0.6
    iterations: 30000
    batch: 128
    learning_rate: 0.01
    momentum: 0.9
    weight_decay: 0.005
    seed: 0

odometry:
  train:
    kitti-00:
      path: data/paper/raw/kitti-odometry/sequences/00
      truth: data/paper/raw/kitti-odometry/poses/00.txt
    kitti-01:
      path: data/paper/raw/kitti-odometry/sequences/01
      truth: data/paper/raw/kitti-odometry/poses/01.txt
    kitti-02:
      path: data/paper/raw/kitti-odometry/sequences/02
      truth: data/paper/raw/kitti-odometry/poses/02.txt
    kitti-08:
      path: data/paper/raw/kitti-odometry/sequences/08
      truth: data/paper/raw/kitti-odometry/poses/08.txt
    kitti-09:
      path: data/paper/raw/kitti-odometry/sequences/09
      truth: data/paper/raw/kitti-odometry/poses/09.txt
  sequences:
    kitti-03: {path: data/paper/raw/kitti-odometry/sequences/03}
    kitti-04: {path: data/paper/raw/kitti-odometry/sequences/04}
    kitti-05: {path: data/paper/raw/kitti-odometry/sequences/05}
    kitti-06: {path: data/paper/raw/kitti-odometry/sequences/06}
    kitti-07: {path: data/paper/raw/kitti-odometry/sequences/07}
    kitti-10: {path: data/paper/raw/kitti-odometry/sequences/10}
  truth:
    kitti-03: data/paper/raw/kitti-odometry/poses/03.txt
    kitti-04: data/paper/raw/kitti-odometry/poses/04.txt
    kitti-05: data/paper/raw/kitti-odometry/poses/05.txt
    kitti-06: data/paper/raw/kitti-odometry/poses/06.txt
    kitti-07: data/paper/raw/kitti-odometry/poses/07.txt
    kitti-10: data/paper/raw/kitti-odometry/poses/10.txt
  variants: [deepca-cons, deepca, cnn-lstm]
  size: {width: 1280, height: 384}
  training:
    channels: 64
    hidden: 1000
    window: 5
    beta: 100
    optimiser: sgd
    learning_rate: 0.001
    batch: 4
    epochs: 100
    seed: 0

track:
  sequences:
    blackswan: {path: data/paper/raw/davis/JPEGImages/480p/blackswan}
    flamingo: {path: data/paper/raw/davis/JPEGImages/480p/flamingo}
    mallard-fly: {path: data/paper/raw/davis/JPEGImages/480p/mallard-fly}
    mallard-water: {path: data/paper/raw/davis/JPEGImages/480p/mallard-water}
    Bird1: {path: data/paper/raw/otb/Bird1}
    Bird2: {path: data/paper/raw/otb/Bird2}
  truth:
    blackswan: data/paper/raw/davis/Annotations/480p/blackswan
    flamingo: data/paper/raw/davis/Annotations/480p/flamingo
    mallard-fly: data/paper/raw/davis/Annotations/480p/mallard-fly
    mallard-water: data/paper/raw/davis/Annotations/480p/mallard-water
    Bird1: data/paper/raw/otb/Bird1/groundtruth_rect.txt
    Bird2: data/paper/raw/otb/Bird2/groundtruth_rect.txt
  methods: [paper, meanshift]
  features: {type: surf, count: 5000}
  ratio: 0.6
  meanshift: {bins: 16, converged_px: 0.5, most_iterations: 20}
