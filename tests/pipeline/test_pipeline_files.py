"""What can be checked of dvc.yaml and the profiles without running them."""

import re
import shutil
from pathlib import Path

import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML

from stages.check import Params
from tiepoint.core.errors import TiepointError
from tiepoint.lab.training.descriptor.settings import DescriptorTraining
from tiepoint.papers.deepca.settings import FrameSize, OdometryTraining
from tools.code_deps import with_current_imports
from tools.switch_profile import switch

ROOT = Path(__file__).parents[2]
PROFILES = {
    YAML().load(file)["profile"]: file for file in (ROOT / "params.yaml", *(ROOT / "profiles").glob("*.yaml"))
}
STAGES = [stage.get("do", stage) for stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].values()]


def load(profile):
    return YAML(typ="safe").load(PROFILES[profile])


def test_each_stage_lists_exactly_the_code_that_it_imports():
    text = (ROOT / "dvc.yaml").read_text()
    assert with_current_imports(text) == text, "run `make deps`"
    for stage in STAGES:
        module = re.match(r"python -m (\S+)", stage["cmd"])[1]
        assert module.replace(".", "/") + ".py" in stage["deps"]


def test_packages_hold_no_code_that_the_lists_would_miss():
    for file in (*ROOT.glob("tiepoint/**/__init__.py"), ROOT / "stages/__init__.py"):
        assert re.fullmatch(r'""".*"""\n', file.read_text()), file


def test_every_setting_is_watched_by_a_stage():
    watched = {key.partition(".${")[0] for stage in STAGES for key in stage.get("params", [])}
    for job in ("cull", "stereo", "stitch", "odometry", "track"):
        assert {f"{job}.{key}" for key in Params.model_fields[job].annotation.model_fields} <= watched


@pytest.mark.parametrize("profile", ["demo", "samples", "paper"])
def test_each_profile_is_valid_and_makes_a_dag_with_its_own_outputs(profile, tmp_path, monkeypatch):
    Params.parse(load(profile), profile)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / ".site"))
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    shutil.copy(PROFILES[profile], tmp_path / "params.yaml")
    with Repo.init(str(tmp_path), no_scm=True) as repo:
        outputs = [out.def_path for stage in repo.index.graph for out in stage.outs]
    assert len(outputs) > 40
    assert all(path.startswith((f"data/{profile}/", f"reports/{profile}/")) for path in outputs)


def test_the_paper_profile_has_the_papers_sizes():
    paper = Params.parse(load("paper"), "paper")
    assert paper.stitch.descriptor.model_dump(exclude={"train", "test"}) == DescriptorTraining().model_dump()
    kitti = paper.odometry.networks["kitti"]
    assert (kitti.size, kitti.training) == (FrameSize(width=1280, height=384), OdometryTraining())


def test_a_sequence_cannot_be_both_trained_on_and_scored():
    params = load("samples")
    params["odometry"]["tests"]["kitti-09"] = params["odometry"]["sequences"]["kitti-09"] | {"split": "kitti"}
    with pytest.raises(TiepointError, match="kitti-09 is scored"):
        Params.parse(params, "params.yaml")


def test_the_samples_are_linked_and_a_missing_folder_switches_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TIEPOINT_DATA", raising=False)
    Path("profiles").mkdir()
    Path("params.yaml").write_text("profile: demo\n")
    Path("profiles/samples.yaml").write_text("profile: samples\n")
    with pytest.raises(SystemExit, match="TIEPOINT_DATA"):
        switch("samples")
    assert Path("params.yaml").read_text() == "profile: demo\n"
    Path("elsewhere").mkdir()
    monkeypatch.setenv("TIEPOINT_DATA", "elsewhere")
    switch("samples")
    assert Path("data/samples/raw").samefile("elsewhere")
    assert Path("profiles/demo.yaml").read_text() == "profile: demo\n"
