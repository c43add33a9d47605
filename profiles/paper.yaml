# The paper profile: full data sets, downloaded (see docs/downloads.md), and the papers' own networks.
profile: paper
device: auto
rendered: []
models: {}
downloads:
  walking_xyz: {set: tum, name: rgbd_dataset_freiburg3_walking_xyz}
  walking_static: {set: tum, name: rgbd_dataset_freiburg3_walking_static}
  walking_rpy: {set: tum, name: rgbd_dataset_freiburg3_walking_rpy}
  walking_halfsphere: {set: tum, name: rgbd_dataset_freiburg3_walking_halfsphere}
  sitting_xyz: {set: tum, name: rgbd_dataset_freiburg3_sitting_xyz}
  sitting_static: {set: tum, name: rgbd_dataset_freiburg3_sitting_static}
  sitting_rpy: {set: tum, name: rgbd_dataset_freiburg3_sitting_rpy}
  sitting_halfsphere: {set: tum, name: rgbd_dataset_freiburg3_sitting_halfsphere}
  crowd: {set: bonn, name: rgbd_bonn_crowd}
  kitti-stereo: {set: kitti-stereo, name: training}
  notredame: {set: brown, name: notredame}
  liberty: {set: brown, name: liberty}
  kitti-00: {set: kitti-odometry, name: "00"}
  kitti-01: {set: kitti-odometry, name: "01"}
  kitti-02: {set: kitti-odometry, name: "02"}
  kitti-03: {set: kitti-odometry, name: "03"}
  kitti-04: {set: kitti-odometry, name: "04"}
  kitti-05: {set: kitti-odometry, name: "05"}
  kitti-06: {set: kitti-odometry, name: "06"}
  kitti-07: {set: kitti-odometry, name: "07"}
  kitti-08: {set: kitti-odometry, name: "08"}
  kitti-09: {set: kitti-odometry, name: "09"}
  kitti-10: {set: kitti-odometry, name: "10"}
  chess-02: {set: 7scenes, name: chess/seq-02}
  blackswan: {set: davis, name: blackswan}
  flamingo: {set: davis, name: flamingo}
  mallard-fly: {set: davis, name: mallard-fly}
  mallard-water: {set: davis, name: mallard-water}
  Bird1: {set: otb, name: Bird1}
  Bird2: {set: otb, name: Bird2}
  ssd300-vgg16: {set: models, name: ssd300-vgg16}
  yolov3: {set: models, name: yolov3}

cull:
  sequences:
    walking_xyz: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_xyz}
    walking_static: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_static}
    walking_rpy: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_rpy}
    walking_halfsphere: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_halfsphere}
    sitting_xyz: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_sitting_xyz}
    sitting_static: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_sitting_static}
    sitting_rpy: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_sitting_rpy}
    sitting_halfsphere: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_sitting_halfsphere}
    crowd: {path: data/paper/raw/bonn/rgbd_bonn_crowd}
  methods: [default, paper, box, none, assume-static]
  detector:
    model: data/paper/raw/models/ssd300-vgg16/ssd300_vgg16_coco-b556d3b4.pth
    score: 0.3
    batch: 16
  features: {type: orb, count: 1000}
  movable: [person, bicycle, car, motorcycle, bus, truck, bird, cat, dog, horse]
  detect_every: 5
  mapping:
    {cell_px: 24, pixel_noise: 0.5, disparity_noise: 0.3, least_inliers: 20, keyframe_share: 0.45, window: 6,
     patience_s: 2, seed: 0}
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
      path: data/paper/raw/kitti-odometry/00/sequences/00
      truth: data/paper/raw/kitti-odometry/00/poses/00.txt
    kitti-01:
      path: data/paper/raw/kitti-odometry/01/sequences/01
      truth: data/paper/raw/kitti-odometry/01/poses/01.txt
    kitti-02:
      path: data/paper/raw/kitti-odometry/02/sequences/02
      truth: data/paper/raw/kitti-odometry/02/poses/02.txt
    kitti-08:
      path: data/paper/raw/kitti-odometry/08/sequences/08
      truth: data/paper/raw/kitti-odometry/08/poses/08.txt
    kitti-09:
      path: data/paper/raw/kitti-odometry/09/sequences/09
      truth: data/paper/raw/kitti-odometry/09/poses/09.txt
  sequences:
    kitti-03: {path: data/paper/raw/kitti-odometry/03/sequences/03}
    kitti-04: {path: data/paper/raw/kitti-odometry/04/sequences/04}
    kitti-05: {path: data/paper/raw/kitti-odometry/05/sequences/05}
    kitti-06: {path: data/paper/raw/kitti-odometry/06/sequences/06}
    kitti-07: {path: data/paper/raw/kitti-odometry/07/sequences/07}
    kitti-10: {path: data/paper/raw/kitti-odometry/10/sequences/10}
  truth:
    kitti-03: data/paper/raw/kitti-odometry/03/poses/03.txt
    kitti-04: data/paper/raw/kitti-odometry/04/poses/04.txt
    kitti-05: data/paper/raw/kitti-odometry/05/poses/05.txt
    kitti-06: data/paper/raw/kitti-odometry/06/poses/06.txt
    kitti-07: data/paper/raw/kitti-odometry/07/poses/07.txt
    kitti-10: data/paper/raw/kitti-odometry/10/poses/10.txt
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
    blackswan: {path: data/paper/raw/davis/blackswan/JPEGImages/480p/blackswan}
    flamingo: {path: data/paper/raw/davis/flamingo/JPEGImages/480p/flamingo}
    mallard-fly: {path: data/paper/raw/davis/mallard-fly/JPEGImages/480p/mallard-fly}
    mallard-water: {path: data/paper/raw/davis/mallard-water/JPEGImages/480p/mallard-water}
    Bird1: {path: data/paper/raw/otb/Bird1}
    Bird2: {path: data/paper/raw/otb/Bird2}
  truth:
    blackswan: data/paper/raw/davis/blackswan/Annotations/480p/blackswan
    flamingo: data/paper/raw/davis/flamingo/Annotations/480p/flamingo
    mallard-fly: data/paper/raw/davis/mallard-fly/Annotations/480p/mallard-fly
    mallard-water: data/paper/raw/davis/mallard-water/Annotations/480p/mallard-water
    Bird1: data/paper/raw/otb/Bird1/groundtruth_rect.txt
    Bird2: data/paper/raw/otb/Bird2/groundtruth_rect.txt
  methods: [paper, meanshift]
  features: {type: surf, count: 5000}
  ratio: 0.6
  meanshift: {bins: 16, converged_px: 0.5, most_iterations: 20}
