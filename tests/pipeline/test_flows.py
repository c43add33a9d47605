"""The flows' scheduling and their faults, with stand-ins for the server and for DVC."""

import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Barrier, Event, Lock, Semaphore, Thread
from types import SimpleNamespace

import psutil
import pytest

import flows  # noqa: F401  It sets Prefect's environment, so it comes first.

# isort: split
import httpx
from prefect import settings, states

from flows import dispatch, pipeline, shell
from flows.__main__ import require_server
from flows.config import read_lab
from flows.stage import Stage
from tiepoint.core.errors import TiepointError

RUN = SimpleNamespace(id=1, name="train", state=states.Scheduled())


class Server:
    """Gives its answers in turn, and then the last for good."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.set_states = []

    def read_flow_run(self, _):
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return SimpleNamespace(state=answer)

    def set_flow_run_state(self, _, state, force):
        self.set_states.append(state.name)


def test_an_outage_of_the_server_does_not_give_up_a_running_stage(monkeypatch):
    monkeypatch.setattr(dispatch, "POLL_S", 0)
    server = Server(states.Running(), *[httpx.ConnectError("away")] * 50, states.Completed())
    assert dispatch.await_run(server, RUN, "pool", 120, Event()).is_completed()
    assert server.set_states == []


@pytest.mark.parametrize(
    ("state", "ending"), [(states.Running(), "Cancelling"), (states.Scheduled(), "Cancelled")]
)
def test_an_abandoned_run_gets_the_state_that_stops_it(state, ending):
    server = Server(state)
    abandoned = Event()
    abandoned.set()
    with pytest.raises(TiepointError, match="stopped"):
        dispatch.await_run(server, RUN, "pool", 120, abandoned)
    assert server.set_states == [ending]


def test_a_cancelled_stage_leaves_no_process_behind(tmp_path):
    (tmp_path / "dvc.py").write_text(
        "import subprocess, sys\n"
        "subprocess.run([sys.executable, '-uc', 'import os, time; print(os.getpid()); time.sleep(600)'])"
    )
    stages = []

    def cancel(line):
        stages.append(psutil.Process(int(line)))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shell.repro(tmp_path, "train", log=cancel)
    _, alive = psutil.wait_procs(stages, 5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


def test_gpu_stages_never_overlap_while_others_do(monkeypatch):
    on_gpu = []
    most = []
    both_cpu_stages = Barrier(2, timeout=60)

    def repro(_, name, log):
        if name == "cpu":
            return both_cpu_stages.wait() >= 0
        on_gpu.append(name)
        time.sleep(0.1)
        most.append(len(on_gpu))
        return bool(on_gpu.pop())

    monkeypatch.setattr(pipeline, "repro", repro)
    monkeypatch.setattr(pipeline, "get_run_logger", lambda: SimpleNamespace(info=print))
    lab = read_lab()
    lab = lab.model_copy(update={"pools": lab.pools.model_copy(update={"cuda": None})})
    run = pipeline.Run(lab, False, Semaphore(5), Lock(), Event())
    stages = [Stage(name, [], name == "gpu", True, [], [], []) for name in ["gpu"] * 3 + ["cpu"] * 2]
    with ThreadPoolExecutor(5) as threads:
        outcomes = list(threads.map(lambda stage: pipeline.reproduce.fn(stage, [], run), stages))
    assert (outcomes, most) == ([pipeline.RAN] * 5, [1] * 3)


def test_the_server_is_probed_with_prefects_own_certificate_and_key(tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["Authorization"] == "Bearer a-key" else 401)
            self.end_headers()
            self.wfile.write(b'"3.9.0"')

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/api"
        monkeypatch.setenv("PREFECT_API_URL", url)
        with settings.temporary_settings(
            {settings.PREFECT_API_URL: url, settings.PREFECT_API_SSL_CERT_FILE: str(pem)}
        ):
            with pytest.raises(TiepointError, match="HTTP 401"):
                require_server()
            with settings.temporary_settings({settings.PREFECT_API_KEY: "a-key"}):
                require_server()
        server.shutdown()
