# The paper profile: full data sets, downloaded (see docs/downloads.md), and the papers' own networks.
profile: paper
device: auto
rendered: [rendered]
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
  bark: {set: oxford, name: bark}
  bikes: {set: oxford, name: bikes}
  boat: {set: oxford, name: boat}
  graf: {set: oxford, name: graf}
  leuven: {set: oxford, name: leuven}
  trees: {set: oxford, name: trees}
  ubc: {set: oxford, name: ubc}
  wall: {set: oxford, name: wall}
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
  fire-01: {set: 7scenes, name: fire/seq-01}
  fire-02: {set: 7scenes, name: fire/seq-02}
  fire-03: {set: 7scenes, name: fire/seq-03}
  fire-04: {set: 7scenes, name: fire/seq-04}
  office-01: {set: 7scenes, name: office/seq-01}
  office-02: {set: 7scenes, name: office/seq-02}
  office-03: {set: 7scenes, name: office/seq-03}
  office-04: {set: 7scenes, name: office/seq-04}
  redkitchen-01: {set: 7scenes, name: redkitchen/seq-01}
  redkitchen-02: {set: 7scenes, name: redkitchen/seq-02}
  redkitchen-03: {set: 7scenes, name: redkitchen/seq-03}
  redkitchen-04: {set: 7scenes, name: redkitchen/seq-04}
  stairs-01: {set: 7scenes, name: stairs/seq-01}
  stairs-02: {set: 7scenes, name: stairs/seq-02}
  stairs-03: {set: 7scenes, name: stairs/seq-03}
  stairs-04: {set: 7scenes, name: stairs/seq-04}
  chess-02: {set: 7scenes, name: chess/seq-02}
  heads-01: {set: 7scenes, name: heads/seq-01}
  pumpkin-01: {set: 7scenes, name: pumpkin/seq-01}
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
    walking_xyz: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_xyz, derive_masks: true}
    walking_static: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_static, derive_masks: true}
    walking_rpy: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_rpy, derive_masks: true}
    walking_halfsphere: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_walking_halfsphere, derive_masks: true}
    sitting_xyz: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_sitting_xyz}
    sitting_static: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_sitting_static}
    sitting_rpy: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_sitting_rpy}
    sitting_halfsphere: {path: data/paper/raw/tum/rgbd_dataset_freiburg3_sitting_halfsphere}
    crowd:  # Its truth is the marker's. The mount is the calibration that Bonn publishes.
      {path: data/paper/raw/bonn/rgbd_bonn_crowd, derive_masks: true,
       marker_from_camera: [-0.0113, 0.0111, -0.0098, -0.3889, 2.6784, -1.3281]}
  methods: [default, paper, box, none, assume-static]
  detector:
    model: data/paper/raw/models/ssd300-vgg16/ssd300_vgg16_coco-b556d3b4.pth
    score: 0.3
    batch: 16
  features: {type: orb, count: 1000}

stereo:
  sequences:
    kitti: {path: data/paper/raw/kitti-stereo/training}
  methods: [default, paper, plain]
  detector: {model: data/paper/raw/models/yolov3, size: null, batch: 4}
  features: {type: orb, count: [50, 100, 200]}

stitch:
  scenes:  # The paper's station footage is not public.
    hall: {path: data/paper/rendered/multicam/hall, inputs: [left.mp4, right.mp4], methods: [default, paper, sift]}
  benchmarks:
    oxford: {path: data/paper/raw/oxford}
  methods: [default, paper, hardnet, sift]
  register_every: 1
  patches:
    free: {path: data/paper/rendered/photos/free, views: 8, keypoints: 1200, narrowest: 0.5, pairs: 1000, seed: 0}
  validation: data/paper/rendered/photos/test
  hardnets:
    free: {path: data/paper/patches/free, channels: [16, 32, 48], iterations: 4000, batch: 256, learning_rate: 0.003}
    brown: {path: data/paper/raw/brown/notredame, channels: [32, 64, 128], iterations: 50000, batch: 1024}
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
  sequences:
    kitti-03:
      {path: data/paper/raw/kitti-odometry/03/sequences/03,
       truth: data/paper/raw/kitti-odometry/03/poses/03.txt}
    kitti-04:
      {path: data/paper/raw/kitti-odometry/04/sequences/04,
       truth: data/paper/raw/kitti-odometry/04/poses/04.txt}
    kitti-05:
      {path: data/paper/raw/kitti-odometry/05/sequences/05,
       truth: data/paper/raw/kitti-odometry/05/poses/05.txt}
    kitti-06:
      {path: data/paper/raw/kitti-odometry/06/sequences/06,
       truth: data/paper/raw/kitti-odometry/06/poses/06.txt}
    kitti-07:
      {path: data/paper/raw/kitti-odometry/07/sequences/07,
       truth: data/paper/raw/kitti-odometry/07/poses/07.txt}
    kitti-10:
      {path: data/paper/raw/kitti-odometry/10/sequences/10,
       truth: data/paper/raw/kitti-odometry/10/poses/10.txt}
    chess-02: {path: data/paper/raw/7scenes/chess/seq-02, truth: data/paper/raw/7scenes/chess/seq-02}
    heads-01: {path: data/paper/raw/7scenes/heads/seq-01, truth: data/paper/raw/7scenes/heads/seq-01}
    pumpkin-01: {path: data/paper/raw/7scenes/pumpkin/seq-01, truth: data/paper/raw/7scenes/pumpkin/seq-01}
  variants: [deepca-cons, deepca, cnn-lstm]
  networks:
    kitti:
      size: {width: 1280, height: 384}
      training:
        {channels: 64, hidden: 1000, window: 5, beta: 100, optimiser: sgd, learning_rate: 0.001, batch: 4, epochs: 100,
         augmentation: {mirror: true, longest_step: 2, turn_deg: [0.4, 1.5, 0.4]}, seed: 0}
    seven-scenes:
      size: {width: 1280, height: 384}
      training:
        {channels: 64, hidden: 1000, window: 5, beta: 10, optimiser: sgd, learning_rate: 0.001, batch: 4, epochs: 100,
         augmentation: {mirror: true, longest_step: 2, turn_deg: [0.4, 1.5, 0.4]}, seed: 0}
  pretraining:
    kitti: {steps: 50000, batch: 8, learning_rate: 0.0003}
    seven-scenes: {steps: 50000, batch: 8, learning_rate: 0.0003}
  clips:
    kitti-00:
      {path: data/paper/raw/kitti-odometry/00/sequences/00, split: kitti, use: train,
       truth: data/paper/raw/kitti-odometry/00/poses/00.txt}
    kitti-01:
      {path: data/paper/raw/kitti-odometry/01/sequences/01, split: kitti, use: train,
       truth: data/paper/raw/kitti-odometry/01/poses/01.txt}
    kitti-02:
      {path: data/paper/raw/kitti-odometry/02/sequences/02, split: kitti, use: train,
       truth: data/paper/raw/kitti-odometry/02/poses/02.txt}
    kitti-08:
      {path: data/paper/raw/kitti-odometry/08/sequences/08, split: kitti, use: train,
       truth: data/paper/raw/kitti-odometry/08/poses/08.txt, frames: "0:3500"}
    kitti-09:
      {path: data/paper/raw/kitti-odometry/09/sequences/09, split: kitti, use: train,
       truth: data/paper/raw/kitti-odometry/09/poses/09.txt}
    kitti-08-end:
      {path: data/paper/raw/kitti-odometry/08/sequences/08, split: kitti, use: validate,
       truth: data/paper/raw/kitti-odometry/08/poses/08.txt, frames: "3500:"}
    fire-01:
      {path: data/paper/raw/7scenes/fire/seq-01, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/fire/seq-01}
    fire-02:
      {path: data/paper/raw/7scenes/fire/seq-02, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/fire/seq-02}
    fire-03:
      {path: data/paper/raw/7scenes/fire/seq-03, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/fire/seq-03}
    fire-04:
      {path: data/paper/raw/7scenes/fire/seq-04, split: seven-scenes, use: validate,
       truth: data/paper/raw/7scenes/fire/seq-04}
    office-01:
      {path: data/paper/raw/7scenes/office/seq-01, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/office/seq-01}
    office-02:
      {path: data/paper/raw/7scenes/office/seq-02, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/office/seq-02}
    office-03:
      {path: data/paper/raw/7scenes/office/seq-03, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/office/seq-03}
    office-04:
      {path: data/paper/raw/7scenes/office/seq-04, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/office/seq-04}
    redkitchen-01:
      {path: data/paper/raw/7scenes/redkitchen/seq-01, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/redkitchen/seq-01}
    redkitchen-02:
      {path: data/paper/raw/7scenes/redkitchen/seq-02, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/redkitchen/seq-02}
    redkitchen-03:
      {path: data/paper/raw/7scenes/redkitchen/seq-03, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/redkitchen/seq-03}
    redkitchen-04:
      {path: data/paper/raw/7scenes/redkitchen/seq-04, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/redkitchen/seq-04}
    stairs-01:
      {path: data/paper/raw/7scenes/stairs/seq-01, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/stairs/seq-01}
    stairs-02:
      {path: data/paper/raw/7scenes/stairs/seq-02, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/stairs/seq-02}
    stairs-03:
      {path: data/paper/raw/7scenes/stairs/seq-03, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/stairs/seq-03}
    stairs-04:
      {path: data/paper/raw/7scenes/stairs/seq-04, split: seven-scenes, use: train,
       truth: data/paper/raw/7scenes/stairs/seq-04}
  tests:
    kitti-03: {path: data/paper/raw/kitti-odometry/03/sequences/03, split: kitti}
    kitti-04: {path: data/paper/raw/kitti-odometry/04/sequences/04, split: kitti}
    kitti-05: {path: data/paper/raw/kitti-odometry/05/sequences/05, split: kitti}
    kitti-06: {path: data/paper/raw/kitti-odometry/06/sequences/06, split: kitti}
    kitti-07: {path: data/paper/raw/kitti-odometry/07/sequences/07, split: kitti}
    kitti-10: {path: data/paper/raw/kitti-odometry/10/sequences/10, split: kitti}
    chess-02: {path: data/paper/raw/7scenes/chess/seq-02, split: seven-scenes}
    heads-01: {path: data/paper/raw/7scenes/heads/seq-01, split: seven-scenes}
    pumpkin-01: {path: data/paper/raw/7scenes/pumpkin/seq-01, split: seven-scenes}

track:
  sequences:
    blackswan:
      {path: data/paper/raw/davis/blackswan/JPEGImages/480p/blackswan,
       truth: data/paper/raw/davis/blackswan/Annotations/480p/blackswan}
    flamingo:
      {path: data/paper/raw/davis/flamingo/JPEGImages/480p/flamingo,
       truth: data/paper/raw/davis/flamingo/Annotations/480p/flamingo}
    mallard-fly:
      {path: data/paper/raw/davis/mallard-fly/JPEGImages/480p/mallard-fly,
       truth: data/paper/raw/davis/mallard-fly/Annotations/480p/mallard-fly}
    mallard-water:
      {path: data/paper/raw/davis/mallard-water/JPEGImages/480p/mallard-water,
       truth: data/paper/raw/davis/mallard-water/Annotations/480p/mallard-water}
    Bird1: {path: data/paper/raw/otb/Bird1, truth: data/paper/raw/otb/Bird1/groundtruth_rect.txt}
    Bird2: {path: data/paper/raw/otb/Bird2, truth: data/paper/raw/otb/Bird2/groundtruth_rect.txt}
  methods: [default, fast, paper, meanshift]
  features: {type: surf, count: 5000}
  ratio: 0.6
  meanshift: {bins: 16, converged_px: 1, most_iterations: 20}
