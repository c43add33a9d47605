# The samples profile: real excerpts in TIEPOINT_DATA, with networks scaled down for two cores.
profile: samples
device: auto
rendered: []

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

stereo:
  sequences:
    kitti: {path: data/samples/raw/kitti-stereo/training}
  methods: [default, paper, plain]
  detector: {model: data/samples/raw/models/yolo-fastest, size: null, batch: 4}
  features: {type: orb, count: [50, 100, 200, 2000]}

stitch:
  scenes:
    weir: {path: data/samples/raw/panorama/weir, inputs: [weir_1.jpg, weir_2.jpg, weir_3.jpg]}
    railtracks: {path: data/samples/raw/panorama/railtracks, inputs: [P1010517.jpg, P1010520.jpg], methods: [default, sift]}
    temple: {path: data/samples/raw/panorama/temple, inputs: [4.jpg, 5.jpg], methods: [default, sift]}
    futsal: {path: data/samples/raw/panorama/futsal, inputs: [left.jpg, right.jpg], methods: [default, sift]}
    exposure:
      {path: data/samples/raw/panorama/exposure, inputs: [exposure_error_1.jpg, exposure_error_2.jpg],
       methods: [default, sift]}
    office: {path: data/samples/raw/multicam/office, inputs: [left.h265, right.h265], frames: "0:100", methods: [default]}
    walkway: {path: data/samples/raw/multicam/walkway, inputs: [left.mp4, right.mp4], methods: [default, paper, sift]}
  benchmarks:
    oxford: {path: data/samples/raw/oxford}
  methods: [default, paper, hardnet, sift]
  register_every: 10
  patches:
    train: {path: data/samples/raw/kitti-stereo/training/image_2, views: 6, keypoints: 1000, pairs: 40000, seed: 0}
    test: {path: data/samples/raw/panorama/railtracks, views: 6, keypoints: 1000, pairs: 8000, seed: 0}
  validation: data/samples/raw/panorama/weir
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
  sequences:
    kitti-00: {path: data/samples/raw/kitti-odometry/sequences/00, truth: data/samples/raw/kitti-odometry/poses/00.txt}
    kitti-01: {path: data/samples/raw/kitti-odometry/sequences/01, truth: data/samples/raw/kitti-odometry/poses/01.txt}
    kitti-06: {path: data/samples/raw/kitti-odometry/sequences/06, truth: data/samples/raw/kitti-odometry/poses/06.txt}
    kitti-09: {path: data/samples/raw/kitti-odometry/sequences/09, truth: data/samples/raw/kitti-odometry/poses/09.txt}
    redkitchen: {path: data/samples/raw/7scenes/redkitchen/seq-01, truth: data/samples/raw/7scenes/redkitchen/seq-01}
  variants: [deepca-cons, deepca, cnn-lstm]
  networks:
    kitti:
      size: {width: 256, height: 64}
      training:
        {channels: 8, hidden: 128, window: 3, beta: 1000, optimiser: adam, learning_rate: 0.001, batch: 4, epochs: 80,
         augmentation: {mirror: true, longest_step: 2, turn_deg: [0.4, 1.5, 0.4]}, seed: 0}
  clips:
    kitti-09:
      {path: data/samples/raw/kitti-odometry/sequences/09, split: kitti, use: train,
       truth: data/samples/raw/kitti-odometry/poses/09.txt}
    kitti-01:
      {path: data/samples/raw/kitti-odometry/sequences/01, split: kitti, use: validate,
       truth: data/samples/raw/kitti-odometry/poses/01.txt}
  tests:
    kitti-00: {path: data/samples/raw/kitti-odometry/sequences/00, split: kitti}
    kitti-06: {path: data/samples/raw/kitti-odometry/sequences/06, split: kitti}

track:
  sequences:
    mallard-fly:
      {path: data/samples/raw/davis/JPEGImages/480p/mallard-fly,
       truth: data/samples/raw/davis/Annotations/480p/mallard-fly}
    blackswan:
      {path: data/samples/raw/davis/JPEGImages/480p/blackswan,
       truth: data/samples/raw/davis/Annotations/480p/blackswan}
    Bird1: {path: data/samples/raw/otb/Bird1, truth: data/samples/raw/otb/Bird1/groundtruth_rect.txt}
    Bird2: {path: data/samples/raw/otb/Bird2, truth: data/samples/raw/otb/Bird2/groundtruth_rect.txt}
    Crossing: {path: data/samples/raw/otb/Crossing, truth: data/samples/raw/otb/Crossing/groundtruth_rect.txt}
    Deer: {path: data/samples/raw/otb/Deer, truth: data/samples/raw/otb/Deer/groundtruth_rect.txt}
    Skiing: {path: data/samples/raw/otb/Skiing, truth: data/samples/raw/otb/Skiing/groundtruth_rect.txt}
  methods: [default, fast, paper, meanshift]
  features: {type: surf, count: 5000}
  ratio: 0.6
  meanshift: {bins: 16, converged_px: 1, most_iterations: 20}
