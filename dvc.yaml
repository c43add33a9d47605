# The one definition of the pipeline. docs/pipeline.md explains it.
# `make deps` rewrites the files listed after each "# imports of" line.
# `meta.gpu` marks the stages that run a network, which the flows send to CUDA workers.

stages:
  check:
    cmd: python -m stages.check
    deps: [
      params.yaml,
      # imports of stages.check
      stages/check.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
      tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/lens.py,
      tiepoint/core/pixels.py, tiepoint/core/poses.py, tiepoint/core/progress.py, tiepoint/core/rectification.py,
      tiepoint/core/settings.py, tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/detectors/base.py,
      tiepoint/detectors/coco.py, tiepoint/features/corners.py, tiepoint/features/disparity.py,
      tiepoint/features/matching.py, tiepoint/features/orb.py, tiepoint/features/registry.py, tiepoint/io/images.py,
      tiepoint/io/video.py, tiepoint/lab/downloads/catalogue.py, tiepoint/lab/training/descriptor/settings.py,
      tiepoint/masking/low_resolution.py, tiepoint/masking/methods.py, tiepoint/masking/motion.py,
      tiepoint/masking/objects.py, tiepoint/masking/rule_culler.py, tiepoint/masking/scene_culler.py,
      tiepoint/masking/segmenter.py, tiepoint/masking/settings.py, tiepoint/masking/verdicts.py,
      tiepoint/papers/class_filter.py, tiepoint/papers/deepca/settings.py, tiepoint/papers/depth_clusters.py,
      tiepoint/papers/meanshift.py, tiepoint/papers/surf_meanshift.py, tiepoint/slam/adjust.py,
      tiepoint/slam/history.py, tiepoint/slam/map.py, tiepoint/slam/odometry_settings.py,
      tiepoint/slam/pnp_odometry.py, tiepoint/slam/pose.py, tiepoint/slam/sensor.py, tiepoint/slam/settings.py,
      tiepoint/slam/tracker.py, tiepoint/sources/footage.py, tiepoint/sources/synchronise.py,
      tiepoint/stereo/alignment.py, tiepoint/stereo/methods.py, tiepoint/stereo/objects.py,
      tiepoint/stereo/results.py, tiepoint/stereo/row_matcher.py, tiepoint/stereo/settings.py,
      tiepoint/stereo/surface.py, tiepoint/stitching/settings.py, tiepoint/tracking/appearance.py,
      tiepoint/tracking/boxes.py, tiepoint/tracking/cells.py, tiepoint/tracking/colours.py,
      tiepoint/tracking/correlation.py, tiepoint/tracking/methods.py, tiepoint/tracking/motion.py,
      tiepoint/tracking/settings.py, tiepoint/tracking/tracker.py]
    outs:
      - data/${profile}/checked

  render:
    foreach: ${rendered}
    do:
      cmd: python -m stages.render '${item}'
      deps: [
        # imports of stages.render
        stages/render.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py, tiepoint/core/poses.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
        tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/trajectories.py, tiepoint/io/video.py,
        tiepoint/lab/demo/photos.py, tiepoint/lab/demo/render.py, tiepoint/lab/demo/scenes.py,
        tiepoint/sources/footage.py, tiepoint/sources/otb.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/${item}

  model:
    foreach: ${models}
    do:
      cmd: python -m stages.model '${key}'
      params: ["models.${key}"]
      deps: [
        # imports of stages.model
        stages/model.py, stages/workspace.py, tiepoint/core/device.py, tiepoint/core/errors.py,
        tiepoint/core/settings.py, tiepoint/detectors/base.py, tiepoint/detectors/coco.py, tiepoint/detectors/hub.py,
        tiepoint/io/outputs.py]
      outs:
        - data/${profile}/models/${key}

  download:
    foreach: ${downloads}
    do:
      cmd: python -m stages.download '${key}'
      params: ["downloads.${key}"]
      deps: [
        # imports of stages.download
        stages/download.py, stages/workspace.py, tiepoint/core/errors.py, tiepoint/core/settings.py,
        tiepoint/io/text.py, tiepoint/lab/downloads/catalogue.py, tiepoint/lab/downloads/disk.py,
        tiepoint/lab/downloads/fetch.py, tiepoint/lab/downloads/mirrors.py, tiepoint/lab/downloads/remote.py,
        tiepoint/lab/downloads/unpack.py, tiepoint/sources/addresses.py]
      outs:
        - data/${profile}/raw/${item.set}/${item.name}: {persist: true}

  # 1. Cull keypoints on moving objects

  cull_frames:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages.frames cull '${key}'
      params: ["cull.sequences.${key}"]
      deps: [
        "${item.path}",
        "data/${profile}/checked",
        # imports of stages.frames
        stages/frames.py, stages/source.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py, tiepoint/core/poses.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/io/calibration.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/video.py,
        tiepoint/sources/addresses.py, tiepoint/sources/footage.py, tiepoint/sources/frames_table.py,
        tiepoint/sources/kitti.py, tiepoint/sources/layouts.py, tiepoint/sources/otb.py,
        tiepoint/sources/seven_scenes.py, tiepoint/sources/synchronise.py, tiepoint/sources/tum.py]
      outs:
        - data/${profile}/cull/${key}/input/frames.parquet

  cull_detect:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages.detect cull '${key}'
      meta: {gpu: true}
      params: [device, cull.detector]
      deps: [
        "${item.path}",
        "data/${profile}/cull/${key}/input/frames.parquet",
        "${cull.detector.model}",
        # imports of stages.detect
        stages/detect.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/device.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/detectors/base.py, tiepoint/detectors/coco.py,
        tiepoint/detectors/darknet.py, tiepoint/detectors/darknet_network.py, tiepoint/detectors/hub.py,
        tiepoint/detectors/onnx.py, tiepoint/detectors/registry.py, tiepoint/detectors/ssd300.py,
        tiepoint/io/detections.py, tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py,
        tiepoint/io/video.py, tiepoint/sources/footage.py, tiepoint/sources/frames_table.py,
        tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/cull/${key}/detections.parquet

  cull_extract:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages.extract cull '${key}'
      params: [cull.features]
      deps: [
        "${item.path}",
        "data/${profile}/cull/${key}/input/frames.parquet",
        "tiepoint/features/${cull.features.type}.py",
        # imports of stages.extract
        stages/extract.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/lens.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/features/registry.py, tiepoint/io/features.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/video.py, tiepoint/sources/footage.py,
        tiepoint/sources/frames_table.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/cull/${key}/features

  cull:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages.cull '${key}'
      params: [cull.methods, cull.movable, cull.detect_every, cull.mapping, cull.odometry]
      deps: [
        "${item.path}",
        "data/${profile}/cull/${key}/input/frames.parquet",
        "data/${profile}/cull/${key}/detections.parquet",
        "data/${profile}/cull/${key}/features",
        # imports of stages.cull
        stages/cull.py, stages/workspace.py, tiepoint/commands/cull_run.py, tiepoint/core/bit_depth.py,
        tiepoint/core/camera.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py,
        tiepoint/core/lens.py, tiepoint/core/pixels.py, tiepoint/core/poses.py, tiepoint/core/progress.py,
        tiepoint/core/rectification.py, tiepoint/core/settings.py, tiepoint/core/threads.py, tiepoint/core/times.py,
        tiepoint/detectors/base.py, tiepoint/detectors/coco.py, tiepoint/features/corners.py,
        tiepoint/features/matching.py, tiepoint/features/orb.py, tiepoint/features/registry.py,
        tiepoint/io/detections.py, tiepoint/io/features.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
        tiepoint/io/ply.py, tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/trajectories.py,
        tiepoint/io/video.py, tiepoint/masking/low_resolution.py, tiepoint/masking/methods.py,
        tiepoint/masking/motion.py, tiepoint/masking/objects.py, tiepoint/masking/rule_culler.py,
        tiepoint/masking/scene_culler.py, tiepoint/masking/segmenter.py, tiepoint/masking/settings.py,
        tiepoint/masking/verdicts.py, tiepoint/papers/depth_clusters.py, tiepoint/slam/adjust.py,
        tiepoint/slam/history.py, tiepoint/slam/map.py, tiepoint/slam/pnp_odometry.py, tiepoint/slam/pose.py,
        tiepoint/slam/sensor.py, tiepoint/slam/settings.py, tiepoint/slam/tracker.py, tiepoint/sources/checks.py,
        tiepoint/sources/footage.py, tiepoint/sources/frames_table.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/cull/${key}/runs

  cull_score:
    foreach: ${cull.sequences}
    do:
      cmd: python -m stages.cull_score '${key}'
      params: [cull.methods]
      deps: [
        "${item.path}",
        "data/${profile}/cull/${key}/input/frames.parquet",
        "data/${profile}/cull/${key}/runs",
        # imports of stages.cull_score
        stages/cull_score.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py, tiepoint/core/pixels.py,
        tiepoint/core/poses.py, tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/detectors/base.py,
        tiepoint/evaluation/cull_scores.py, tiepoint/evaluation/davis.py, tiepoint/evaluation/trajectory.py,
        tiepoint/evaluation/trajectory_charts.py, tiepoint/evaluation/truth.py, tiepoint/io/detections.py,
        tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py,
        tiepoint/io/trajectories.py, tiepoint/io/video.py, tiepoint/lab/studies/cull.py,
        tiepoint/lab/studies/study.py, tiepoint/sources/footage.py, tiepoint/sources/frames_table.py,
        tiepoint/sources/otb.py, tiepoint/sources/seven_scenes.py, tiepoint/sources/synchronise.py,
        tiepoint/sources/tum.py, tiepoint/viz/charts.py, tiepoint/viz/cull.py, tiepoint/viz/drawing.py]
      outs:
        - reports/${profile}/results/cull/${key}/pictures
        - reports/${profile}/results/cull/${key}/about.json: {cache: false}
      metrics:
        - reports/${profile}/results/cull/${key}/metrics.json: {cache: false}
      plots:
        - reports/${profile}/results/cull/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: frame, y: kept_keypoints}

  # 2. Match stereo pairs by object

  stereo_frames:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages.frames stereo '${key}'
      params: ["stereo.sequences.${key}"]
      deps: [
        "${item.path}",
        "data/${profile}/checked",
        # imports of stages.frames
        stages/frames.py, stages/source.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py, tiepoint/core/poses.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/io/calibration.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/video.py,
        tiepoint/sources/addresses.py, tiepoint/sources/footage.py, tiepoint/sources/frames_table.py,
        tiepoint/sources/kitti.py, tiepoint/sources/layouts.py, tiepoint/sources/otb.py,
        tiepoint/sources/seven_scenes.py, tiepoint/sources/synchronise.py, tiepoint/sources/tum.py]
      outs:
        - data/${profile}/stereo/${key}/input/frames.parquet

  stereo_detect:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages.detect stereo '${key}'
      meta: {gpu: true}
      params: [device, stereo.detector]
      deps: [
        "${item.path}",
        "data/${profile}/stereo/${key}/input/frames.parquet",
        "${stereo.detector.model}",
        # imports of stages.detect
        stages/detect.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/device.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/detectors/base.py, tiepoint/detectors/coco.py,
        tiepoint/detectors/darknet.py, tiepoint/detectors/darknet_network.py, tiepoint/detectors/hub.py,
        tiepoint/detectors/onnx.py, tiepoint/detectors/registry.py, tiepoint/detectors/ssd300.py,
        tiepoint/io/detections.py, tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py,
        tiepoint/io/video.py, tiepoint/sources/footage.py, tiepoint/sources/frames_table.py,
        tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/stereo/${key}/detections.parquet

  stereo_extract:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages.extract stereo '${key}'
      params: [stereo.features]
      deps: [
        "${item.path}",
        "data/${profile}/stereo/${key}/input/frames.parquet",
        "tiepoint/features/${stereo.features.type}.py",
        # imports of stages.extract
        stages/extract.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/lens.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/features/registry.py, tiepoint/io/features.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/video.py, tiepoint/sources/footage.py,
        tiepoint/sources/frames_table.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/stereo/${key}/features

  stereo:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages.stereo '${key}'
      params: [stereo.methods, stereo.features, stereo.nearest_share]
      deps: [
        "${item.path}",
        "data/${profile}/stereo/${key}/input/frames.parquet",
        "data/${profile}/stereo/${key}/detections.parquet",
        "data/${profile}/stereo/${key}/features",
        # imports of stages.stereo
        stages/stereo.py, stages/workspace.py, tiepoint/commands/match_run.py, tiepoint/core/bit_depth.py,
        tiepoint/core/camera.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py,
        tiepoint/core/lens.py, tiepoint/core/pixels.py, tiepoint/core/progress.py, tiepoint/core/rectification.py,
        tiepoint/core/settings.py, tiepoint/core/threads.py, tiepoint/detectors/base.py,
        tiepoint/features/disparity.py, tiepoint/features/matching.py, tiepoint/features/orb.py,
        tiepoint/features/registry.py, tiepoint/io/calibration.py, tiepoint/io/detections.py, tiepoint/io/features.py,
        tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py,
        tiepoint/io/video.py, tiepoint/papers/class_filter.py, tiepoint/sources/footage.py,
        tiepoint/sources/frames_table.py, tiepoint/sources/synchronise.py, tiepoint/stereo/alignment.py,
        tiepoint/stereo/methods.py, tiepoint/stereo/objects.py, tiepoint/stereo/results.py,
        tiepoint/stereo/row_matcher.py, tiepoint/stereo/settings.py, tiepoint/stereo/surface.py]
      outs:
        - data/${profile}/stereo/${key}/runs

  stereo_score:
    foreach: ${stereo.sequences}
    do:
      cmd: python -m stages.stereo_score '${key}'
      params: [stereo.methods, stereo.features]
      deps: [
        "${item.path}",
        "data/${profile}/stereo/${key}/input/frames.parquet",
        "data/${profile}/stereo/${key}/runs",
        # imports of stages.stereo_score
        stages/stereo_score.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/lens.py,
        tiepoint/core/pixels.py, tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/detectors/base.py, tiepoint/evaluation/match_scores.py,
        tiepoint/evaluation/matches.py, tiepoint/io/calibration.py, tiepoint/io/detections.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/video.py,
        tiepoint/lab/studies/stereo.py, tiepoint/lab/studies/study.py, tiepoint/sources/footage.py,
        tiepoint/sources/frames_table.py, tiepoint/sources/kitti.py, tiepoint/sources/synchronise.py,
        tiepoint/stereo/results.py, tiepoint/viz/charts.py, tiepoint/viz/drawing.py, tiepoint/viz/stereo.py]
      outs:
        - reports/${profile}/results/stereo/${key}/pictures
        - reports/${profile}/results/stereo/${key}/about.json: {cache: false}
      metrics:
        - reports/${profile}/results/stereo/${key}/metrics.json: {cache: false}
      plots:
        - reports/${profile}/results/stereo/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: keypoints, y: accuracy}

  # 3. Stitch with a learned descriptor

  patches:
    foreach: ${stitch.patches}
    do:
      cmd: python -m stages.patches '${key}'
      params: ["stitch.patches.${key}"]
      deps: [
        "${item.path}",
        "data/${profile}/checked",
        # imports of stages.patches
        stages/patches.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/errors.py,
        tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/settings.py,
        tiepoint/features/patches.py, tiepoint/features/sift.py, tiepoint/io/brown.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/text.py, tiepoint/lab/training/descriptor/patch_run.py,
        tiepoint/lab/training/descriptor/patch_set.py, tiepoint/lab/training/descriptor/settings.py]
      outs:
        - data/${profile}/patches/${key}

  descriptor_train:
    cmd: python -m stages.descriptor_train
    meta: {gpu: true}
    params: [device, stitch.descriptor]
    deps: [
      "${stitch.descriptor.train}",
      "${stitch.descriptor.test}",
      "data/${profile}/checked",
      # imports of stages.descriptor_train
      stages/descriptor_train.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/device.py,
      tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/pixels.py, tiepoint/core/progress.py,
      tiepoint/core/settings.py, tiepoint/core/weights.py, tiepoint/evaluation/matches.py,
      tiepoint/features/patch_network.py, tiepoint/io/brown.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
      tiepoint/io/text.py, tiepoint/lab/training/descriptor/settings.py, tiepoint/lab/training/descriptor/training.py]
    outs:
      - data/${profile}/weights/descriptors/paper

  hardnet_train:
    foreach: ${stitch.hardnets}
    do:
      cmd: python -m stages.hardnet_train '${key}'
      meta: {gpu: true}
      params: [device, "stitch.hardnets.${key}"]
      deps: [
        "${item.path}",
        "data/${profile}/checked",
        # imports of stages.hardnet_train
        stages/hardnet_train.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/device.py,
        tiepoint/core/errors.py, tiepoint/core/progress.py, tiepoint/core/settings.py, tiepoint/core/weights.py,
        tiepoint/features/hardnet_network.py, tiepoint/io/brown.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
        tiepoint/io/text.py, tiepoint/lab/training/descriptor/hardnet_training.py,
        tiepoint/lab/training/descriptor/settings.py]
      outs:
        - data/${profile}/weights/descriptors/hardnet-${key}

  descriptor_score:
    cmd: python -m stages.descriptor_score
    meta: {gpu: true}
    params: [device, stitch.hardnets, stitch.validation]
    deps: [
      "data/${profile}/weights/descriptors",
      "${stitch.descriptor.test}",
      "${stitch.validation}",
      "tiepoint/features/hardnet.safetensors",
      # imports of stages.descriptor_score
      stages/descriptor_score.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/device.py,
      tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/pixels.py,
      tiepoint/core/settings.py, tiepoint/core/weights.py, tiepoint/evaluation/matches.py,
      tiepoint/features/hardnet.py, tiepoint/features/hardnet_network.py, tiepoint/features/learned.py,
      tiepoint/features/patch_network.py, tiepoint/features/patches.py, tiepoint/features/sift.py,
      tiepoint/features/unit_matching.py, tiepoint/io/brown.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
      tiepoint/io/text.py, tiepoint/lab/studies/descriptors.py, tiepoint/lab/studies/study.py,
      tiepoint/lab/training/descriptor/patch_set.py, tiepoint/lab/training/descriptor/settings.py,
      tiepoint/viz/charts.py]
    outs:
      - reports/${profile}/results/descriptors/pictures
      - reports/${profile}/results/descriptors/about.json: {cache: false}
    metrics:
      - reports/${profile}/results/descriptors/metrics.json: {cache: false}
    plots:
      - reports/${profile}/results/descriptors/plot.csv:
          {cache: false, template: reports/by-method.json, x: iteration, y: share}

  register:
    foreach: ${stitch.benchmarks}
    do:
      cmd: python -m stages.register '${key}'
      meta: {gpu: true}
      params: [device, stitch.methods, stitch.registration]
      deps: [
        "${item.path}",
        "data/${profile}/weights/descriptors/paper/weights.safetensors",
        tiepoint/features/hardnet.safetensors,
        # imports of stages.register tiepoint.features.hardnet tiepoint.features.learned tiepoint.features.sift
        stages/register.py, stages/scene.py, stages/workspace.py, tiepoint/commands/pair_run.py,
        tiepoint/core/bit_depth.py, tiepoint/core/camera.py, tiepoint/core/device.py, tiepoint/core/errors.py,
        tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/lens.py, tiepoint/core/progress.py,
        tiepoint/core/rectification.py, tiepoint/core/settings.py, tiepoint/core/threads.py, tiepoint/core/weights.py,
        tiepoint/evaluation/oxford.py, tiepoint/features/hardnet.py, tiepoint/features/hardnet_network.py,
        tiepoint/features/learned.py, tiepoint/features/matching.py, tiepoint/features/patch_network.py,
        tiepoint/features/patches.py, tiepoint/features/registry.py, tiepoint/features/sift.py,
        tiepoint/features/unit_matching.py, tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py,
        tiepoint/io/text.py, tiepoint/io/video.py, tiepoint/sources/addresses.py, tiepoint/sources/footage.py,
        tiepoint/sources/inputs.py, tiepoint/sources/live.py, tiepoint/sources/synchronise.py,
        tiepoint/stitching/registration/confirm.py, tiepoint/stitching/registration/pairs.py,
        tiepoint/stitching/registration/registrar.py, tiepoint/stitching/settings.py]
      outs:
        - data/${profile}/register/${key}

  register_score:
    foreach: ${stitch.benchmarks}
    do:
      cmd: python -m stages.register_score '${key}'
      params: [stitch.methods]
      deps: [
        "${item.path}",
        "data/${profile}/register/${key}",
        # imports of stages.register_score
        stages/register_score.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/errors.py,
        tiepoint/core/homography.py, tiepoint/core/pixels.py, tiepoint/core/settings.py,
        tiepoint/evaluation/matches.py, tiepoint/evaluation/oxford.py, tiepoint/evaluation/pair_results.py,
        tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py,
        tiepoint/lab/studies/register.py, tiepoint/lab/studies/study.py, tiepoint/viz/charts.py,
        tiepoint/viz/drawing.py]
      outs:
        - reports/${profile}/results/register/${key}/pictures
        - reports/${profile}/results/register/${key}/about.json: {cache: false}
      metrics:
        - reports/${profile}/results/register/${key}/metrics.json: {cache: false}
      plots:
        - reports/${profile}/results/register/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: pair, y: correct}

  stitch_register:
    foreach: ${stitch.scenes}
    do:
      cmd: python -m stages.stitch_register '${key}'
      meta: {gpu: true}
      params: [device, "stitch.scenes.${key}", stitch.methods, stitch.registration, stitch.register_every,
               stitch.projection, stitch.scale, stitch.leave_out]
      deps: [
        "${item.path}",
        "data/${profile}/weights/descriptors/paper/weights.safetensors",
        tiepoint/features/hardnet.safetensors,
        # imports of stages.stitch_register tiepoint.features.hardnet tiepoint.features.learned tiepoint.features.sift
        stages/scene.py, stages/stitch_register.py, stages/workspace.py, tiepoint/commands/pair_run.py,
        tiepoint/commands/register_run.py, tiepoint/commands/rig_run.py, tiepoint/core/bit_depth.py,
        tiepoint/core/camera.py, tiepoint/core/device.py, tiepoint/core/errors.py, tiepoint/core/homography.py,
        tiepoint/core/keypoints.py, tiepoint/core/lens.py, tiepoint/core/poses.py, tiepoint/core/progress.py,
        tiepoint/core/rectification.py, tiepoint/core/settings.py, tiepoint/core/threads.py, tiepoint/core/times.py,
        tiepoint/core/two_view.py, tiepoint/core/weights.py, tiepoint/evaluation/oxford.py,
        tiepoint/features/hardnet.py, tiepoint/features/hardnet_network.py, tiepoint/features/learned.py,
        tiepoint/features/matching.py, tiepoint/features/patch_network.py, tiepoint/features/patches.py,
        tiepoint/features/registry.py, tiepoint/features/sift.py, tiepoint/features/unit_matching.py,
        tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/rigs.py, tiepoint/io/tables.py,
        tiepoint/io/text.py, tiepoint/io/video.py, tiepoint/papers/stitching/registration.py,
        tiepoint/sources/addresses.py, tiepoint/sources/footage.py, tiepoint/sources/inputs.py,
        tiepoint/sources/live.py, tiepoint/sources/synchronise.py, tiepoint/stitching/registration/confirm.py,
        tiepoint/stitching/registration/pairs.py, tiepoint/stitching/registration/registrar.py,
        tiepoint/stitching/rig/adjustment.py, tiepoint/stitching/rig/calibration.py, tiepoint/stitching/rig/links.py,
        tiepoint/stitching/rig/mesh.py, tiepoint/stitching/rig/rig.py, tiepoint/stitching/settings.py]
      outs:
        - data/${profile}/stitch/${key}/registration

  stitch_fuse:
    foreach: ${stitch.scenes}
    do:
      cmd: python -m stages.stitch_fuse '${key}'
      params: ["stitch.scenes.${key}", stitch.methods, stitch.ghosts]
      deps: [
        "${item.path}",
        "data/${profile}/stitch/${key}/registration",
        # imports of stages.stitch_fuse
        stages/scene.py, stages/stitch_fuse.py, stages/workspace.py, tiepoint/commands/fuse_run.py,
        tiepoint/commands/stitch_run.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py, tiepoint/core/device.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/lens.py,
        tiepoint/core/pixels.py, tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/features/corners.py, tiepoint/features/registry.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/rigs.py, tiepoint/io/tables.py, tiepoint/io/video.py,
        tiepoint/papers/stitching/exemplars.py, tiepoint/papers/stitching/fusion.py,
        tiepoint/papers/stitching/ghosts.py, tiepoint/papers/stitching/poisson.py, tiepoint/sources/addresses.py,
        tiepoint/sources/footage.py, tiepoint/sources/inputs.py, tiepoint/sources/live.py,
        tiepoint/sources/synchronise.py, tiepoint/stitching/compositing/agreement.py,
        tiepoint/stitching/compositing/exposure.py, tiepoint/stitching/compositing/fusion.py,
        tiepoint/stitching/compositing/layout.py, tiepoint/stitching/compositing/painter.py,
        tiepoint/stitching/compositing/seams.py, tiepoint/stitching/compositing/torch_painter.py,
        tiepoint/stitching/rig/bumps.py, tiepoint/stitching/rig/rig.py, tiepoint/stitching/settings.py,
        tiepoint/viz/drawing.py]
      outs:
        - data/${profile}/stitch/${key}/runs

  stitch_score:
    foreach: ${stitch.scenes}
    do:
      cmd: python -m stages.stitch_score '${key}'
      params: ["stitch.scenes.${key}", stitch.methods, stitch.registration, stitch.register_every, stitch.ghosts,
               stitch.projection, stitch.scale, stitch.leave_out]
      deps: [
        "${item.path}",
        "data/${profile}/stitch/${key}",
        # imports of stages.stitch_score
        stages/scene.py, stages/stitch_score.py, stages/workspace.py, tiepoint/commands/fuse_run.py,
        tiepoint/core/bit_depth.py, tiepoint/core/camera.py, tiepoint/core/errors.py, tiepoint/core/homography.py,
        tiepoint/core/keypoints.py, tiepoint/core/lens.py, tiepoint/core/pixels.py, tiepoint/core/progress.py,
        tiepoint/core/rectification.py, tiepoint/core/settings.py, tiepoint/core/threads.py,
        tiepoint/evaluation/stitch_scores.py, tiepoint/features/registry.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/rigs.py, tiepoint/io/tables.py, tiepoint/io/video.py,
        tiepoint/lab/studies/stitch.py, tiepoint/lab/studies/study.py, tiepoint/papers/stitching/exemplars.py,
        tiepoint/papers/stitching/fusion.py, tiepoint/papers/stitching/ghosts.py,
        tiepoint/papers/stitching/poisson.py, tiepoint/sources/addresses.py, tiepoint/sources/footage.py,
        tiepoint/sources/inputs.py, tiepoint/sources/live.py, tiepoint/sources/synchronise.py,
        tiepoint/stitching/compositing/agreement.py, tiepoint/stitching/compositing/layout.py,
        tiepoint/stitching/rig/rig.py, tiepoint/stitching/settings.py, tiepoint/viz/charts.py,
        tiepoint/viz/drawing.py, tiepoint/viz/ghosts.py]
      outs:
        - reports/${profile}/results/stitch/${key}/pictures
        - reports/${profile}/results/stitch/${key}/about.json: {cache: false}
      metrics:
        - reports/${profile}/results/stitch/${key}/metrics.json: {cache: false}

  # 4. Visual odometry

  odometry_clip:
    foreach: ${odometry.clips}
    do:
      cmd: python -m stages.odometry_clip '${key}'
      params: ["odometry.clips.${key}", "odometry.networks.${item.split}.size"]
      deps: [
        "${item.path}",
        "${item.truth}",
        "data/${profile}/checked",
        # imports of stages.odometry_clip
        stages/odometry_clip.py, stages/source.py, stages/workspace.py, tiepoint/core/bit_depth.py,
        tiepoint/core/camera.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py,
        tiepoint/core/poses.py, tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/evaluation/davis.py, tiepoint/evaluation/truth.py,
        tiepoint/io/calibration.py, tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py,
        tiepoint/io/text.py, tiepoint/io/trajectories.py, tiepoint/io/video.py, tiepoint/lab/training/deepca/clips.py,
        tiepoint/papers/deepca/inputs.py, tiepoint/papers/deepca/settings.py, tiepoint/sources/addresses.py,
        tiepoint/sources/footage.py, tiepoint/sources/kitti.py, tiepoint/sources/layouts.py, tiepoint/sources/otb.py,
        tiepoint/sources/seven_scenes.py, tiepoint/sources/synchronise.py, tiepoint/sources/tum.py]
      outs:
        - data/${profile}/clips/${item.split}/${item.use}/${key}

  odometry_encoder:
    foreach: ${odometry.encoders}
    do:
      cmd: python -m stages.odometry_encoder '${key}'
      deps: [
        "${item}",
        # imports of stages.odometry_encoder
        stages/odometry_encoder.py, stages/workspace.py, tiepoint/core/device.py, tiepoint/core/errors.py,
        tiepoint/core/settings.py, tiepoint/io/outputs.py, tiepoint/lab/training/deepca/flownet.py,
        tiepoint/papers/deepca/network.py]
      outs:
        - data/${profile}/clips/${key}/encoder.safetensors

  odometry_split:
    foreach: ${odometry.splits}
    do:
      cmd: python -m stages.odometry_split '${item}'
      params: [odometry.clips, odometry.encoders]
      deps: [
        # imports of stages.odometry_split
        stages/odometry_split.py, stages/workspace.py, tiepoint/core/errors.py, tiepoint/core/settings.py,
        tiepoint/io/outputs.py]
      outs:
        - data/${profile}/clips/${item}/split.json

  odometry_train:
    matrix:
      split: ${odometry.splits}
      variant: ${odometry.variants}
    cmd: python -m stages.odometry_train '${item.split}' '${item.variant}'
    meta: {gpu: true}
    params: [device, "odometry.networks.${item.split}.training"]
    deps: [
      "data/${profile}/clips/${item.split}",
      # imports of stages.odometry_train
      stages/odometry_train.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
      tiepoint/core/device.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py,
      tiepoint/core/poses.py, tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
      tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/core/weights.py, tiepoint/io/images.py,
      tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/trajectories.py,
      tiepoint/io/video.py, tiepoint/lab/training/deepca/batches.py, tiepoint/lab/training/deepca/checkpoint.py,
      tiepoint/lab/training/deepca/clips.py, tiepoint/lab/training/deepca/flownet.py,
      tiepoint/lab/training/deepca/training.py, tiepoint/papers/deepca/inputs.py, tiepoint/papers/deepca/network.py,
      tiepoint/papers/deepca/settings.py, tiepoint/sources/footage.py, tiepoint/sources/synchronise.py]
    outs:
      - data/${profile}/weights/odometry/${item.split}/${item.variant}

  odometry_curves:
    foreach: ${odometry.splits}
    do:
      cmd: python -m stages.odometry_curves '${item}'
      params: [odometry.variants]
      deps: [
        "data/${profile}/weights/odometry/${item}",
        # imports of stages.odometry_curves
        stages/odometry_curves.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/errors.py,
        tiepoint/core/poses.py, tiepoint/core/settings.py, tiepoint/core/times.py,
        tiepoint/evaluation/odometry_scores.py, tiepoint/evaluation/trajectory.py,
        tiepoint/evaluation/trajectory_charts.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
        tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/trajectories.py, tiepoint/lab/studies/odometry.py,
        tiepoint/lab/studies/study.py, tiepoint/papers/deepca/settings.py, tiepoint/viz/charts.py]
      outs:
        - reports/${profile}/results/odometry-training/${item}/pictures
        - reports/${profile}/results/odometry-training/${item}/about.json: {cache: false}
      metrics:
        - reports/${profile}/results/odometry-training/${item}/metrics.json: {cache: false}
      plots:
        - reports/${profile}/results/odometry-training/${item}/plot.csv:
            {cache: false, template: reports/by-method.json, x: epoch, y: validation_loss}

  odometry_frames:
    foreach: ${odometry.sequences}
    do:
      cmd: python -m stages.frames odometry '${key}'
      params: ["odometry.sequences.${key}"]
      deps: [
        "${item.path}",
        "data/${profile}/checked",
        # imports of stages.frames
        stages/frames.py, stages/source.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py, tiepoint/core/poses.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/io/calibration.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/video.py,
        tiepoint/sources/addresses.py, tiepoint/sources/footage.py, tiepoint/sources/frames_table.py,
        tiepoint/sources/kitti.py, tiepoint/sources/layouts.py, tiepoint/sources/otb.py,
        tiepoint/sources/seven_scenes.py, tiepoint/sources/synchronise.py, tiepoint/sources/tum.py]
      outs:
        - data/${profile}/odometry/${key}/input/frames.parquet

  odometry_truth:
    foreach: ${odometry.truth}
    do:
      cmd: python -m stages.odometry_truth '${key}'
      deps: [
        "${item}",
        # imports of stages.odometry_truth
        stages/odometry_truth.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py, tiepoint/core/poses.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/evaluation/davis.py, tiepoint/evaluation/truth.py,
        tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py,
        tiepoint/io/trajectories.py, tiepoint/io/video.py, tiepoint/sources/footage.py, tiepoint/sources/otb.py,
        tiepoint/sources/seven_scenes.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/odometry/${key}/truth.parquet

  odometry:
    foreach: ${odometry.sequences}
    do:
      cmd: python -m stages.odometry '${key}'
      params: ["odometry.sequences.${key}", odometry.geometric]
      deps: [
        "${item.path}",
        "data/${profile}/odometry/${key}/input/frames.parquet",
        # imports of stages.odometry
        stages/odometry.py, stages/workspace.py, tiepoint/commands/odometry_run.py, tiepoint/core/bit_depth.py,
        tiepoint/core/camera.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py,
        tiepoint/core/lens.py, tiepoint/core/pixels.py, tiepoint/core/poses.py, tiepoint/core/progress.py,
        tiepoint/core/rectification.py, tiepoint/core/settings.py, tiepoint/core/threads.py, tiepoint/core/times.py,
        tiepoint/core/two_view.py, tiepoint/features/corners.py, tiepoint/features/disparity.py,
        tiepoint/features/matching.py, tiepoint/features/orb.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
        tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/trajectories.py, tiepoint/io/video.py,
        tiepoint/slam/adjust.py, tiepoint/slam/depth_odometer.py, tiepoint/slam/ground.py, tiepoint/slam/history.py,
        tiepoint/slam/map.py, tiepoint/slam/odometer.py, tiepoint/slam/odometry_settings.py, tiepoint/slam/pose.py,
        tiepoint/slam/sensor.py, tiepoint/slam/settings.py, tiepoint/slam/tracker.py, tiepoint/slam/tracks.py,
        tiepoint/slam/trajectory.py, tiepoint/slam/window.py, tiepoint/sources/checks.py, tiepoint/sources/footage.py,
        tiepoint/sources/frames_table.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/odometry/${key}/runs

  odometry_network:
    foreach: ${odometry.tests}
    do:
      cmd: python -m stages.odometry_network '${key}'
      meta: {gpu: true}
      params: [device, odometry.variants, "odometry.tests.${key}"]
      deps: [
        "${item.path}",
        "data/${profile}/odometry/${key}/input/frames.parquet",
        "data/${profile}/weights/odometry/${item.split}",
        # imports of stages.odometry_network
        stages/odometry_network.py, stages/workspace.py, tiepoint/commands/deepca_run.py, tiepoint/core/bit_depth.py,
        tiepoint/core/camera.py, tiepoint/core/device.py, tiepoint/core/errors.py, tiepoint/core/homography.py,
        tiepoint/core/lens.py, tiepoint/core/poses.py, tiepoint/core/progress.py, tiepoint/core/rectification.py,
        tiepoint/core/settings.py, tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/core/weights.py,
        tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py,
        tiepoint/io/trajectories.py, tiepoint/io/video.py, tiepoint/papers/deepca/inputs.py,
        tiepoint/papers/deepca/network.py, tiepoint/papers/deepca/odometer.py, tiepoint/papers/deepca/settings.py,
        tiepoint/sources/footage.py, tiepoint/sources/frames_table.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/odometry/${key}/networks

  odometry_score:
    foreach: ${odometry.sequences}
    do:
      cmd: python -m stages.odometry_score '${key}'
      params: [odometry.variants, odometry.truth, odometry.tests]
      deps: [
        "data/${profile}/odometry/${key}",
        # imports of stages.odometry_score
        stages/odometry_score.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/errors.py,
        tiepoint/core/poses.py, tiepoint/core/settings.py, tiepoint/core/times.py,
        tiepoint/evaluation/odometry_scores.py, tiepoint/evaluation/trajectory.py,
        tiepoint/evaluation/trajectory_charts.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
        tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/trajectories.py, tiepoint/lab/studies/odometry.py,
        tiepoint/lab/studies/study.py, tiepoint/papers/deepca/settings.py, tiepoint/viz/charts.py]
      outs:
        - reports/${profile}/results/odometry/${key}/pictures
        - reports/${profile}/results/odometry/${key}/about.json: {cache: false}
      metrics:
        - reports/${profile}/results/odometry/${key}/metrics.json: {cache: false}
      plots:
        - reports/${profile}/results/odometry/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: x, y: z}

  # 5. Track birds

  track_frames:
    foreach: ${track.sequences}
    do:
      cmd: python -m stages.frames track '${key}'
      params: ["track.sequences.${key}"]
      deps: [
        "${item.path}",
        "data/${profile}/checked",
        # imports of stages.frames
        stages/frames.py, stages/source.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py, tiepoint/core/poses.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/io/calibration.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/video.py,
        tiepoint/sources/addresses.py, tiepoint/sources/footage.py, tiepoint/sources/frames_table.py,
        tiepoint/sources/kitti.py, tiepoint/sources/layouts.py, tiepoint/sources/otb.py,
        tiepoint/sources/seven_scenes.py, tiepoint/sources/synchronise.py, tiepoint/sources/tum.py]
      outs:
        - data/${profile}/track/${key}/input/frames.parquet

  track_truth:
    foreach: ${track.truth}
    do:
      cmd: python -m stages.track_truth '${key}'
      params: ["track.sequences.${key}"]
      deps: [
        "${item}",
        # imports of stages.track_truth
        stages/track_truth.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/lens.py, tiepoint/core/poses.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/core/times.py, tiepoint/evaluation/davis.py, tiepoint/evaluation/truth.py,
        tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/text.py,
        tiepoint/io/trajectories.py, tiepoint/io/video.py, tiepoint/sources/footage.py, tiepoint/sources/otb.py,
        tiepoint/sources/seven_scenes.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/track/${key}/truth.parquet
        - data/${profile}/track/${key}/input/start.parquet

  track_extract:
    foreach: ${track.sequences}
    do:
      cmd: python -m stages.extract track '${key}'
      params: [track.features, track.methods]
      deps: [
        "${item.path}",
        "data/${profile}/track/${key}/input/frames.parquet",
        "tiepoint/features/${track.features.type}.py",
        # imports of stages.extract
        stages/extract.py, stages/workspace.py, tiepoint/core/bit_depth.py, tiepoint/core/camera.py,
        tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py, tiepoint/core/lens.py,
        tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/features/registry.py, tiepoint/io/features.py, tiepoint/io/images.py,
        tiepoint/io/outputs.py, tiepoint/io/tables.py, tiepoint/io/video.py, tiepoint/sources/footage.py,
        tiepoint/sources/frames_table.py, tiepoint/sources/synchronise.py]
      outs:
        - data/${profile}/track/${key}/features

  track:
    foreach: ${track.sequences}
    do:
      cmd: python -m stages.track '${key}'
      params: ["track.sequences.${key}", track.methods, track.lost_below, track.ratio, track.meanshift]
      deps: [
        "${item.path}",
        "data/${profile}/track/${key}/input",
        "data/${profile}/track/${key}/features",
        # imports of stages.track
        stages/track.py, stages/workspace.py, tiepoint/commands/track_run.py, tiepoint/core/bit_depth.py,
        tiepoint/core/camera.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py,
        tiepoint/core/lens.py, tiepoint/core/progress.py, tiepoint/core/rectification.py, tiepoint/core/settings.py,
        tiepoint/core/threads.py, tiepoint/detectors/base.py, tiepoint/features/matching.py,
        tiepoint/features/registry.py, tiepoint/io/features.py, tiepoint/io/images.py, tiepoint/io/outputs.py,
        tiepoint/io/tables.py, tiepoint/io/text.py, tiepoint/io/video.py, tiepoint/papers/meanshift.py,
        tiepoint/papers/surf_meanshift.py, tiepoint/sources/footage.py, tiepoint/sources/frames_table.py,
        tiepoint/sources/otb.py, tiepoint/sources/synchronise.py, tiepoint/tracking/appearance.py,
        tiepoint/tracking/boxes.py, tiepoint/tracking/cells.py, tiepoint/tracking/colours.py,
        tiepoint/tracking/correlation.py, tiepoint/tracking/methods.py, tiepoint/tracking/motion.py,
        tiepoint/tracking/settings.py, tiepoint/tracking/tracker.py]
      outs:
        - data/${profile}/track/${key}/runs

  track_score:
    foreach: ${track.sequences}
    do:
      cmd: python -m stages.track_score '${key}'
      params: [track.methods, track.truth]
      deps: [
        "${item.path}",
        "data/${profile}/track/${key}",
        "tiepoint/features/${track.features.type}.py",
        # imports of stages.track_score
        stages/track_score.py, stages/workspace.py, tiepoint/commands/track_run.py, tiepoint/core/bit_depth.py,
        tiepoint/core/camera.py, tiepoint/core/errors.py, tiepoint/core/homography.py, tiepoint/core/keypoints.py,
        tiepoint/core/lens.py, tiepoint/core/pixels.py, tiepoint/core/progress.py, tiepoint/core/rectification.py,
        tiepoint/core/settings.py, tiepoint/core/threads.py, tiepoint/detectors/base.py,
        tiepoint/evaluation/track_scores.py, tiepoint/evaluation/tracking.py, tiepoint/features/matching.py,
        tiepoint/features/registry.py, tiepoint/io/images.py, tiepoint/io/outputs.py, tiepoint/io/tables.py,
        tiepoint/io/text.py, tiepoint/io/video.py, tiepoint/lab/studies/study.py, tiepoint/lab/studies/track.py,
        tiepoint/papers/meanshift.py, tiepoint/papers/surf_meanshift.py, tiepoint/sources/footage.py,
        tiepoint/sources/frames_table.py, tiepoint/sources/otb.py, tiepoint/sources/synchronise.py,
        tiepoint/tracking/appearance.py, tiepoint/tracking/boxes.py, tiepoint/tracking/cells.py,
        tiepoint/tracking/colours.py, tiepoint/tracking/correlation.py, tiepoint/tracking/methods.py,
        tiepoint/tracking/motion.py, tiepoint/tracking/settings.py, tiepoint/tracking/tracker.py,
        tiepoint/viz/charts.py, tiepoint/viz/drawing.py, tiepoint/viz/track.py]
      outs:
        - reports/${profile}/results/track/${key}/pictures
        - reports/${profile}/results/track/${key}/about.json: {cache: false}
      metrics:
        - reports/${profile}/results/track/${key}/metrics.json: {cache: false}
      plots:
        - reports/${profile}/results/track/${key}/plot.csv:
            {cache: false, template: reports/by-method.json, x: frame, y: confidence}

  report:
    cmd: python -m stages.report
    params: [cull.sequences, stereo.sequences, stitch.benchmarks, stitch.scenes, odometry.splits, odometry.sequences,
             track.sequences]
    deps: [
      "reports/${profile}/results",
      tiepoint/lab/report/base.html,
      tiepoint/lab/report/profiles.html,
      tiepoint/lab/report/report.html,
      # imports of stages.report
      stages/report.py, stages/studies.py, stages/workspace.py, tiepoint/core/errors.py, tiepoint/core/settings.py,
      tiepoint/io/outputs.py, tiepoint/lab/report/claims.py, tiepoint/lab/report/page.py,
      tiepoint/lab/report/sections.py, tiepoint/lab/report/studies.py, tiepoint/lab/report/tables.py]
    outs:
      - reports/${profile}/index.html: {cache: false}

  figures:
    cmd: python -m stages.figures
    params: [cull.sequences, stereo.sequences, stitch.benchmarks, stitch.scenes, odometry.splits, odometry.sequences,
             track.sequences]
    deps: [
      "reports/${profile}/results",
      # imports of stages.figures
      stages/figures.py, stages/studies.py, stages/workspace.py, tiepoint/core/errors.py, tiepoint/core/settings.py,
      tiepoint/io/outputs.py, tiepoint/lab/report/claims.py, tiepoint/lab/report/figures.py,
      tiepoint/lab/report/studies.py, tiepoint/lab/report/tables.py]
    outs:
      - reports/${profile}/figures
