"""What can be checked of dvc.yaml, the profiles and their orders without running a job."""

import json
import shutil
from pathlib import Path

import networkx
import pytest
from checkout import ROOT, Checkout
from dvc.repo import Repo
from ruamel.yaml import YAML

from tiepoint.core.errors import TiepointError
from tiepoint.lab.demo.command import PROFILE
from tiepoint.lab.pipeline.plan import plan
from tiepoint.lab.pipeline.profile import Profile
from tiepoint.lab.pipeline.workspace import Workspace
from tiepoint.lab.training.descriptor.settings import DescriptorTraining
from tiepoint.papers.deepca.settings import FrameSize, OdometryTraining
from tools.repro import quote_tables
from tools.switch_profile import switch

FILES = (ROOT / "params.yaml", *(ROOT / "profiles").glob("*.yaml"))
PROFILES = {YAML().load(file)["profile"]: file for file in FILES}
ONE_JOB = (
    "profile: mine\ntrack:\n  sequences:\n    heron: {path: heron.mp4, box: [[1, 1, 9, 9], [5, 5, 9, 9]]}\n"
)


def load(profile):
    return YAML(typ="safe").load(PROFILES[profile])


def orders_of(params):
    profile = Profile.parse(params, "params.yaml")
    here = Workspace(profile, Path("data", profile.profile), Path("reports", profile.profile))
    return {order.name: [call["arguments"] for call in order.calls] for order in plan(here)}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A fresh checkout's settings, on the demo profile, as the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / ".site"))
    monkeypatch.setenv("TIEPOINT_DATA", "elsewhere")
    for folder in ("elsewhere", "profiles"):
        Path(folder).mkdir()
    shutil.copy(ROOT / "dvc.yaml", ".")
    for name, file in PROFILES.items():
        shutil.copy(file, "params.yaml" if name == "demo" else f"profiles/{name}.yaml")
    Repo.init(no_scm=True).close()


def stages_here():
    """Each stage's dependencies, outputs and ancestors."""
    with Repo() as repo:
        return {
            stage.addressing: (
                [dep.def_path for dep in stage.deps],
                [out.def_path for out in stage.outs],
                {each.addressing for each in networkx.descendants(repo.index.graph, stage)},
            )
            for stage in repo.index.graph
        }


@pytest.mark.parametrize("profile", [*PROFILES, "mine"])
def test_each_stage_has_an_order_and_writes_into_its_own_profile(clone, profile):
    Path("profiles/mine.yaml").write_text(ONE_JOB)
    switch(profile)
    stages = stages_here()
    assert set(stages) - {"plan"} == set(orders_of(YAML(typ="safe").load(Path("params.yaml"))))
    for name, (deps, outs, _) in stages.items():
        assert name == "plan" or deps[0] == f"data/{profile}/plan/{name}.json"
        assert all(path.startswith((f"data/{profile}/", f"reports/{profile}/")) for path in outs)


def test_a_result_waits_only_for_what_it_needs(clone):
    switch("paper")
    needs = {name: ancestors for name, (_, _, ancestors) in stages_here().items()}
    assert "descriptor_train" in needs["stitch@hall-paper"] - needs["stitch@hall-default"]
    assert {name for name in needs["track_score@Bird1"] if not name.startswith("track")} == {
        "plan",
        "download@Bird1",
    }


def test_a_glob_gives_each_clip_its_own_stages_and_takes_in_new_clips(clone):
    Path("profiles/mine.yaml").write_text(
        "profile: mine\ntrack:\n  sequences:\n    spring: {path: 'cards/**/*.mp4', find: bird}\n"
    )
    for name in ("a/1 (1).mp4", "b/1 (1).mp4", "b/2.mp4"):
        Path("cards", name).parent.mkdir(parents=True, exist_ok=True)
        Path("cards", name).touch()
        switch("mine")
    runs = {name for name in stages_here()["track_season@spring"][2] if name.startswith("track@")}
    orders = orders_of(YAML(typ="safe").load(Path("params.yaml")))
    assert sorted(orders[name][0]["footage"]["path"] for name in runs) == [
        "cards/a/1 (1).mp4",
        "cards/b/1 (1).mp4",
        "cards/b/2.mp4",
    ]
    assert len(orders["track_season@spring"][0]["runs"]) == 3
    before = Path("params.yaml").read_bytes()
    switch("mine")
    assert Path("params.yaml").read_bytes() == before


def test_a_copied_profile_reads_what_it_makes_itself(clone):
    Path("profiles/mine.yaml").write_text(
        Path("params.yaml").read_text().replace("profile: demo", "profile: mine")
    )
    switch("mine")
    assert "data/demo" not in Path("params.yaml").read_text()
    assert {"render@raw", "model@detr-resnet-50"} <= stages_here()["cull_score@room"][2]


@pytest.mark.parametrize("killed_at", range(4))
def test_a_killed_switch_loses_nothing_and_pairs_no_profile_with_anothers_lock(clone, monkeypatch, killed_at):
    Path("dvc.lock").write_text("demo")
    Path("profiles/paper.lock").write_text("paper")
    before = Path("params.yaml").read_text()
    renames = iter(range(9))
    replace = Path.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda *paths: 1 / (next(renames) - killed_at) and replace(*paths))
        switch("paper")
    assert (
        not Path("dvc.lock").exists()
        or Path("dvc.lock").read_text() == YAML().load(Path("params.yaml"))["profile"]
    )
    for profile in ("paper", "demo"):
        switch(profile)
        assert Path("dvc.lock").read_text() == profile
    assert Path("params.yaml").read_text() == before


def test_the_samples_are_linked_and_a_missing_folder_switches_nothing(clone):
    Path("elsewhere").rmdir()
    with pytest.raises(SystemExit, match="TIEPOINT_DATA"):
        switch("samples")
    assert YAML().load(Path("params.yaml"))["profile"] == "demo"
    Path("elsewhere").mkdir()
    switch("samples")
    assert Path("data/samples/raw").samefile("elsewhere")


def test_the_demo_command_has_the_demo_profiles_settings():
    assert Profile.parse(YAML(typ="safe").load(PROFILE), PROFILE) == Profile.parse(load("demo"), "demo")


def test_the_paper_profile_has_the_papers_sizes():
    paper = Profile.parse(load("paper"), "paper")
    assert paper.stitch.descriptor.model_dump(exclude={"train", "test"}) == DescriptorTraining().model_dump()
    kitti = paper.odometry.networks["kitti"]
    assert (kitti.size, kitti.training) == (FrameSize(width=1280, height=384), OdometryTraining())


def test_a_sequence_takes_what_its_command_takes():
    params = load("demo")
    params["stitch"]["scenes"]["hall"]["camera"] = "lens.yaml"
    params["device"] = "cuda:1"
    [stitch] = orders_of(params)["stitch@hall-default"]
    assert (stitch["footage"]["options"]["camera"], stitch["device"]) == ("lens.yaml", "cuda:1")
    params["track"]["sequences"]["bird"]["video"] = True
    assert orders_of(params)["track@bird-paper"][0]["footage"]["options"]["video"] is True


@pytest.mark.parametrize(
    ("section", "change", "cause"),
    [
        (["track"], {"ration": 0.7}, "track.ration: unknown key"),
        (["track", "sequences", "Bird1"], {"boxes": []}, "unknown key boxes"),
        (["track", "sequences", "Bird1"], {"truth": None}, "needs a box"),
        (["track"], {"truth": {"Bird3": "a.txt"}}, "Bird3, which is not under sequences"),
        (
            ["odometry", "clips", "kitti-09"],
            {"path": "data/samples/raw/kitti-odometry/sequences/00"},
            "is scored",
        ),
    ],
)
def test_a_faulty_profile_is_refused_with_its_cause(section, change, cause):
    params = own = load("samples")
    for key in section:
        own = own[key]
    own.update(change)
    with pytest.raises(TiepointError, match=cause):
        orders_of(params)


def test_a_change_reaches_exactly_the_orders_that_use_it(tmp_path):
    checkout = Checkout.of_the_code(tmp_path, ROOT / "tests/tiny.yaml")
    truth = tmp_path / "data/mine/kitti/poses/00.txt"
    truth.parent.mkdir(parents=True)
    truth.write_text("1")

    def orders():
        checkout.run("python -m stages.plan")
        return {file.stem: json.loads(file.read_text()) for file in tmp_path.glob("data/tiny/plan/*")}

    before = orders()
    truth.write_text("2")
    checkout.edit("params.yaml", "threshold: 30", "threshold: 20")
    with (tmp_path / "tiepoint/features/surf.py").open("a") as file:
        file.write("CHANGED = True\n")
    after = orders()

    def changed(part):
        return {name for name in before if before[name][part] != after[name][part]}

    assert changed("fingerprint") == {"track@bird-paper", "track_score@bird"}
    assert changed("calls") == {"stitch@hall-paper", "stitch_score@hall"}
    assert changed("digests") == {"odometry_clip@start", "odometry_clip@end", "odometry_score@drive"}


def test_the_manuals_marked_tables_are_rewritten_from_the_results(clone):
    Path("reports/demo/figures").mkdir(parents=True)
    Path("reports/demo/figures/headline.md").write_text("<!-- origin -->\n\n| new |\n")
    block = "<!-- table {}/headline -->\n\n| {} |\n\n<!-- end of table -->\n"
    Path("README.md").write_text(block.format("demo", "old") + block.format("paper", "old"))
    quote_tables("demo")
    assert Path("README.md").read_text() == block.format("demo", "new") + block.format("paper", "old")
