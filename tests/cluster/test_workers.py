"""One lab, from its first scheduled run to a power cut. The tests run in order."""

import json
import signal

import psutil
import pytest
import requests
from checkout import Checkout
from lab import SECRET, Lab, eventually, free_port

pytestmark = pytest.mark.cluster
GPU_STAGES = {
    "cull_detect@room",
    "stereo_detect@pair",
    "descriptor_train",
    *(f"{stage}-{method}" for stage in ("register@warps", "stitch@hall") for method in ("default", "paper")),
    "track@bird-fast",
    "descriptor_score",
    "odometry_pretrain@street",
    "odometry_train@street-deepca",
    "odometry_network@drive",
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory, room, bird, street):
    lab = Lab(Checkout.tiny(tmp_path_factory.mktemp("lab") / "workspace", room, bird, street))
    try:
        lab.start_server()
        lab.use_remote("folder", lab.root / "remote")
        lab.deploy("{}")
        yield lab
    finally:
        lab.close()


def is_clean(lab, targets=""):
    return json.loads(lab.workspace.run(f"dvc status --json {targets} {targets and 'plan'}")) == {
        "plan": ["always changed"]
    }


def test_the_server_is_on_loopback_behind_its_password_and_sends_no_analytics(lab):
    family = [psutil.Process(lab.server.pid), *psutil.Process(lab.server.pid).children(recursive=True)]
    assert {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    assert requests.get(f"{lab.url}/admin/settings").status_code == 401
    assert (
        requests.get(f"{lab.url}/admin/settings", auth=SECRET).json()["server"]["analytics_enabled"] is False
    )
    assert family[0].environ()["DO_NOT_TRACK"] == "1"
    assert lab.workspace.run("dvc config core.analytics").strip() == "false"
    from_a_page = requests.get(f"{lab.url}/health", headers={"Origin": "http://page.invalid"})
    assert "access-control-allow-origin" not in from_a_page.headers


def test_a_server_beyond_loopback_needs_a_password(lab):
    output = lab.workspace.run("python -m flows server --host lab.invalid", fails=True)
    assert "PREFECT_SERVER_API_AUTH_STRING" in output


def test_a_cuda_worker_without_a_gpu_does_not_start(lab):
    assert "has no GPU" in lab.gpu_machine.run("python -m flows worker cuda", fails=True)


def test_a_pool_without_a_worker_is_named_and_nothing_runs_on_the_cpu(lab):
    output = lab.workspace.run("python -m flows run odometry_train", fails=True)
    assert "the pool lab-cuda has no live worker" in output.splitlines()[-1]
    assert not (lab.workspace.folder / "data/tiny/weights/odometry").exists()


def test_a_scheduled_run_sends_the_gpu_stages_to_the_worker_and_the_next_runs_nothing(lab):
    lab.start_cuda_worker()
    lab.start(lab.workspace, "python -m flows worker cpu")
    lab.deploy('{nightly: {cron: "* * * * *"}}')
    first, second, *_ = eventually(lambda: len(runs := lab.ended_runs("nightly")) > 1 and runs, seconds=1200)
    lab.deploy("{nightly: {}}")
    assert first["auto_scheduled"]
    assert first["state"]["type"] == "COMPLETED", first["state"]["message"]
    assert f"{len(GPU_STAGES)} ran on a worker" in first["state"]["message"]
    assert sorted(run["name"] for run in lab.runs("lab-cuda", "COMPLETED")) == sorted(GPU_STAGES)
    assert list(
        lab.gpu_machine.folder.glob(".workers/*/data/tiny/weights/descriptors/paper/weights.safetensors")
    )

    tasks = lab.find("task_runs", flow_runs={"id": {"any_": [first["id"]]}})
    assert second["state"]["message"] == f"{len(tasks)} up to date"
    lab.stages = {task["name"] for task in tasks}
    eventually(lambda: not lab.runs("nightly", "SCHEDULED", "PENDING", "RUNNING"))
    assert is_clean(lab)


def test_metrics_and_the_report_are_artifacts(lab):
    artifacts = {artifact["key"]: artifact["data"] for artifact in lab.find("artifacts/latest")}
    on_disk = json.loads((lab.workspace.folder / "reports/tiny/results/track/bird/metrics.json").read_text())
    assert json.loads(artifacts["tiny-track-bird"])[0] == {"method": "fast", **on_disk["fast"]}
    assert "## Bird tracking" in artifacts["tiny-report"]


def test_the_files_equal_those_of_a_plain_dvc_repro(lab):
    from_the_flow = lab.workspace.hashes()
    assert lab.workspace.repro("--force") == lab.stages
    assert lab.workspace.hashes() == from_the_flow


def test_redrawing_reruns_only_figures_and_two_runs_never_overlap(lab):
    runs = [
        lab.start(lab.workspace, "python -m flows run --redraw track_score odometry_curves") for _ in range(2)
    ]
    assert [run.wait(300) for run in runs] == [0, 0]
    spans = []
    for run in lab.find("flow_runs", sort="START_TIME_DESC", limit=2):
        assert run["state"]["message"].startswith("2 ran here")
        tasks = eventually(lambda run=run: lab.find("task_runs", flow_runs={"id": {"any_": [run["id"]]}}))
        spans.append(sorted(task["start_time"] for task in tasks if task["start_time"]))
    earlier, later = sorted(spans)
    assert earlier[-1] < later[0]


def test_a_scheduled_run_works_through_an_s3_server(lab):
    endpoint = f"http://127.0.0.1:{free_port()}"
    lab.start(lab.workspace, f"python -m moto.server -H 127.0.0.1 -p {endpoint.rpartition(':')[2]}")
    eventually(lambda: requests.put(f"{endpoint}/tiepoint").ok)
    lab.use_remote("bucket", "s3://tiepoint/store", endpoint)
    lab.workspace.edit("params.yaml", "epochs: 2", "epochs: 3")
    lab.deploy('{by-s3: {cron: "* * * * *", targets: [odometry_score]}}')
    first, *_ = eventually(lambda: lab.ended_runs("by-s3"), seconds=400)
    lab.deploy("{by-s3: {}}")
    eventually(lambda: not lab.runs("by-s3", "SCHEDULED", "PENDING", "RUNNING"))
    assert first["state"]["message"].startswith("1 ran here, 2 ran on a worker")
    assert "<Key>store/files/md5/" in requests.get(f"{endpoint}/tiepoint").text
    assert is_clean(lab, "--with-deps odometry_score")
    from_the_flow = lab.workspace.hashes()
    lab.workspace.repro("--force --single-item odometry_train odometry_network")
    assert lab.workspace.hashes() == from_the_flow


def test_a_worker_that_could_not_send_does_not_train_again_and_other_settings_may_change(lab):
    trainings, once = lab.root / "trainings", lab.root / "once"
    lab.workspace.edit(
        "tiepoint/lab/training/deepca/training.py",
        "    if encoder:\n",
        f'    print(settings.seed, file=open("{trainings}", "a"))\n    if encoder:\n',
    )
    lab.workspace.commit()
    lab.gpu_machine.edit(
        "flows/ledger.py",
        "    hashes = {}\n    with _remote(repo) as remote:\n",
        "    hashes = {}\n    with _remote(repo) as remote:\n"
        f'        Path("{once}").exists() or Path("{once}").touch() or 1 / 0\n'
        f'        print("# edited", file=open("{lab.workspace.folder}/params.yaml", "a"))\n',
    )
    assert "Retry 1/1" in lab.workspace.run("python -m flows run odometry_train")
    assert trainings.read_text() == "0\n1\n"  # Each of the two seeds, once.
    assert is_clean(lab, "odometry_train")


def test_uncommitted_code_is_not_sent_to_a_worker(lab):
    lab.workspace.edit("tiepoint/lab/training/deepca/training.py", "MOMENTUM = 0.9", "MOMENTUM = 0.8")
    output = lab.workspace.run("python -m flows run odometry_train", fails=True)
    assert "commit and push tiepoint/lab/training/deepca/training.py" in output.splitlines()[-1]


def test_a_stopped_flow_frees_its_worker_and_a_killed_worker_leaves_nothing(lab):
    stall = lab.root / "stall"
    stall.touch()
    lab.workspace.edit(
        "tiepoint/lab/training/deepca/training.py",
        "network.shape)\n",
        f'network.shape)\n        while Path("{stall}").exists():\n            __import__("time").sleep(1)\n',
    )
    lab.workspace.commit()

    def stalled():
        family = psutil.Process(lab.cuda_worker.pid).children(recursive=True)
        is_there = list(lab.gpu_machine.folder.glob(".workers/*/data/tiny/weights/odometry/*/*/.partial-*/*"))
        return is_there and [each for each in family if "stages" in each.cmdline()]

    run = lab.start(lab.workspace, "python -m flows run odometry_train")
    [stage] = eventually(stalled, 300)
    run.send_signal(signal.SIGINT)
    eventually(lambda: not stage.is_running() or stage.status() == psutil.STATUS_ZOMBIE)
    eventually(lambda: lab.runs("lab-cuda", "CANCELLED"))
    assert run.wait(120)

    run = lab.start(lab.workspace, "python -m flows run odometry_train")
    eventually(stalled, 300)
    lab.kill(lab.cuda_worker)
    assert run.wait(300) == 1
    assert len(lab.runs("lab-cuda", "CRASHED")) == 1
    assert not lab.runs("lab-cuda", "SCHEDULED", "PENDING", "RUNNING")
    assert not list((lab.workspace.folder / "data/tiny/weights/odometry").rglob("*.*"))

    stall.unlink()
    lab.start_cuda_worker()
    assert "1 ran on a worker" in lab.workspace.run("python -m flows run odometry_train").splitlines()[-1]
    assert is_clean(lab, "odometry_train")
