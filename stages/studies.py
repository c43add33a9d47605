"""The studies that params.yaml asks for."""

from stages.workspace import param

LISTS = {
    "cull": ("cull", "sequences"),
    "stereo": ("stereo", "sequences"),
    "register": ("stitch", "benchmarks"),
    "stitch": ("stitch", "scenes"),
    "odometry-training": ("odometry", "splits"),
    "odometry": ("odometry", "sequences"),
    "track": ("track", "sequences"),
}


def study_names() -> list[str]:
    return ["descriptors", *(f"{kind}/{name}" for kind, keys in LISTS.items() for name in param(*keys))]
