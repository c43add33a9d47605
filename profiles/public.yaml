# The public profile: named ranges of public sequences, downloaded, with networks scaled down for a CPU.
profile: public
device: auto
rendered: []
models:
  detr-resnet-50: facebook/detr-resnet-50
downloads:
  crowd: {set: bonn, name: rgbd_bonn_crowd}
  fr1_rpy: {set: tum, name: rgbd_dataset_freiburg1_rpy}
  fr1_xyz: {set: tum, name: rgbd_dataset_freiburg1_xyz}
  kitti-stereo: {set: kitti-stereo, name: training}
  bark: {set: oxford, name: bark}
  bikes: {set: oxford, name: bikes}
  graf: {set: oxford, name: graf}
  leuven: {set: oxford, name: leuven}
  kitti-00: {set: kitti-odometry-grey, name: "00"}
  kitti-06: {set: kitti-odometry-grey, name: "06"}
  kitti-09: {set: kitti-odometry-grey, name: "09"}
  PETS09: {set: mot15, name: PETS09-S2L1}
  blackswan: {set: davis, name: blackswan}
  mallard-fly: {set: davis, name: mallard-fly}
  Bird1: {set: otb, name: Bird1}
  Bird2: {set: otb, name: Bird2}
  Crossing: {set: otb, name: Crossing}
  Deer: {set: otb, name: Deer}
  Skiing: {set: otb, name: Skiing}

cull:
  sequences:
    crowd:  # Its truth is the marker's. The mount is the calibration that Bonn publishes.
      {path: data/public/raw/bonn/rgbd_bonn_crowd, frames: "120:460", derive_masks: true,
       marker_from_camera: [-0.0113, 0.0111, -0.0098, -0.3889, 2.6784, -1.3281]}
    fr1_rpy: {path: data/public/raw/tum/rgbd_dataset_freiburg1_rpy, frames: "0:60"}
  methods: [default, paper, box, none]
  detector: {model: data/public/models/detr-resnet-50}

stereo:
  sequences:
    kitti: {path: data/public/raw/kitti-stereo/training, frames: "1:9"}
  methods: [default, paper, plain]
  detector: {model: data/public/models/detr-resnet-50}

stitch:
  cuts:
    PETS09: {path: data/public/raw/mot15/PETS09-S2L1, frames: "0:63", fps: 7}
  scenes:
    PETS09: {path: data/public/cuts/PETS09, inputs: [left.mp4, right.mp4], methods: [default, paper, sift]}
  benchmarks:
    oxford: {path: data/public/raw/oxford}
  methods: [default, paper, hardnet, sift]
  register_every: 10
  patches:
    train: {path: data/public/raw/kitti-stereo/training/image_2, frames: "1:9", pairs: 40000}
    test: {path: data/public/raw/davis/blackswan/JPEGImages/480p/blackswan, frames: "0:2", pairs: 8000}
  validation: data/public/raw/davis/mallard-fly/JPEGImages/480p/mallard-fly
  descriptor:
    train: data/public/patches/train
    test: data/public/patches/test
    network: {channels: [16, 32, 64], metric: 128}
    test_pairs: 3000
    iterations: 600

odometry:
  sequences:
    kitti-00:
      {path: data/public/raw/kitti-odometry-grey/00/sequences/00, frames: "0:1700",
       truth: data/public/raw/kitti-odometry-grey/00/poses/00.txt}
    kitti-06:
      {path: data/public/raw/kitti-odometry-grey/06/sequences/06, frames: "0:51",
       truth: data/public/raw/kitti-odometry-grey/06/poses/06.txt}
    kitti-09:
      {path: data/public/raw/kitti-odometry-grey/09/sequences/09, frames: "0:600",
       truth: data/public/raw/kitti-odometry-grey/09/poses/09.txt}
    fr1_xyz:
      {path: data/public/raw/tum/rgbd_dataset_freiburg1_xyz,
       truth: data/public/raw/tum/rgbd_dataset_freiburg1_xyz/groundtruth.txt}
  variants: [deepca-cons, deepca, cnn-lstm]
  networks:
    kitti:
      size: {width: 256, height: 64}
      training:
        {channels: 16, hidden: 128, window: 3, beta: 1000, optimiser: adam, learning_rate: 0.0003, batch: 8, epochs: 12,
         augmentation: {skipping_share: 1}}
      repeats: 3
  pretraining:
    kitti: {steps: 4000}
  clips:
    kitti-00:
      {path: data/public/raw/kitti-odometry-grey/00/sequences/00, split: kitti, use: train, frames: "0:1500",
       truth: data/public/raw/kitti-odometry-grey/00/poses/00.txt}
    kitti-00-end:
      {path: data/public/raw/kitti-odometry-grey/00/sequences/00, split: kitti, use: validate, frames: "1500:1700",
       truth: data/public/raw/kitti-odometry-grey/00/poses/00.txt}
  tests:
    kitti-06: {path: data/public/raw/kitti-odometry-grey/06/sequences/06, split: kitti}
    kitti-09: {path: data/public/raw/kitti-odometry-grey/09/sequences/09, split: kitti}

track:
  sequences:
    mallard-fly:
      {path: data/public/raw/davis/mallard-fly/JPEGImages/480p/mallard-fly,
       truth: data/public/raw/davis/mallard-fly/Annotations/480p/mallard-fly}
    blackswan:
      {path: data/public/raw/davis/blackswan/JPEGImages/480p/blackswan,
       truth: data/public/raw/davis/blackswan/Annotations/480p/blackswan}
    Bird1: {path: data/public/raw/otb/Bird1, truth: data/public/raw/otb/Bird1/groundtruth_rect.txt}
    Bird2: {path: data/public/raw/otb/Bird2, truth: data/public/raw/otb/Bird2/groundtruth_rect.txt}
    Crossing: {path: data/public/raw/otb/Crossing, truth: data/public/raw/otb/Crossing/groundtruth_rect.txt}
    Deer: {path: data/public/raw/otb/Deer, truth: data/public/raw/otb/Deer/groundtruth_rect.txt}
    Skiing: {path: data/public/raw/otb/Skiing, truth: data/public/raw/otb/Skiing/groundtruth_rect.txt}
  methods: [default, fast, paper, meanshift]
