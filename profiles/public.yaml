# The public profile: named ranges of public sequences, downloaded, with networks scaled down for a CPU.
profile: public
device: auto
rendered: []
downloads:
  crowd: {set: bonn, name: rgbd_bonn_crowd}
  walking_xyz: {set: tum, name: rgbd_dataset_freiburg3_walking_xyz}
  fr1_rpy: {set: tum, name: rgbd_dataset_freiburg1_rpy}
  kitti-stereo: {set: kitti-stereo, name: training}
  notredame: {set: brown, name: notredame}
  liberty: {set: brown, name: liberty}
  bark: {set: oxford, name: bark}
  bikes: {set: oxford, name: bikes}
  graf: {set: oxford, name: graf}
  leuven: {set: oxford, name: leuven}
  kitti-01: {set: kitti-odometry-grey, name: "01"}
  kitti-06: {set: kitti-odometry-grey, name: "06"}
  kitti-07: {set: kitti-odometry-grey, name: "07"}
  kitti-09: {set: kitti-odometry-grey, name: "09"}
  blackswan: {set: davis, name: blackswan}
  mallard-fly: {set: davis, name: mallard-fly}
  Bird1: {set: otb, name: Bird1}
  Bird2: {set: otb, name: Bird2}
  Crossing: {set: otb, name: Crossing}
  Deer: {set: otb, name: Deer}
  Skiing: {set: otb, name: Skiing}
  yolox-nano: {set: models, name: yolox-nano}

cull:
  sequences:
    crowd:  # Its truth is the marker's. The mount is the calibration that Bonn publishes.
      {path: data/public/raw/bonn/rgbd_bonn_crowd, frames: "120:460", derive_masks: true,
       marker_from_camera: [-0.0113, 0.0111, -0.0098, -0.3889, 2.6784, -1.3281]}
    walking_xyz: {path: data/public/raw/tum/rgbd_dataset_freiburg3_walking_xyz, derive_masks: true}
    fr1_rpy: {path: data/public/raw/tum/rgbd_dataset_freiburg1_rpy, frames: "0:60"}
  methods: [default, paper, box, none]
  detector: {model: data/public/raw/models/yolox-nano/yolox_nano.onnx}

stereo:
  sequences:
    kitti: {path: data/public/raw/kitti-stereo/training, frames: "0:50"}
  methods: [default, paper, plain]
  detector: {model: data/public/raw/models/yolox-nano/yolox_nano.onnx}

stitch:
  benchmarks:
    oxford: {path: data/public/raw/oxford}
  methods: [default, paper, hardnet, sift]
  validation: data/public/raw/kitti-stereo/training/image_2
  descriptor:
    train: data/public/raw/brown/notredame
    test: data/public/raw/brown/liberty
    network: {channels: [16, 32, 64], metric: 128}
    test_pairs: 3000
    iterations: 1500

odometry:
  sequences:
    kitti-06:
      {path: data/public/raw/kitti-odometry-grey/06/sequences/06,
       truth: data/public/raw/kitti-odometry-grey/06/poses/06.txt}
    kitti-07:
      {path: data/public/raw/kitti-odometry-grey/07/sequences/07,
       truth: data/public/raw/kitti-odometry-grey/07/poses/07.txt}
  variants: [deepca-cons, deepca, cnn-lstm]
  networks:
    kitti:
      size: {width: 256, height: 64}
      training: {channels: 8, hidden: 128, window: 3, beta: 1000, optimiser: adam, epochs: 40}
  clips:
    kitti-09:
      {path: data/public/raw/kitti-odometry-grey/09/sequences/09, split: kitti, use: train,
       truth: data/public/raw/kitti-odometry-grey/09/poses/09.txt}
    kitti-01:
      {path: data/public/raw/kitti-odometry-grey/01/sequences/01, split: kitti, use: validate, frames: "0:51",
       truth: data/public/raw/kitti-odometry-grey/01/poses/01.txt}
  tests:
    kitti-06: {path: data/public/raw/kitti-odometry-grey/06/sequences/06, split: kitti}
    kitti-07: {path: data/public/raw/kitti-odometry-grey/07/sequences/07, split: kitti}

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
