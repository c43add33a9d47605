import hashlib
import shutil
import stat
import tarfile
import zipfile
from random import Random
from types import SimpleNamespace

import pytest
from archive_server import archive_server, tarred, zipped

from tiepoint.core.errors import TiepointError, TransientError
from tiepoint.lab.downloads import remote
from tiepoint.lab.downloads.catalogue import KITTI, Listing, Part, find_source
from tiepoint.lab.downloads.fetch import fetch
from tiepoint.lab.downloads.mirrors import read_mirrors

WALKING = "rgbd_dataset_freiburg3_walking_xyz"
RGBD = {"rgb/1.0.png": Random(0).randbytes(900_000), "depth/1.0.png": b"depth", "rgb.txt": b"1.0 rgb/1.0.png"}
IMAGES = {
    f"dataset/sequences/{sequence:02}/image_{camera}/{frame:06}.png": Random(
        f"{sequence}{camera}{frame}"
    ).randbytes(50_000)
    for sequence in range(11)
    for camera in (2, 3)
    for frame in range(12)
}
ARCHIVES = {
    f"{WALKING}.tgz": tarred({f"{WALKING}/{name}": content for name, content in RGBD.items()}),
    "data_odometry_color.zip": zipped(
        IMAGES | {f"dataset/sequences/{n}/times.txt": b"0" for n in ("04", "05")}
    ),
    "data_odometry_calib.zip": zipped({f"dataset/sequences/{n}/calib.txt": b"P2" for n in ("04", "05")}),
    "data_odometry_poses.zip": zipped({f"dataset/poses/{n}.txt": n for n in ("04", "05")}),
}


def kitti_files(name):
    images = {
        path.removeprefix("dataset/"): content
        for path, content in IMAGES.items()
        if f"/{name}/image_2" in path
    }
    texts = {f"sequences/{name}/times.txt": b"0", f"sequences/{name}/calib.txt": b"P2"}
    return images | texts | {f"poses/{name}.txt": name.encode()}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("tiepoint.lab.downloads.fetch.RETRY_DELAYS_S", (0,) * 5)
    monkeypatch.setattr("tiepoint.lab.downloads.unpack.CHUNK", 50_000)
    monkeypatch.setattr(remote, "BLOCK", 100_000)
    with archive_server() as server:
        server.files.update(ARCHIVES)
        yield server


@pytest.fixture
def get(server, tmp_path):
    """Fetches, and returns the folder's files."""

    def get(data_set, name, mirrors=None):
        target = tmp_path / "raw" / name
        source = data_set if isinstance(data_set, Listing) else find_source(data_set, name)
        fetch(source, target, tmp_path / "scratch", server.mirrors | (mirrors or {}))
        return {f.relative_to(target).as_posix(): f.read_bytes() for f in target.rglob("*") if f.is_file()}

    return get


def test_a_tar_is_unpacked_with_its_terms_shown_and_nothing_left_behind(get, tmp_path, capsys):
    assert get("tum", WALKING) == RGBD
    assert "CC BY" in capsys.readouterr().out
    assert sum(file.stat().st_size for file in (tmp_path / "scratch").rglob("*") if file.is_file()) == 0


def test_one_kitti_sequence_comes_out_of_its_archive_by_ranges(get, server):
    assert get("kitti-odometry", "04") == kitti_files("04")
    assert server.sent < len(ARCHIVES["data_odometry_color.zip"]) / 5
    assert len(server.requests) < 30


def test_without_ranges_a_shared_archive_comes_whole_but_only_once(get, server):
    server.ranges = False
    assert get("kitti-odometry", "04") == kitti_files("04")
    server.requests.clear()
    assert get("kitti-odometry", "05") == kitti_files("05")
    assert not server.requests


def test_a_seven_scenes_sequence_comes_out_of_its_nested_zip(get, server):
    inner = {
        n: zipped({f"seq-0{n}/frame-000000.color.png": str(n), f"seq-0{n}/Thumbs.db": b""}) for n in (1, 2)
    }
    server.files["chess.zip"] = zipped({"chess/seq-01.zip": inner[1], "chess/seq-02.zip": inner[2]})
    assert get("7scenes", "chess/seq-02") == {"frame-000000.color.png": b"2"}


@pytest.mark.parametrize("ranges", [True, False])
def test_cut_connections_and_a_busy_server_are_ridden_out(get, server, ranges):
    server.ranges, server.cuts, server.busy_for = ranges, 3, 2
    assert get("tum", WALKING) == RGBD
    assert server.cuts == 0


@pytest.mark.parametrize(("data_set", "name"), [("tum", WALKING), ("kitti-odometry", "04")])
def test_a_second_try_goes_on_from_where_the_first_died(get, server, tmp_path, data_set, name):
    server.dies_after = 600_000
    with pytest.raises(TransientError, match=r"keeps failing \(HTTP 503\)"):
        get(data_set, name)
    assert not (tmp_path / "raw" / name).exists()
    server.sent, server.dies_after = 0, float("inf")
    assert get(data_set, name) == (RGBD if data_set == "tum" else kitti_files("04"))
    assert server.sent < 600_000


def test_half_of_an_old_file_is_not_joined_to_half_of_a_new_one(get, server):
    source = Listing("", (Part("https://models/net.onnx"),))
    server.files["net.onnx"], server.dies_after = b"a" * 900_000, 200_000
    with pytest.raises(TransientError):
        get(source, "net")
    server.files["net.onnx"], server.dies_after = b"b" * 900_000, float("inf")
    assert get(source, "net") == {"net.onnx": b"b" * 900_000}


def test_finished_data_is_neither_touched_nor_fetched_again(get, server, tmp_path):
    get("tum", WALKING)
    (tmp_path / "raw" / WALKING / "notes.txt").write_bytes(b"mine")
    server.requests.clear()
    assert get("tum", WALKING) == RGBD | {"notes.txt": b"mine"}
    assert not server.requests


def test_a_published_checksum_is_verified_and_a_bad_file_is_not_kept(get, server):
    server.files["yolox_nano.onnx"] = b"something else"
    with pytest.raises(TiepointError, match="the published one starts c789161e"):
        get("models", "yolox-nano")
    source = Listing("", (Part("https://models/net.onnx", sha256=hashlib.sha256(b"right").hexdigest()),))
    server.files["net.onnx"] = b"wrong"
    with pytest.raises(TiepointError, match="SHA-256"):
        get(source, "net")
    server.files["net.onnx"] = b"right"
    assert get(source, "net") == {"net.onnx": b"right"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "HTTP 404"),
        (b"\n<!DOCTYPE html><title>Moved</title>", "a web page in place of the file"),
        (ARCHIVES[f"{WALKING}.tgz"][:500_000], "damaged"),
        (ARCHIVES[f"{WALKING}.tgz"][:500_000] + b"x" + ARCHIVES[f"{WALKING}.tgz"][500_001:], "damaged"),
        (tarred({"readme.md": b""}), "none of the files wanted"),
    ],
    ids=["missing", "page", "short", "corrupt", "other"],
)
def test_a_dead_link_says_what_can_stand_in_and_a_mended_one_works(get, server, tmp_path, content, cause):
    server.files[f"{WALKING}.tgz"] = content
    with pytest.raises(TiepointError, match=rf"{cause}.*can stand in: add `https://cvg.*mirrors\.yaml"):
        get("tum", WALKING)
    assert not (tmp_path / "raw" / WALKING).exists()
    server.files.update(ARCHIVES)
    assert get("tum", WALKING) == RGBD


def link_entries():
    tar_link, zip_link = tarfile.TarInfo("rgb"), zipfile.ZipInfo("rgb")
    tar_link.type, tar_link.linkname, zip_link.external_attr = tarfile.SYMTYPE, "..", stat.S_IFLNK << 16
    return [(tarred, tar_link), (zipped, zip_link)]


@pytest.mark.parametrize(
    ("pack", "entry"),
    [(pack, name) for pack in (tarred, zipped) for name in ("../rgb.txt", "/rgb.txt", "a\\..\\..\\b")]
    + link_entries(),
)
def test_an_entry_that_leaves_the_folder_is_refused(get, server, tmp_path, pack, entry):
    server.files[f"{WALKING}.tgz"] = pack({"depth.txt": b"", entry: b""})
    with pytest.raises(TiepointError, match="leaves the folder"):
        get("tum", WALKING)
    assert not list(tmp_path.rglob("*.txt"))


@pytest.mark.parametrize(("data_set", "name"), [("tum", WALKING), ("kitti-odometry", "04")])
def test_free_space_is_checked_before_the_download(get, server, monkeypatch, data_set, name):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100_000))
    with pytest.raises(TiepointError, match="GB are free"):
        get(data_set, name)
    assert server.sent < 250_000


def test_a_local_archive_or_an_unpacked_folder_stands_in_and_is_left_as_it_was(get, server, tmp_path):
    store = tmp_path / "my store"
    store.mkdir()
    for name, content in ARCHIVES.items():
        (store / name).write_bytes(content)
        shutil.unpack_archive(store / name, tmp_path / "unpacked")
    urls = {part.url: str(tmp_path / "unpacked") for part in find_source("kitti-odometry", "05").parts}
    assert get("kitti-odometry", "04", {KITTI: str(store)}) == kitti_files("04")
    assert get("kitti-odometry", "05", urls) == kitti_files("05")
    assert (
        get("tum", WALKING, {find_source("tum", WALKING).parts[0].url: str(tmp_path / "unpacked" / WALKING)})
        == RGBD
    )
    assert not server.requests
    assert {file.name: file.read_bytes() for file in store.iterdir()} == ARCHIVES
    assert (tmp_path / "unpacked" / WALKING / "rgb.txt").exists()


def test_a_mirrors_password_reaches_no_message(get, server, tmp_path):
    (tmp_path / "mirrors.yaml").write_text(f"https://www: {server.url.replace('//', '//me:s3cret@')}\n")
    with pytest.raises(TiepointError, match="HTTP 404") as error:
        get("bonn", "rgbd_bonn_crowd", read_mirrors(tmp_path / "mirrors.yaml"))
    assert "s3cret" not in str(error.value)


def test_a_mirror_of_another_scheme_is_refused_without_its_password(get):
    with pytest.raises(TiepointError, match=r"^ftp://127\.0\.0\.1: a stand-in must be"):
        get("bonn", "rgbd_bonn_crowd", {"https://": "ftp://me:s3cret@127.0.0.1"})
