# The one definition of the pipeline. docs/pipeline.md explains it.
# A stage's first dependency is its order: its calls, its settings, and the fingerprint of its code.
# `meta.gpu` marks the stages that may run a network, which the flows send to CUDA workers.

vars:  # So that a profile may leave these out.
  - models: {}
    downloads: {}
    cull: {sequences: {}}
    stereo: {sequences: {}}
    stitch: {patches: {}, hardnets: {}, benchmarks: {}, cuts: {}, scenes: {}}
    odometry: {sequences: {}, networks: {}, encoders: {}, pretraining: {}, clips: {}, tests: {}}
    track: {sequences: {}, seasons: {}}

params:
  - params.yaml

stages:
  plan:
    cmd: python -m stages.plan
    always_changed: true
    outs: ["data/${profile}/plan"]

  render:
    foreach: ${rendered}
    do:
      cmd: python -m stages 'render@${item}'
      deps: ["data/${profile}/plan/render@${item}.json"]
      outs: ["data/${profile}/${item}"]

  model:
    foreach: ${models}
    do:
      cmd: python -m stages 'model@${key}'
      deps: ["data/${profile}/plan/model@${key}.json"]
      outs: ["data/${profile}/models/${key}"]

  download:
    foreach: ${downloads}
    do:
      cmd: python -m stages 'download@${key}'
      deps: ["data/${profile}/plan/download@${key}.json"]
      outs:
        - data/${profile}/raw/${item.set}/${item.name}: {persist: true}

  # 1. Cull keypoints on moving objects

  cull_source:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages 'cull_source@${key}'
      deps:
        - data/${profile}/plan/cull_source@${key}.json
        - ${item.path}
      outs: ["data/${profile}/cull/${key}/source"]

  cull_detect:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages 'cull_detect@${key}'
      meta: {gpu: true}
      deps:
        - data/${profile}/plan/cull_detect@${key}.json
        - ${item.path}
        - ${cull.detector.model}
      outs: ["data/${profile}/cull/${key}/detections.parquet"]

  cull_extract:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages 'cull_extract@${key}'
      deps:
        - data/${profile}/plan/cull_extract@${key}.json
        - ${item.path}
      outs: ["data/${profile}/cull/${key}/features"]

  cull:
    matrix:
      sequence: ${cull.sequences}
      method: ${cull.methods}
    cmd: python -m stages 'cull@${key}'
    deps:
      - data/${profile}/plan/cull@${key}.json
      - data/${profile}/cull/${item.sequence}/source
      - data/${profile}/cull/${item.sequence}/detections.parquet
      - data/${profile}/cull/${item.sequence}/features
    outs: ["data/${profile}/cull/${item.sequence}/runs/${item.method}"]

  cull_masks:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages 'cull_masks@${key}'
      deps:
        - data/${profile}/plan/cull_masks@${key}.json
        - ${item.path}
      outs: ["data/${profile}/cull/${key}/moving"]

  cull_score:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages 'cull_score@${key}'
      deps:
        - data/${profile}/plan/cull_score@${key}.json
        - ${item.path}
        - data/${profile}/cull/${key}/runs
        - data/${profile}/cull/${key}/moving
      outs:
        - reports/${profile}/results/cull/${key}/pictures
        - reports/${profile}/results/cull/${key}/about.json: {cache: false}
        - reports/${profile}/results/cull/${key}/metrics.json: {cache: false}
      metrics:
        - reports/${profile}/results/cull/${key}/headline.json: {cache: false}
      plots:
        - reports/${profile}/results/cull/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: frame, y: kept_keypoints}

  # 2. Match stereo pairs by object

  stereo_source:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages 'stereo_source@${key}'
      deps:
        - data/${profile}/plan/stereo_source@${key}.json
        - ${item.path}
      outs: ["data/${profile}/stereo/${key}/source"]

  stereo_detect:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages 'stereo_detect@${key}'
      meta: {gpu: true}
      deps:
        - data/${profile}/plan/stereo_detect@${key}.json
        - ${item.path}
        - ${stereo.detector.model}
      outs: ["data/${profile}/stereo/${key}/detections.parquet"]

  stereo_extract:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages 'stereo_extract@${key}'
      deps:
        - data/${profile}/plan/stereo_extract@${key}.json
        - ${item.path}
      outs: ["data/${profile}/stereo/${key}/features"]

  stereo:
    matrix:
      sequence: ${stereo.sequences}
      method: ${stereo.methods}
    cmd: python -m stages 'stereo@${key}'
    deps:
      - data/${profile}/plan/stereo@${key}.json
      - data/${profile}/stereo/${item.sequence}/source
      - data/${profile}/stereo/${item.sequence}/detections.parquet
      - data/${profile}/stereo/${item.sequence}/features
    outs: ["data/${profile}/stereo/${item.sequence}/runs/${item.method}"]

  stereo_score:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages 'stereo_score@${key}'
      deps:
        - data/${profile}/plan/stereo_score@${key}.json
        - ${item.path}
        - data/${profile}/stereo/${key}/detections.parquet
        - data/${profile}/stereo/${key}/runs
      outs:
        - reports/${profile}/results/stereo/${key}/pictures
        - reports/${profile}/results/stereo/${key}/about.json: {cache: false}
        - reports/${profile}/results/stereo/${key}/metrics.json: {cache: false}
      metrics:
        - reports/${profile}/results/stereo/${key}/headline.json: {cache: false}
      plots:
        - reports/${profile}/results/stereo/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: keypoints, y: accuracy}

  # 3. Stitch with a learned descriptor

  patches:
    foreach: ${stitch.patches}
    do:
      cmd: python -m stages 'patches@${key}'
      deps:
        - data/${profile}/plan/patches@${key}.json
        - ${item.path}
      outs: ["data/${profile}/patches/${key}"]

  descriptor_train:
    cmd: python -m stages descriptor_train
    meta: {gpu: true}
    deps:
      - data/${profile}/plan/descriptor_train.json
      - ${stitch.descriptor.train}
      - ${stitch.descriptor.test}
    outs: ["data/${profile}/weights/descriptors/paper"]

  hardnet_train:
    foreach: ${stitch.hardnets}
    do:
      cmd: python -m stages 'hardnet_train@${key}'
      meta: {gpu: true}
      deps:
        - data/${profile}/plan/hardnet_train@${key}.json
        - ${item.path}
      outs: ["data/${profile}/weights/descriptors/hardnet-${key}"]

  descriptor_score:
    cmd: python -m stages descriptor_score
    meta: {gpu: true}
    deps:
      - data/${profile}/plan/descriptor_score.json
      - data/${profile}/weights/descriptors
      - ${stitch.descriptor.test}
      - ${stitch.validation}
    outs:
      - reports/${profile}/results/descriptors/pictures
      - reports/${profile}/results/descriptors/about.json: {cache: false}
      - reports/${profile}/results/descriptors/metrics.json: {cache: false}
    plots:
      - reports/${profile}/results/descriptors/plot.csv:
          {cache: false, template: reports/by-method.json, x: iteration, y: share}

  register_source:
    foreach: ${stitch.benchmarks}
    do:
      cmd: python -m stages 'register_source@${key}'
      deps:
        - data/${profile}/plan/register_source@${key}.json
        - ${item.path}
      outs: ["data/${profile}/register/${key}/source"]

  register_extract:
    foreach: ${stitch.benchmarks}
    do:
      cmd: python -m stages 'register_extract@${key}'
      deps:
        - data/${profile}/plan/register_extract@${key}.json
        - ${item.path}
      outs: ["data/${profile}/register/${key}/features"]

  register:
    matrix:
      sequence: ${stitch.benchmarks}
      method: ${stitch.methods}
    cmd: python -m stages 'register@${key}'
    meta: {gpu: true}
    deps:
      - data/${profile}/plan/register@${key}.json
      - data/${profile}/register/${item.sequence}/source
      - data/${profile}/register/${item.sequence}/features
      - data/${profile}/weights/descriptors/${item.method}
    outs: ["data/${profile}/register/${item.sequence}/runs/${item.method}"]

  register_score:
    foreach: ${stitch.benchmarks}
    do:
      cmd: python -m stages 'register_score@${key}'
      deps:
        - data/${profile}/plan/register_score@${key}.json
        - ${item.path}
        - data/${profile}/register/${key}/runs
      outs:
        - reports/${profile}/results/register/${key}/pictures
        - reports/${profile}/results/register/${key}/about.json: {cache: false}
        - reports/${profile}/results/register/${key}/metrics.json: {cache: false}
      metrics:
        - reports/${profile}/results/register/${key}/headline.json: {cache: false}
      plots:
        - reports/${profile}/results/register/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: pair, y: correct}

  cut:
    foreach: ${stitch.cuts}
    do:
      cmd: python -m stages 'cut@${key}'
      deps:
        - data/${profile}/plan/cut@${key}.json
        - ${item.path}
      outs: ["data/${profile}/cuts/${key}"]

  stitch_source:
    foreach: ${stitch.scenes}
    do:
      cmd: python -m stages 'stitch_source@${key}'
      deps:
        - data/${profile}/plan/stitch_source@${key}.json
        - ${item.path}
      outs: ["data/${profile}/stitch/${key}/source"]

  stitch_extract:
    foreach: ${stitch.scenes}
    do:
      cmd: python -m stages 'stitch_extract@${key}'
      deps:
        - data/${profile}/plan/stitch_extract@${key}.json
        - ${item.path}
      outs: ["data/${profile}/stitch/${key}/features"]

  stitch:
    matrix:
      sequence: ${stitch.scenes}
      method: ${stitch.methods}
    cmd: python -m stages 'stitch@${key}'
    meta: {gpu: true}
    deps:
      - data/${profile}/plan/stitch@${key}.json
      - data/${profile}/stitch/${item.sequence}/source
      - data/${profile}/stitch/${item.sequence}/features
      - data/${profile}/weights/descriptors/${item.method}
    outs: ["data/${profile}/stitch/${item.sequence}/runs/${item.method}"]

  stitch_score:
    foreach: ${stitch.scenes}
    do:
      cmd: python -m stages 'stitch_score@${key}'
      deps:
        - data/${profile}/plan/stitch_score@${key}.json
        - ${item.path}
        - data/${profile}/stitch/${key}/runs
      outs:
        - reports/${profile}/results/stitch/${key}/pictures
        - reports/${profile}/results/stitch/${key}/about.json: {cache: false}
        - reports/${profile}/results/stitch/${key}/metrics.json: {cache: false}
      metrics:
        - reports/${profile}/results/stitch/${key}/headline.json: {cache: false}

  # 4. Visual odometry

  odometry_clip:
    foreach: ${odometry.clips}
    do:
      cmd: python -m stages 'odometry_clip@${key}'
      deps:
        - data/${profile}/plan/odometry_clip@${key}.json
        - ${item.path}
      outs: ["data/${profile}/clips/${item.split}/${item.use}/${key}"]

  odometry_encoder:
    foreach: ${odometry.encoders}
    do:
      cmd: python -m stages 'odometry_encoder@${key}'
      deps:
        - data/${profile}/plan/odometry_encoder@${key}.json
        - ${item}
      outs: ["data/${profile}/clips/${key}/encoder.safetensors"]

  odometry_pretrain:
    foreach: ${odometry.pretraining}
    do:
      cmd: python -m stages 'odometry_pretrain@${key}'
      meta: {gpu: true}
      deps:
        - data/${profile}/plan/odometry_pretrain@${key}.json
        - data/${profile}/clips/${key}/train
      outs: ["data/${profile}/clips/${key}/encoder.safetensors"]

  odometry_train:
    matrix:
      split: ${odometry.networks}
      variant: ${odometry.variants}
    cmd: python -m stages 'odometry_train@${key}'
    meta: {gpu: true}
    deps:
      - data/${profile}/plan/odometry_train@${key}.json
      - data/${profile}/clips/${item.split}
    outs: ["data/${profile}/weights/odometry/${item.split}/${item.variant}"]

  odometry_curves:
    foreach: ${odometry.networks}
    do:
      cmd: python -m stages 'odometry_curves@${key}'
      deps:
        - data/${profile}/plan/odometry_curves@${key}.json
        - data/${profile}/weights/odometry/${key}
      outs:
        - reports/${profile}/results/odometry-training/${key}/pictures
        - reports/${profile}/results/odometry-training/${key}/about.json: {cache: false}
        - reports/${profile}/results/odometry-training/${key}/metrics.json: {cache: false}
      plots:
        - reports/${profile}/results/odometry-training/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: epoch, y: validation_loss}

  odometry:
    foreach: ${odometry.sequences}
    do:
      cmd: python -m stages 'odometry@${key}'
      deps:
        - data/${profile}/plan/odometry@${key}.json
        - ${item.path}
      outs: ["data/${profile}/odometry/${key}/runs/default"]

  odometry_network:
    foreach: ${odometry.tests}
    do:
      cmd: python -m stages 'odometry_network@${key}'
      meta: {gpu: true}
      deps:
        - data/${profile}/plan/odometry_network@${key}.json
        - ${item.path}
        - data/${profile}/weights/odometry/${item.split}
      outs: ["data/${profile}/odometry/${key}/networks"]

  odometry_score:
    foreach: ${odometry.sequences}
    do:
      cmd: python -m stages 'odometry_score@${key}'
      deps:
        - data/${profile}/plan/odometry_score@${key}.json
        - data/${profile}/odometry/${key}
      outs:
        - reports/${profile}/results/odometry/${key}/pictures
        - reports/${profile}/results/odometry/${key}/about.json: {cache: false}
        - reports/${profile}/results/odometry/${key}/metrics.json: {cache: false}
      metrics:
        - reports/${profile}/results/odometry/${key}/headline.json: {cache: false}
      plots:
        - reports/${profile}/results/odometry/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: x, y: z}

  # 5. Track birds

  track_source:
    foreach: ${track.sequences}
    do:
      cmd: python -m stages 'track_source@${key}'
      deps:
        - data/${profile}/plan/track_source@${key}.json
        - ${item.path}
      outs: ["data/${profile}/track/${key}/source"]

  track:
    matrix:
      sequence: ${track.sequences}
      method: ${track.methods}
    cmd: python -m stages 'track@${key}'
    meta: {gpu: true}
    deps:
      - data/${profile}/plan/track@${key}.json
      - data/${profile}/track/${item.sequence}/source
    outs: ["data/${profile}/track/${item.sequence}/runs/${item.method}"]

  track_score:
    foreach: ${track.sequences}
    do:
      cmd: python -m stages 'track_score@${key}'
      deps:
        - data/${profile}/plan/track_score@${key}.json
        - ${item.path}
        - data/${profile}/track/${key}/runs
      outs:
        - reports/${profile}/results/track/${key}/pictures
        - reports/${profile}/results/track/${key}/about.json: {cache: false}
        - reports/${profile}/results/track/${key}/metrics.json: {cache: false}
      metrics:
        - reports/${profile}/results/track/${key}/headline.json: {cache: false}
      plots:
        - reports/${profile}/results/track/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: frame, y: confidence}

  track_season:
    foreach: ${track.seasons}
    do:
      cmd: python -m stages 'track_season@${key}'
      deps:
        - data/${profile}/plan/track_season@${key}.json
        - data/${profile}/track
      outs: ["data/${profile}/seasons/${key}"]

  report:
    cmd: python -m stages report
    deps:
      - data/${profile}/plan/report.json
      - reports/${profile}/results
    outs:
      - reports/${profile}/index.html: {cache: false}

  figures:
    cmd: python -m stages figures
    deps:
      - data/${profile}/plan/figures.json
      - reports/${profile}/results
    outs: ["reports/${profile}/figures"]
