"""`python -m benchmarks.review RESULT`: open `tiepoint review`, play 25 frames, make an edit and undo it."""

import signal
import subprocess
import sys

import httpx

PLAYED = 25


def main(result: str) -> None:
    command = [sys.executable, "-m", "tiepoint", "review", result, "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            address = server.stderr.readline().split()[3].rstrip(",")
            with httpx.Client(base_url=address, trust_env=False) as page:
                target = page.get("state").json()["targets"][0]["id"]
                for frame in range(PLAYED):
                    for part in ("frame.jpg", "boxes"):
                        page.get(part, params={"frame": frame}).raise_for_status()
                page.post("edit", json={"edit": "delete", "target": target}).raise_for_status()
                page.post("undo", json={}).raise_for_status()
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main(sys.argv[1])
