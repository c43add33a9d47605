"""Everything that the flows ask of DVC's Python interface. `flows.shell.ledger` calls it.

Files travel through the remote by their hashes, not by `dvc push`. That also carries inputs that no stage
made, such as a user's own footage, and a reused worker cannot mistake an old input for the one meant.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import networkx
from dvc.config import NoRemoteError
from dvc.exceptions import DvcException
from dvc.fs import localfs
from dvc.repo import Repo, lock_repo
from dvc.stage.cache import RunCacheNotFoundError
from dvc_data.hashfile import load
from dvc_data.hashfile.build import build
from dvc_data.hashfile.checkout import checkout
from dvc_data.hashfile.hash_info import HashInfo
from dvc_data.hashfile.transfer import transfer

from stages.workspace import LAST_STAGES, order_file, read_order, run
from tiepoint.core.errors import TiepointError, TransientError, first_line

Hashes = dict[str, str]
"""DVC's MD5 of each file or folder, by its path in the checkout."""


def plan(repo: Repo, targets: list[str]) -> list[dict[str, Any]]:
    """The stages that the targets need, parents first, and whether DVC finds each changed.

    The stage `plan` must have run. The report and the figures wait only for the jobs that they show.
    """
    with lock_repo(repo):
        graph = repo.index.graph.copy()  # Its edges lead from a stage to those that it needs.
        stages = {stage.addressing: stage for stage in graph}
        names = {stage.addressing for target in targets for stage in repo.stage.collect(target)}
        for last in LAST_STAGES:
            shown = read_order(last)["after"]
            others = [parent for parent in graph[stages[last]] if parent.addressing not in shown]
            graph.remove_edges_from((stages[last], parent) for parent in others)
        graph.remove_node(stages["plan"])
        wanted = [stage for stage in graph if not targets or stage.addressing in names]
        needed = dict.fromkeys(
            each for stage in wanted for each in networkx.dfs_postorder_nodes(graph, stage)
        )
        return [_describe(stage, [parent.addressing for parent in graph[stage]]) for stage in needed]


def _describe(stage: Any, parents: list[str]) -> dict[str, Any]:
    """A stage that a user added to dvc.yaml has no order."""
    order = read_order(stage.addressing) if order_file(stage.addressing).exists() else {}
    deps = [dep.def_path for dep in stage.deps if dep not in stage.params]
    outs = [out.def_path for out in stage.outs]
    return {
        "name": stage.addressing,
        "parents": parents,
        "gpu": bool((stage.meta or {}).get("gpu")) and order.get("takes_a_device", True),
        "changed": stage.changed(),
        "inputs": list(dict.fromkeys([*deps, *order.get("reads", ())])),
        "code": [name for name in order.get("fingerprint", ()) if "/" in name],
        "outs": outs,
    }


def must_run(repo: Repo, name: str) -> bool:
    """False if the stage is up to date, or DVC's run cache has just made it so."""
    with lock_repo(repo):
        stage = repo.stage.get_target(name)
        if not stage.changed():
            return False
        try:
            stage.remove_outs(ignore_remove=False, force=False)
            repo.stage_cache.restore(stage)
        except RunCacheNotFoundError:
            return True
        _record(stage)
        return False


def send(repo: Repo, paths: list[str], root: str = ".") -> Hashes:
    """Put files and folders under `root` into the remote."""
    hashes = {}
    with _remote(repo) as remote:
        for path in paths:
            staging, _, content = build(
                repo.cache.local,
                _inside(root, path),
                localfs,
                "md5",
                ignore=repo.dvcignore if root == "." else None,
            )
            _transfer(staging, remote, content.hash_info)
            hashes[path] = str(content.hash_info.value)
    return hashes


def receive(repo: Repo, hashes: Hashes, root: str) -> None:
    """Make paths under `root` hold exactly what the hashes say."""
    _pull(repo, hashes)
    for path, value in hashes.items():
        _check_out(repo, _inside(root, path), value)


def accept(repo: Repo, name: str, inputs: Hashes, outputs: Hashes) -> None:
    """Record outputs that a worker made, if they were made from what is here now: the order is an input."""
    _pull(repo, outputs)
    with lock_repo(repo):
        stage = repo.stage.get_target(name)
        stage.save_deps()
        here = {dep.def_path: dep.hash_info.value for dep in stage.deps}
        if any(here.get(path, value) != value for path, value in inputs.items()) or set(outputs) != {
            out.def_path for out in stage.outs
        }:
            raise TransientError(f"{name}: its inputs or its settings changed while a worker ran it")
        for out in stage.outs:
            _check_out(repo, out.fs_path, outputs[out.def_path])
        _record(stage)


def _record(stage: Any) -> None:
    stage.save()
    stage.commit()
    stage.dump(update_pipeline=False)


@contextmanager
def _remote(repo: Repo) -> Iterator[Any]:
    try:
        yield repo.cloud.get_remote_odb()
    except NoRemoteError:
        raise TiepointError(f"{repo.root_dir}: workers need a DVC remote; see docs/workers.md") from None
    except TiepointError:
        raise
    except Exception as error:  # Each kind of remote has errors of its own.
        raise TransientError(f"the DVC remote: {first_line(error)}") from None


def _pull(repo: Repo, hashes: Hashes) -> None:
    with _remote(repo) as remote:
        for value in hashes.values():
            _transfer(remote, repo.cache.local, HashInfo("md5", value))


def _transfer(source: Any, destination: Any, content: HashInfo) -> None:
    def check(status: Any) -> None:
        if status.missing:
            raise TiepointError(f"the DVC remote lacks {content.value}: do all machines use the same one?")

    if transfer(source, destination, {content}, shallow=False, validate_status=check).failed:
        raise TransientError(f"the DVC remote: some files of {content.value} could not be copied")


def _check_out(repo: Repo, path: str, value: str) -> None:
    content = load(repo.cache.local, HashInfo("md5", value))
    if Path(path).is_dir() != value.endswith(".dir"):
        shutil.rmtree(path) if Path(path).is_dir() else Path(path).unlink(missing_ok=True)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    checkout(path, localfs, content, repo.cache.local, force=True, state=repo.state)


def _inside(root: str, path: str) -> str:
    if Path(path).is_absolute() or ".." in Path(path).parts or not Path(path).parts:
        raise TiepointError(f"{path}: a worker's inputs must lie in the checkout; link it under data/")
    return str(Path(root, path).absolute())


def main(action: str) -> None:
    actions = {function.__name__: function for function in (plan, must_run, send, receive, accept)}
    try:
        with Repo(_wait_for_lock=True) as repo:
            print(json.dumps(actions[action](repo, **json.load(sys.stdin))))
    except DvcException as error:
        raise TiepointError(" ".join(str(error).split())) from None


if __name__ == "__main__":
    run(main)
