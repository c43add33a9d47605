"""A real Prefect server and real workers on loopback, each worker in a checkout of its own."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress

import psutil
import requests
from checkout import Checkout

SECRET = ("lab", "a-test-password")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError, psutil.NoSuchProcess):
            if value := condition():
                return value
        time.sleep(1)
    raise TimeoutError(f"still false after {seconds} s")


class Lab:
    def __init__(self, workspace):
        self.workspace = workspace
        self.root = workspace.folder.parent
        self.processes = []
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/api"
        workspace.edit("flows/lab.yaml", "cuda: null", "cuda: lab-cuda")
        workspace.commit()
        workspace.run(f"git clone {workspace.folder} {self.root / 'gpu-machine'}")
        self.gpu_machine = Checkout(self.root / "gpu-machine")
        for checkout in (workspace, self.gpu_machine):
            checkout.environment |= {
                "PREFECT_API_URL": self.url,
                "PREFECT_API_AUTH_STRING": ":".join(SECRET),
                "PREFECT_WORKER_HEARTBEAT_SECONDS": "8",
                "PREFECT_WORKER_QUERY_SECONDS": "2",
                "CUDA_VISIBLE_DEVICES": "",
                "AWS_ACCESS_KEY_ID": "test",
                "AWS_SECRET_ACCESS_KEY": "test",
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            }

    def start(self, checkout, command, **environment):
        with (self.root / f"{len(self.processes)}-{'-'.join(command.split()[2:5])}.log").open("w") as log:
            process = subprocess.Popen(
                command.split(),
                cwd=checkout.folder,
                env=checkout.environment | environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def start_server(self):
        self.server = self.start(
            self.workspace,
            f"python -m flows server --port {self.port}",
            PREFECT_SERVER_API_AUTH_STRING=":".join(SECRET),
            PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS="5",
        )
        eventually(lambda: requests.get(f"{self.url}/health").ok)

    def start_cuda_worker(self):
        started = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
        self.cuda_worker = self.start(self.gpu_machine, "python -m flows worker cuda --allow-cpu")
        eventually(lambda: any(w["created"] >= started for w in self.find("work_pools/lab-cuda/workers")))

    def use_remote(self, name, url, endpoint=None):
        for checkout in (self.workspace, self.gpu_machine):
            checkout.run(f"dvc remote add --local --default {name} {url}")
            if endpoint:
                checkout.run(f"dvc remote modify --local {name} endpointurl {endpoint}")

    def deploy(self, schedules):
        path = self.workspace.folder / "flows/lab.yaml"
        lines = [line for line in path.read_text().splitlines() if not line.startswith("schedules:")]
        path.write_text("\n".join([*lines, f"schedules: {schedules}"]))
        return self.workspace.run("python -m flows deploy")

    def find(self, what, **filters):
        answer = requests.post(f"{self.url}/{what}/filter", json=filters, auth=SECRET)
        answer.raise_for_status()
        return answer.json()

    def runs(self, deployment, *state_types):
        chosen = {"state": {"type": {"any_": state_types}}}
        return self.find(
            "flow_runs", deployments={"name": {"any_": [deployment]}}, flow_runs=chosen, sort="START_TIME_ASC"
        )

    def ended_runs(self, deployment):
        return self.runs(deployment, "COMPLETED", "FAILED", "CRASHED")

    @staticmethod
    def kill(process):
        """As a power cut would: the process and all that it started, at once."""
        if process.poll() is None:
            for member in [process, *psutil.Process(process.pid).children(recursive=True)]:
                with suppress(ProcessLookupError):
                    os.kill(member.pid, signal.SIGKILL)
            process.wait()

    def close(self):
        for process in self.processes:
            self.kill(process)
