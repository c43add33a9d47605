"""The cache of exported networks, the hub's cache, and the choice of device."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch

from tiepoint.core.errors import TiepointError
from tiepoint.runtime import device
from tiepoint.runtime.exported import open_exported, to_onnx
from tiepoint.runtime.hub import PINNED


class Scaler:
    """Exports a network that multiplies by the number in a file."""

    def __init__(self, weights):
        self.weights = weights
        self.exports = 0

    def export(self):
        self.exports += 1
        network = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.constant_(network.weight, float(self.weights.read_text()))
        return to_onnx(network, {"x": torch.ones(2, 1)}, ["y"], {"x": [0]})

    def __call__(self):
        session = open_exported("scaler", [self.weights], self.export)
        return session.run(None, {"x": np.ones((3, 1), np.float32)})[0].sum() / 3


@pytest.fixture
def scaler(tmp_path, monkeypatch):
    monkeypatch.setenv("TIEPOINT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "weights").write_text("2")
    return Scaler(tmp_path / "weights")


def python(code, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_a_network_is_exported_once_until_its_weights_change(scaler):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: scaler(), range(3))) == [2, 2, 2]
    assert scaler.exports == 1
    scaler.weights.write_text("3")
    assert scaler() == 3


def test_a_damaged_export_is_made_again(scaler, tmp_path):
    scaler()
    [file] = tmp_path.glob("cache/*.onnx")
    file.write_bytes(file.read_bytes()[:50])
    assert [scaler(), scaler(), scaler.exports] == [2, 2, 2]


def test_a_network_runs_with_no_cache_to_write(scaler, monkeypatch):
    monkeypatch.setenv("TIEPOINT_CACHE", str(scaler.weights / "below a file"))
    assert [scaler(), scaler.exports] == [2, 1]


@pytest.fixture
def hub():
    """A hub that has no models, and keeps its requests' headers."""

    class Empty(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.headers)
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(name, hub, home):
    code = f"from tiepoint.runtime.hub import hub_model; print(hub_model({name!r}))"
    address = f"http://127.0.0.1:{hub.server_port}"
    return python(code, HF_ENDPOINT=address, HF_HOME=home, HF_HUB_CACHE=home, NO_PROXY="127.0.0.1")


def test_only_a_model_that_is_not_cached_whole_needs_the_hub(hub, tmp_path):
    name = "facebook/detr-resnet-50"
    folder = tmp_path / "models--facebook--detr-resnet-50/snapshots" / PINNED[name]
    folder.mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").touch()
    (folder / "preprocessor_config.json").write_text("{}")
    assert fetch(name, hub, tmp_path).stdout.strip() == str(folder)
    assert not hub.requests

    no_home = folder / "config.json" / "below a file"
    assert "has no such model" in fetch("nobody/nothing", hub, no_home).stderr
    assert "torch" not in hub.requests[0]["User-Agent"]

    hub.shutdown()
    hub.server_close()
    for lacking in ("model.safetensors", "preprocessor_config.json"):
        (folder / lacking).rename(tmp_path / "aside")
        assert "network" in fetch(name, hub, tmp_path).stderr.splitlines()[-1]
        (tmp_path / "aside").rename(folder / lacking)


def test_auto_does_not_import_torch_where_there_is_no_gpu():
    code = "import sys, tiepoint.runtime.device as d; print(d.resolve_device('auto'), 'torch' in sys.modules)"
    assert python(code, CUDA_VISIBLE_DEVICES="").stdout.split() == ["cpu", "False"]


def test_a_gpu_that_runs_no_kernel_is_passed_over_or_refused(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(device, "gpu_count", lambda: 1)
    monkeypatch.setattr(device, "_cuda_fault", device._cuda_fault.__wrapped__)
    monkeypatch.setattr(torch, "ones", fail)
    assert device.resolve_device("auto") == "cpu"
    with pytest.raises(TiepointError, match="no kernel image"):
        device.resolve_device("cuda")


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_full_precision_turns_tf32_off_for_a_while():
    before = torch.backends.cudnn.rnn.fp32_precision
    with device.full_precision(torch.device("cuda")):
        assert torch.backends.cudnn.rnn.fp32_precision == "ieee"
    assert torch.backends.cudnn.rnn.fp32_precision == before == "tf32"


def test_the_odometry_networks_lstm_runs_in_full_precision(monkeypatch):
    from tiepoint.papers.deepca import network

    # The switches move only for a CUDA device, which torch need not have for that.
    monkeypatch.setattr(network, "full_precision", lambda _: device.full_precision(torch.device("cuda")))
    odometer = network.DeepCaVo(width=64, height=64, channels=2, hidden=4, window=2, attention=False)
    seen = []
    odometer.lstm.register_forward_pre_hook(lambda *_: seen.append(torch.backends.cudnn.rnn.fp32_precision))
    with warnings.catch_warnings(action="ignore"):
        odometer(torch.zeros(1, 2, 64, 64, 3))
    assert seen == ["ieee"]
