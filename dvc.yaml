# The one definition of the pipeline. docs/pipeline.md explains it.
# `make deps` rewrites the files listed after each "# imports of" line.
# `meta.gpu` marks the stages that run a network, which the flows send to CUDA workers.

stages:
  check:
    cmd: python -m stages.check
    deps: [
      params.yaml,
      # imports of stages.check
      stages/check.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/cull/methods.py, tiepoint/cull/motion.py,
      tiepoint/cull/objects.py, tiepoint/cull/odometry.py, tiepoint/cull/rule_culler.py, tiepoint/cull/rules.py,
      tiepoint/cull/scene_culler.py, tiepoint/cull/segmenter.py, tiepoint/cull/settings.py, tiepoint/cull/small.py,
      tiepoint/cull/verdicts.py, tiepoint/datasets/footage.py, tiepoint/datasets/together.py,
      tiepoint/detectors/base.py, tiepoint/detectors/coco.py, tiepoint/downloads/catalogue.py, tiepoint/errors.py,
      tiepoint/features/base.py, tiepoint/features/disparity.py, tiepoint/features/matching.py,
      tiepoint/features/orb.py, tiepoint/features/registry.py, tiepoint/geometry/camera.py,
      tiepoint/geometry/homography.py, tiepoint/geometry/lens.py, tiepoint/geometry/pixels.py,
      tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py, tiepoint/geometry/times.py, tiepoint/mapping/adjust.py,
      tiepoint/mapping/history.py, tiepoint/mapping/map.py, tiepoint/mapping/points.py, tiepoint/mapping/pose.py,
      tiepoint/mapping/sensor.py, tiepoint/mapping/settings.py, tiepoint/mapping/tracker.py, tiepoint/media/images.py,
      tiepoint/media/video.py, tiepoint/odometry/deepca/settings.py, tiepoint/odometry/settings.py,
      tiepoint/progress.py, tiepoint/settings.py, tiepoint/stereo/alignment.py, tiepoint/stereo/class_filter.py,
      tiepoint/stereo/methods.py, tiepoint/stereo/objects.py, tiepoint/stereo/results.py,
      tiepoint/stereo/row_matcher.py, tiepoint/stereo/settings.py, tiepoint/stereo/surface.py,
      tiepoint/stitch/descriptor/settings.py, tiepoint/stitch/settings.py, tiepoint/threads.py,
      tiepoint/track/appearance.py, tiepoint/track/boxes.py, tiepoint/track/cells.py, tiepoint/track/colours.py,
      tiepoint/track/correlation.py, tiepoint/track/meanshift.py, tiepoint/track/methods.py, tiepoint/track/motion.py,
      tiepoint/track/settings.py, tiepoint/track/surf_meanshift.py, tiepoint/track/tracker.py]
    outs:
      - data/${profile}/checked

  render:
    foreach: ${rendered}
    do:
      cmd: python -m stages.render '${item}'
      deps: [
        # imports of stages.render
        stages/render.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/otb.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/trajectories.py, tiepoint/demo/photos.py, tiepoint/demo/render.py, tiepoint/demo/scenes.py,
        tiepoint/errors.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py, tiepoint/geometry/times.py, tiepoint/media/images.py,
        tiepoint/media/video.py, tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py,
        tiepoint/threads.py]
      outs:
        - data/${profile}/${item}

  model:
    foreach: ${models}
    do:
      cmd: python -m stages.model '${key}'
      params: ["models.${key}"]
      deps: [
        # imports of stages.model
        stages/model.py, stages/workspace.py, tiepoint/detectors/base.py, tiepoint/detectors/coco.py,
        tiepoint/detectors/hub.py, tiepoint/device.py, tiepoint/errors.py, tiepoint/outputs.py, tiepoint/settings.py]
      outs:
        - data/${profile}/models/${key}

  download:
    foreach: ${downloads}
    do:
      cmd: python -m stages.download '${key}'
      params: ["downloads.${key}"]
      deps: [
        # imports of stages.download
        stages/download.py, stages/workspace.py, tiepoint/datasets/text.py, tiepoint/downloads/catalogue.py,
        tiepoint/downloads/disk.py, tiepoint/downloads/fetch.py, tiepoint/downloads/mirrors.py,
        tiepoint/downloads/remote.py, tiepoint/downloads/unpack.py, tiepoint/errors.py, tiepoint/media/addresses.py,
        tiepoint/settings.py]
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
        stages/frames.py, stages/source.py, stages/workspace.py, tiepoint/bit_depth.py,
        tiepoint/datasets/calibration.py, tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py,
        tiepoint/datasets/kitti.py, tiepoint/datasets/layouts.py, tiepoint/datasets/otb.py,
        tiepoint/datasets/seven_scenes.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/tum.py, tiepoint/errors.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py,
        tiepoint/geometry/lens.py, tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py,
        tiepoint/geometry/times.py, tiepoint/media/addresses.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/detect.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/frames_table.py, tiepoint/datasets/together.py, tiepoint/detectors/base.py,
        tiepoint/detectors/coco.py, tiepoint/detectors/darknet.py, tiepoint/detectors/darknet_network.py,
        tiepoint/detectors/hub.py, tiepoint/detectors/onnx.py, tiepoint/detectors/registry.py,
        tiepoint/detectors/ssd300.py, tiepoint/detectors/table.py, tiepoint/device.py, tiepoint/errors.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/stereo.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/extract.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/frames_table.py, tiepoint/datasets/together.py, tiepoint/errors.py,
        tiepoint/features/base.py, tiepoint/features/registry.py, tiepoint/features/table.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/stereo.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/cull.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/cull/methods.py, tiepoint/cull/motion.py,
        tiepoint/cull/objects.py, tiepoint/cull/odometry.py, tiepoint/cull/rule_culler.py, tiepoint/cull/rules.py,
        tiepoint/cull/run.py, tiepoint/cull/scene_culler.py, tiepoint/cull/segmenter.py, tiepoint/cull/settings.py,
        tiepoint/cull/small.py, tiepoint/cull/verdicts.py, tiepoint/datasets/checks.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/frames_table.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/trajectories.py, tiepoint/detectors/base.py, tiepoint/detectors/coco.py,
        tiepoint/detectors/table.py, tiepoint/errors.py, tiepoint/features/base.py, tiepoint/features/matching.py,
        tiepoint/features/orb.py, tiepoint/features/registry.py, tiepoint/features/table.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/pixels.py, tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py,
        tiepoint/geometry/times.py, tiepoint/mapping/adjust.py, tiepoint/mapping/history.py, tiepoint/mapping/map.py,
        tiepoint/mapping/points.py, tiepoint/mapping/pose.py, tiepoint/mapping/sensor.py,
        tiepoint/mapping/settings.py, tiepoint/mapping/tracker.py, tiepoint/media/images.py, tiepoint/media/ply.py,
        tiepoint/media/video.py, tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py,
        tiepoint/threads.py]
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
        stages/cull_score.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/charts.py,
        tiepoint/cull/pictures.py, tiepoint/cull/scoring.py, tiepoint/cull/study.py, tiepoint/datasets/davis.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py, tiepoint/datasets/otb.py,
        tiepoint/datasets/seven_scenes.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/trajectories.py, tiepoint/datasets/truth.py, tiepoint/datasets/tum.py,
        tiepoint/detectors/base.py, tiepoint/detectors/table.py, tiepoint/drawing.py, tiepoint/errors.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/pixels.py, tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py,
        tiepoint/geometry/times.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/metrics/trajectory.py,
        tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/study.py, tiepoint/tables.py,
        tiepoint/threads.py, tiepoint/trajectory_charts.py]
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
        stages/frames.py, stages/source.py, stages/workspace.py, tiepoint/bit_depth.py,
        tiepoint/datasets/calibration.py, tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py,
        tiepoint/datasets/kitti.py, tiepoint/datasets/layouts.py, tiepoint/datasets/otb.py,
        tiepoint/datasets/seven_scenes.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/tum.py, tiepoint/errors.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py,
        tiepoint/geometry/lens.py, tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py,
        tiepoint/geometry/times.py, tiepoint/media/addresses.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/detect.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/frames_table.py, tiepoint/datasets/together.py, tiepoint/detectors/base.py,
        tiepoint/detectors/coco.py, tiepoint/detectors/darknet.py, tiepoint/detectors/darknet_network.py,
        tiepoint/detectors/hub.py, tiepoint/detectors/onnx.py, tiepoint/detectors/registry.py,
        tiepoint/detectors/ssd300.py, tiepoint/detectors/table.py, tiepoint/device.py, tiepoint/errors.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/stereo.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/extract.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/frames_table.py, tiepoint/datasets/together.py, tiepoint/errors.py,
        tiepoint/features/base.py, tiepoint/features/registry.py, tiepoint/features/table.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/stereo.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/stereo.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/calibration.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py, tiepoint/datasets/text.py,
        tiepoint/datasets/together.py, tiepoint/detectors/base.py, tiepoint/detectors/table.py, tiepoint/errors.py,
        tiepoint/features/base.py, tiepoint/features/disparity.py, tiepoint/features/matching.py,
        tiepoint/features/orb.py, tiepoint/features/registry.py, tiepoint/features/table.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/pixels.py, tiepoint/geometry/stereo.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/stereo/alignment.py,
        tiepoint/stereo/class_filter.py, tiepoint/stereo/methods.py, tiepoint/stereo/objects.py,
        tiepoint/stereo/results.py, tiepoint/stereo/row_matcher.py, tiepoint/stereo/run.py,
        tiepoint/stereo/settings.py, tiepoint/stereo/surface.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/stereo_score.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/charts.py,
        tiepoint/datasets/calibration.py, tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py,
        tiepoint/datasets/kitti.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/detectors/base.py, tiepoint/detectors/table.py, tiepoint/drawing.py, tiepoint/errors.py,
        tiepoint/features/base.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py,
        tiepoint/geometry/lens.py, tiepoint/geometry/pixels.py, tiepoint/geometry/stereo.py, tiepoint/media/images.py,
        tiepoint/media/video.py, tiepoint/metrics/matches.py, tiepoint/outputs.py, tiepoint/progress.py,
        tiepoint/settings.py, tiepoint/stereo/pictures.py, tiepoint/stereo/results.py, tiepoint/stereo/scoring.py,
        tiepoint/stereo/study.py, tiepoint/study.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/patches.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/brown.py,
        tiepoint/datasets/text.py, tiepoint/errors.py, tiepoint/features/base.py, tiepoint/features/patches.py,
        tiepoint/features/sift.py, tiepoint/geometry/homography.py, tiepoint/media/images.py, tiepoint/outputs.py,
        tiepoint/settings.py, tiepoint/stitch/descriptor/patch_run.py, tiepoint/stitch/descriptor/patch_set.py,
        tiepoint/stitch/descriptor/settings.py]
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
      stages/descriptor_train.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/brown.py,
      tiepoint/datasets/text.py, tiepoint/device.py, tiepoint/errors.py, tiepoint/features/patch_network.py,
      tiepoint/geometry/homography.py, tiepoint/geometry/pixels.py, tiepoint/media/images.py,
      tiepoint/metrics/matches.py, tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py,
      tiepoint/stitch/descriptor/settings.py, tiepoint/stitch/descriptor/training.py, tiepoint/weights.py]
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
        stages/hardnet_train.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/brown.py,
        tiepoint/datasets/text.py, tiepoint/device.py, tiepoint/errors.py, tiepoint/features/hardnet_network.py,
        tiepoint/media/images.py, tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py,
        tiepoint/stitch/descriptor/hardnet_training.py, tiepoint/stitch/descriptor/settings.py, tiepoint/weights.py]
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
      stages/descriptor_score.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/charts.py,
      tiepoint/datasets/brown.py, tiepoint/datasets/text.py, tiepoint/device.py, tiepoint/errors.py,
      tiepoint/features/base.py, tiepoint/features/hardnet.py, tiepoint/features/hardnet_network.py,
      tiepoint/features/learned.py, tiepoint/features/patch_network.py, tiepoint/features/patches.py,
      tiepoint/features/sift.py, tiepoint/features/unit_matching.py, tiepoint/geometry/homography.py,
      tiepoint/geometry/pixels.py, tiepoint/media/images.py, tiepoint/metrics/matches.py, tiepoint/outputs.py,
      tiepoint/settings.py, tiepoint/stitch/descriptor/patch_set.py, tiepoint/stitch/descriptor/settings.py,
      tiepoint/stitch/descriptor/study.py, tiepoint/study.py, tiepoint/weights.py]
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
        stages/register.py, stages/scene.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/oxford.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py, tiepoint/device.py,
        tiepoint/errors.py, tiepoint/features/base.py, tiepoint/features/hardnet.py,
        tiepoint/features/hardnet_network.py, tiepoint/features/learned.py, tiepoint/features/matching.py,
        tiepoint/features/patch_network.py, tiepoint/features/patches.py, tiepoint/features/registry.py,
        tiepoint/features/sift.py, tiepoint/features/unit_matching.py, tiepoint/geometry/camera.py,
        tiepoint/geometry/homography.py, tiepoint/geometry/lens.py, tiepoint/geometry/stereo.py,
        tiepoint/media/addresses.py, tiepoint/media/images.py, tiepoint/media/live.py, tiepoint/media/video.py,
        tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/stitch/confirm.py,
        tiepoint/stitch/inputs.py, tiepoint/stitch/pair_run.py, tiepoint/stitch/pairs.py,
        tiepoint/stitch/registrar.py, tiepoint/stitch/settings.py, tiepoint/tables.py, tiepoint/threads.py,
        tiepoint/weights.py]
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
        stages/register_score.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/charts.py,
        tiepoint/datasets/oxford.py, tiepoint/datasets/text.py, tiepoint/drawing.py, tiepoint/errors.py,
        tiepoint/geometry/homography.py, tiepoint/geometry/pixels.py, tiepoint/media/images.py,
        tiepoint/metrics/matches.py, tiepoint/outputs.py, tiepoint/settings.py, tiepoint/stitch/pair_results.py,
        tiepoint/stitch/pair_study.py, tiepoint/study.py, tiepoint/tables.py]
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
        stages/scene.py, stages/stitch_register.py, stages/workspace.py, tiepoint/bit_depth.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/oxford.py, tiepoint/datasets/text.py,
        tiepoint/datasets/together.py, tiepoint/device.py, tiepoint/errors.py, tiepoint/features/base.py,
        tiepoint/features/hardnet.py, tiepoint/features/hardnet_network.py, tiepoint/features/learned.py,
        tiepoint/features/matching.py, tiepoint/features/patch_network.py, tiepoint/features/patches.py,
        tiepoint/features/registry.py, tiepoint/features/sift.py, tiepoint/features/unit_matching.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py, tiepoint/geometry/times.py,
        tiepoint/mapping/two_view.py, tiepoint/media/addresses.py, tiepoint/media/images.py, tiepoint/media/live.py,
        tiepoint/media/video.py, tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py,
        tiepoint/stitch/adjustment.py, tiepoint/stitch/calibrate_run.py, tiepoint/stitch/calibration.py,
        tiepoint/stitch/confirm.py, tiepoint/stitch/inputs.py, tiepoint/stitch/links.py, tiepoint/stitch/mesh.py,
        tiepoint/stitch/pair_run.py, tiepoint/stitch/pairs.py, tiepoint/stitch/paper/register_run.py,
        tiepoint/stitch/paper/registration.py, tiepoint/stitch/registrar.py, tiepoint/stitch/rig.py,
        tiepoint/stitch/rig_file.py, tiepoint/stitch/settings.py, tiepoint/tables.py, tiepoint/threads.py,
        tiepoint/weights.py]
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
        stages/scene.py, stages/stitch_fuse.py, stages/workspace.py, tiepoint/bit_depth.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/together.py, tiepoint/device.py, tiepoint/drawing.py,
        tiepoint/errors.py, tiepoint/features/base.py, tiepoint/features/registry.py, tiepoint/geometry/camera.py,
        tiepoint/geometry/homography.py, tiepoint/geometry/lens.py, tiepoint/geometry/pixels.py,
        tiepoint/geometry/stereo.py, tiepoint/mapping/points.py, tiepoint/media/addresses.py,
        tiepoint/media/images.py, tiepoint/media/live.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/stitch/agreement.py, tiepoint/stitch/bumps.py,
        tiepoint/stitch/exposure.py, tiepoint/stitch/fusion.py, tiepoint/stitch/inputs.py, tiepoint/stitch/layout.py,
        tiepoint/stitch/painter.py, tiepoint/stitch/paper/exemplars.py, tiepoint/stitch/paper/fuse_run.py,
        tiepoint/stitch/paper/fusion.py, tiepoint/stitch/paper/ghosts.py, tiepoint/stitch/paper/poisson.py,
        tiepoint/stitch/rig.py, tiepoint/stitch/rig_file.py, tiepoint/stitch/run.py, tiepoint/stitch/seams.py,
        tiepoint/stitch/settings.py, tiepoint/stitch/torch_painter.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/scene.py, stages/stitch_score.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/charts.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/together.py, tiepoint/drawing.py, tiepoint/errors.py,
        tiepoint/features/base.py, tiepoint/features/registry.py, tiepoint/geometry/camera.py,
        tiepoint/geometry/homography.py, tiepoint/geometry/lens.py, tiepoint/geometry/pixels.py,
        tiepoint/geometry/stereo.py, tiepoint/media/addresses.py, tiepoint/media/images.py, tiepoint/media/live.py,
        tiepoint/media/video.py, tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py,
        tiepoint/stitch/agreement.py, tiepoint/stitch/inputs.py, tiepoint/stitch/layout.py,
        tiepoint/stitch/paper/exemplars.py, tiepoint/stitch/paper/fuse_run.py, tiepoint/stitch/paper/fusion.py,
        tiepoint/stitch/paper/ghosts.py, tiepoint/stitch/paper/pictures.py, tiepoint/stitch/paper/poisson.py,
        tiepoint/stitch/rig.py, tiepoint/stitch/rig_file.py, tiepoint/stitch/scene_study.py,
        tiepoint/stitch/scoring.py, tiepoint/stitch/settings.py, tiepoint/study.py, tiepoint/tables.py,
        tiepoint/threads.py]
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
        stages/odometry_clip.py, stages/source.py, stages/workspace.py, tiepoint/bit_depth.py,
        tiepoint/datasets/calibration.py, tiepoint/datasets/davis.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/kitti.py, tiepoint/datasets/layouts.py, tiepoint/datasets/otb.py,
        tiepoint/datasets/seven_scenes.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/trajectories.py, tiepoint/datasets/truth.py, tiepoint/datasets/tum.py, tiepoint/errors.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py, tiepoint/geometry/times.py,
        tiepoint/media/addresses.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/odometry/deepca/clips.py, tiepoint/odometry/deepca/inputs.py, tiepoint/odometry/deepca/settings.py,
        tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
      outs:
        - data/${profile}/clips/${item.split}/${item.use}/${key}

  odometry_encoder:
    foreach: ${odometry.encoders}
    do:
      cmd: python -m stages.odometry_encoder '${key}'
      deps: [
        "${item}",
        # imports of stages.odometry_encoder
        stages/odometry_encoder.py, stages/workspace.py, tiepoint/device.py, tiepoint/errors.py,
        tiepoint/odometry/deepca/flownet.py, tiepoint/odometry/deepca/network.py, tiepoint/outputs.py,
        tiepoint/settings.py]
      outs:
        - data/${profile}/clips/${key}/encoder.safetensors

  odometry_split:
    foreach: ${odometry.splits}
    do:
      cmd: python -m stages.odometry_split '${item}'
      params: [odometry.clips, odometry.encoders]
      deps: [
        # imports of stages.odometry_split
        stages/odometry_split.py, stages/workspace.py, tiepoint/errors.py, tiepoint/outputs.py, tiepoint/settings.py]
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
      stages/odometry_train.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
      tiepoint/datasets/text.py, tiepoint/datasets/together.py, tiepoint/datasets/trajectories.py, tiepoint/device.py,
      tiepoint/errors.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
      tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py, tiepoint/geometry/times.py, tiepoint/media/images.py,
      tiepoint/media/video.py, tiepoint/odometry/deepca/batches.py, tiepoint/odometry/deepca/checkpoint.py,
      tiepoint/odometry/deepca/clips.py, tiepoint/odometry/deepca/flownet.py, tiepoint/odometry/deepca/inputs.py,
      tiepoint/odometry/deepca/network.py, tiepoint/odometry/deepca/settings.py, tiepoint/odometry/deepca/training.py,
      tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py,
      tiepoint/weights.py]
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
        stages/odometry_curves.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/charts.py,
        tiepoint/datasets/text.py, tiepoint/datasets/trajectories.py, tiepoint/errors.py, tiepoint/geometry/poses.py,
        tiepoint/geometry/times.py, tiepoint/media/images.py, tiepoint/metrics/trajectory.py,
        tiepoint/odometry/deepca/settings.py, tiepoint/odometry/scoring.py, tiepoint/odometry/study.py,
        tiepoint/outputs.py, tiepoint/settings.py, tiepoint/study.py, tiepoint/tables.py,
        tiepoint/trajectory_charts.py]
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
        stages/frames.py, stages/source.py, stages/workspace.py, tiepoint/bit_depth.py,
        tiepoint/datasets/calibration.py, tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py,
        tiepoint/datasets/kitti.py, tiepoint/datasets/layouts.py, tiepoint/datasets/otb.py,
        tiepoint/datasets/seven_scenes.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/tum.py, tiepoint/errors.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py,
        tiepoint/geometry/lens.py, tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py,
        tiepoint/geometry/times.py, tiepoint/media/addresses.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
      outs:
        - data/${profile}/odometry/${key}/input/frames.parquet

  odometry_truth:
    foreach: ${odometry.truth}
    do:
      cmd: python -m stages.odometry_truth '${key}'
      deps: [
        "${item}",
        # imports of stages.odometry_truth
        stages/odometry_truth.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/davis.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/otb.py, tiepoint/datasets/seven_scenes.py,
        tiepoint/datasets/text.py, tiepoint/datasets/together.py, tiepoint/datasets/trajectories.py,
        tiepoint/datasets/truth.py, tiepoint/errors.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py,
        tiepoint/geometry/lens.py, tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py,
        tiepoint/geometry/times.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/odometry.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/checks.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py, tiepoint/datasets/text.py,
        tiepoint/datasets/together.py, tiepoint/datasets/trajectories.py, tiepoint/errors.py,
        tiepoint/features/base.py, tiepoint/features/disparity.py, tiepoint/features/matching.py,
        tiepoint/features/orb.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py,
        tiepoint/geometry/lens.py, tiepoint/geometry/pixels.py, tiepoint/geometry/poses.py,
        tiepoint/geometry/stereo.py, tiepoint/geometry/times.py, tiepoint/mapping/adjust.py,
        tiepoint/mapping/history.py, tiepoint/mapping/map.py, tiepoint/mapping/points.py, tiepoint/mapping/pose.py,
        tiepoint/mapping/sensor.py, tiepoint/mapping/settings.py, tiepoint/mapping/tracker.py,
        tiepoint/mapping/two_view.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/odometry/depth_odometer.py, tiepoint/odometry/ground.py, tiepoint/odometry/odometer.py,
        tiepoint/odometry/route.py, tiepoint/odometry/run.py, tiepoint/odometry/settings.py,
        tiepoint/odometry/tracks.py, tiepoint/odometry/window.py, tiepoint/outputs.py, tiepoint/progress.py,
        tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/odometry_network.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/frames_table.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/trajectories.py, tiepoint/device.py, tiepoint/errors.py, tiepoint/geometry/camera.py,
        tiepoint/geometry/homography.py, tiepoint/geometry/lens.py, tiepoint/geometry/poses.py,
        tiepoint/geometry/stereo.py, tiepoint/geometry/times.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/odometry/deepca/inputs.py, tiepoint/odometry/deepca/network.py, tiepoint/odometry/deepca/odometer.py,
        tiepoint/odometry/deepca/run.py, tiepoint/odometry/deepca/settings.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py, tiepoint/weights.py]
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
        stages/odometry_score.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/charts.py,
        tiepoint/datasets/text.py, tiepoint/datasets/trajectories.py, tiepoint/errors.py, tiepoint/geometry/poses.py,
        tiepoint/geometry/times.py, tiepoint/media/images.py, tiepoint/metrics/trajectory.py,
        tiepoint/odometry/deepca/settings.py, tiepoint/odometry/scoring.py, tiepoint/odometry/study.py,
        tiepoint/outputs.py, tiepoint/settings.py, tiepoint/study.py, tiepoint/tables.py,
        tiepoint/trajectory_charts.py]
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
        stages/frames.py, stages/source.py, stages/workspace.py, tiepoint/bit_depth.py,
        tiepoint/datasets/calibration.py, tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py,
        tiepoint/datasets/kitti.py, tiepoint/datasets/layouts.py, tiepoint/datasets/otb.py,
        tiepoint/datasets/seven_scenes.py, tiepoint/datasets/text.py, tiepoint/datasets/together.py,
        tiepoint/datasets/tum.py, tiepoint/errors.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py,
        tiepoint/geometry/lens.py, tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py,
        tiepoint/geometry/times.py, tiepoint/media/addresses.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/track_truth.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/davis.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/otb.py, tiepoint/datasets/seven_scenes.py,
        tiepoint/datasets/text.py, tiepoint/datasets/together.py, tiepoint/datasets/trajectories.py,
        tiepoint/datasets/truth.py, tiepoint/errors.py, tiepoint/geometry/camera.py, tiepoint/geometry/homography.py,
        tiepoint/geometry/lens.py, tiepoint/geometry/poses.py, tiepoint/geometry/stereo.py,
        tiepoint/geometry/times.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/extract.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/frames_table.py, tiepoint/datasets/together.py, tiepoint/errors.py,
        tiepoint/features/base.py, tiepoint/features/registry.py, tiepoint/features/table.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/stereo.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py]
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
        stages/track.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/datasets/footage.py,
        tiepoint/datasets/frames_table.py, tiepoint/datasets/otb.py, tiepoint/datasets/text.py,
        tiepoint/datasets/together.py, tiepoint/detectors/base.py, tiepoint/errors.py, tiepoint/features/base.py,
        tiepoint/features/matching.py, tiepoint/features/registry.py, tiepoint/features/table.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/stereo.py, tiepoint/media/images.py, tiepoint/media/video.py, tiepoint/outputs.py,
        tiepoint/progress.py, tiepoint/settings.py, tiepoint/tables.py, tiepoint/threads.py,
        tiepoint/track/appearance.py, tiepoint/track/boxes.py, tiepoint/track/cells.py, tiepoint/track/colours.py,
        tiepoint/track/correlation.py, tiepoint/track/meanshift.py, tiepoint/track/methods.py,
        tiepoint/track/motion.py, tiepoint/track/run.py, tiepoint/track/settings.py, tiepoint/track/surf_meanshift.py,
        tiepoint/track/tracker.py]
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
        stages/track_score.py, stages/workspace.py, tiepoint/bit_depth.py, tiepoint/charts.py,
        tiepoint/datasets/footage.py, tiepoint/datasets/frames_table.py, tiepoint/datasets/otb.py,
        tiepoint/datasets/text.py, tiepoint/datasets/together.py, tiepoint/detectors/base.py, tiepoint/drawing.py,
        tiepoint/errors.py, tiepoint/features/base.py, tiepoint/features/matching.py, tiepoint/features/registry.py,
        tiepoint/geometry/camera.py, tiepoint/geometry/homography.py, tiepoint/geometry/lens.py,
        tiepoint/geometry/pixels.py, tiepoint/geometry/stereo.py, tiepoint/media/images.py, tiepoint/media/video.py,
        tiepoint/metrics/tracking.py, tiepoint/outputs.py, tiepoint/progress.py, tiepoint/settings.py,
        tiepoint/study.py, tiepoint/tables.py, tiepoint/threads.py, tiepoint/track/appearance.py,
        tiepoint/track/boxes.py, tiepoint/track/cells.py, tiepoint/track/colours.py, tiepoint/track/correlation.py,
        tiepoint/track/meanshift.py, tiepoint/track/methods.py, tiepoint/track/motion.py, tiepoint/track/pictures.py,
        tiepoint/track/run.py, tiepoint/track/scoring.py, tiepoint/track/settings.py, tiepoint/track/study.py,
        tiepoint/track/surf_meanshift.py, tiepoint/track/tracker.py]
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
      tiepoint/report/base.html,
      tiepoint/report/profiles.html,
      tiepoint/report/report.html,
      # imports of stages.report
      stages/report.py, stages/studies.py, stages/workspace.py, tiepoint/errors.py, tiepoint/outputs.py,
      tiepoint/report/claims.py, tiepoint/report/page.py, tiepoint/report/sections.py, tiepoint/report/studies.py,
      tiepoint/report/tables.py, tiepoint/settings.py]
    outs:
      - reports/${profile}/index.html: {cache: false}

  figures:
    cmd: python -m stages.figures
    params: [cull.sequences, stereo.sequences, stitch.benchmarks, stitch.scenes, odometry.splits, odometry.sequences,
             track.sequences]
    deps: [
      "reports/${profile}/results",
      # imports of stages.figures
      stages/figures.py, stages/studies.py, stages/workspace.py, tiepoint/errors.py, tiepoint/outputs.py,
      tiepoint/report/claims.py, tiepoint/report/figures.py, tiepoint/report/studies.py, tiepoint/report/tables.py,
      tiepoint/settings.py]
    outs:
      - reports/${profile}/figures
