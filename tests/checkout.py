"""A copy of the checkout, in which tests run DVC and the flows for real."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2

from tiepoint.io.video import write_video
from tiepoint.lab.demo.scenes import write_hall, write_motorcycle, write_warps

ROOT = Path(__file__).parents[1]
FILES = "dvc.yaml requirements.txt .gitignore .dvcignore .dvc/config .dvc/.gitignore reports/by-method.json"
LAB = """
pools: {cpu: lab-cpu, cuda: null}
schedules: {}
parallel: 2
retries: 1
retry_delay_s: 1
lost_after_s: 45
"""


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PREFECT_", "PYTHONPATH", "TIEPOINT_JOBS"))
        } | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DVC_SITE_CACHE_DIR": f"{folder}-site",
        }

    @classmethod
    def of_the_code(cls, folder, params):
        for name in ("tiepoint", "stages", "flows", "tools"):
            shutil.copytree(ROOT / name, folder / name)
        for name in FILES.split():
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
        shutil.copy(params, folder / "params.yaml")
        (folder / "flows/lab.yaml").write_text(LAB)
        checkout = cls(folder)
        for command in ("init", "config user.name test", "config user.email test@example.org"):
            checkout.run(f"git {command}")
        return checkout

    @classmethod
    def tiny(cls, folder, room, bird, street):
        """On the profile in tiny.yaml, with its footage."""
        checkout, raw = cls.of_the_code(folder, ROOT / "tests/tiny.yaml"), folder / "data/mine"
        for name, source in {"room": room, "bird": bird, "kitti": street.parents[1]}.items():
            shutil.copytree(source, raw / name)
        write_motorcycle(raw / "stereo")
        write_warps(raw / "warps", views=2)
        write_hall(raw / "hall", frames=2)
        frames = [
            (n / 10, cv2.imread(str(path)))
            for n, path in enumerate(sorted((street / "image_2").iterdir())[:6])
        ]
        write_video(raw / "my drive.mp4", frames)
        return checkout

    def commit(self):
        self.run("git add .")
        self.run("git commit --allow-empty -m step")

    def run(self, command, fails=False):
        done = subprocess.run(
            command.split(), cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def repro(self, flags=""):
        """The stages that ran, apart from the one that always does."""
        return self.ran(self.run(f"dvc repro {flags}"))

    @staticmethod
    def ran(output):
        return set(re.findall(r"^Running stage '(.+)':", output, re.MULTILINE)) - {"plan"}

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def hashes(self):
        files = (
            f for top in ("data/tiny", "reports/tiny") for f in (self.folder / top).rglob("*") if f.is_file()
        )
        return {str(f.relative_to(self.folder)): hashlib.md5(f.read_bytes()).hexdigest() for f in files}
