"""What every report of all the jobs must show."""

import re

JOBS = {"cull", "stereo", "stitch", "odometry", "track"}


def check_every_job_is_pictured(folder):
    pictures = re.findall(r'<img src="([^"]+)"', (folder / "index.html").read_text())
    assert {picture.split("/")[1] for picture in pictures} >= JOBS
    assert [picture for picture in pictures if (folder / picture).stat().st_size <= 5000] == []
