# The profile of test_pipeline.py: every stage that a user's own footage needs, on a few frames.
profile: tiny
device: cpu
rendered: []
models: {detr: facebook/detr-resnet-50}
downloads: {}
cull:
  sequences: {room: {path: data/mine/room, frames: "0:3"}}
  methods: [default, paper]
  detector: {model: data/tiny/models/detr, size: 160, score: 0.3}
  features: {type: orb, count: 1000}
  movable: [person, bicycle, car, motorcycle, bus, truck, bird, cat, dog, horse]
  detect_every: 10
  mapping: {seed: 0}
stereo:
  sequences: {pair: {path: data/mine/stereo}}
  methods: [default, paper, plain]
  nearest_share: 0.3
  detector: {model: data/tiny/models/detr, size: 160}
  features: {type: orb, count: [50, 100]}
stitch:
  scenes: {hall: {path: data/mine/hall, inputs: [left.mp4, right.mp4]}}
  benchmarks: {warps: {path: data/mine/warps}}
  methods: [default, paper, sift]
  projection: null
  scale: 1
  leave_out: false
  registration: {keypoints: 1000}
  register_every: 1
  ghosts: {threshold: 30}
  patches:
    train: {path: data/mine/stereo/image_2, views: 1, keypoints: 200, pairs: 200}
    test: {path: data/mine/stereo/image_3, views: 1, keypoints: 200, pairs: 200}
  validation: data/mine/stereo/image_3
  hardnets: {}
  descriptor:
    train: data/tiny/patches/train
    test: data/tiny/patches/test
    network: {channels: [8, 16, 32], metric: 16}
    train_pairs: 100
    test_pairs: 20
    iterations: 3
    batch: 8
odometry:
  sequences:
    drive: {path: data/mine/my drive.mp4, camera: {fx: 360, fy: 360, cx: 319.5, cy: 95.5}, camera_height: 1.65}
  truth: {drive: data/mine/kitti/poses/00.txt}
  geometric: {}
  variants: [deepca]
  splits: [street]
  networks:
    street: {size: {width: 128, height: 64}, training: {channels: 2, hidden: 8, window: 2, epochs: 2}, repeats: 2}
  pretraining: {street: {steps: 20, batch: 2}}
  clips:
    start: {path: data/mine/kitti/sequences/00, truth: data/mine/kitti/poses/00.txt, frames: "6:18", split: street, use: train}
    end: {path: data/mine/kitti/sequences/00, truth: data/mine/kitti/poses/00.txt, frames: "18:24", split: street, use: validate}
  tests: {drive: {path: data/mine/my drive.mp4, split: street}}
track:
  sequences: {bird: {path: data/mine/bird, frames: "0:4"}}
  truth: {bird: data/mine/bird/groundtruth_rect.txt}
  methods: [fast, paper, meanshift]
  lost_below: 0.4
  features: {type: surf, count: 5000}
  ratio: 0.6
  meanshift: {most_iterations: 20}
