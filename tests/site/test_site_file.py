"""`site.yaml`: its mistakes, its secrets, and saving from the set-up view."""

import pytest
from scenery import coats, site_text

from tiepoint.api import TiepointError, watch
from tiepoint.io.site_file import SiteFile

SOURCES = ["rtsp://viewer:${WEST_WORD}@127.0.0.1:1/live", "rtsp://viewer:hunter2@127.0.0.1:1/east"]
TEXT = site_text(SOURCES)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (TEXT + "zone: {}\n", "line 11: zone: unknown key"),
        (TEXT.replace("    floor", "    flor", 1), "line 5: cameras, west, flor: unknown key"),
        (TEXT.replace("[6, 0]]", "[6, x]]"), "line 10: lines, gate, .*valid number"),
        (TEXT.replace("[6, 0]]", "[6, 8]]"), "line 10: lines, gate: a line needs two different points"),
        (TEXT.replace("[6, 0]]", "[6, 0]") + "find: [person]\n", "line 10: a bracket or brace is left open"),
        (TEXT.replace("  east", "  west"), "line 6: this key is given twice"),
        (TEXT.replace("  gate", "\tgate"), "line 10: indent with spaces"),
        (TEXT + "zones:\n  z: {points: [[0, 0], [1, 1], [2, 2]]}\n", "line 12: zones, z: a zone needs"),
        (
            TEXT + "  l: {view: north, points: [[0, 0], [1, 1]]}\n",
            "line 11: .*'north' is not one of west, east",
        ),
        (TEXT + "panoramas:\n  sky:\n    - west\n    - mast\n", "line 14: .*there is no camera 'mast'"),
        (TEXT + "plan: {image: plan.png, metres_per_px: 0.02}\n", "line 11: plan, image: "),
        (TEXT + "notify:\n  - ftp://me:hunter2@127.0.0.1\n", "line 12: notify, item 1: give an mqtt://"),
        (TEXT + "notify: [mqtt://me:${WEST_WORD}@127.0.0.1]\n", "line 11: .*put addresses in quotes"),
        (TEXT.replace("WEST_WORD", "UNSET"), "line 4: cameras, west, source: UNSET is not set"),
        (TEXT.replace(SOURCES[1], "east.mp4"), "line 7: .*files and live cameras"),
        (TEXT.replace("    floor", "    fps: 7\n    floor", 1), "line 5: .*applies to recordings"),
        (site_text(["viewer:hunter2@127.0.0.1/a", "b.mp4"]), "line 4: .*no such file"),
        ('cameras:\n  a: {"rtsp://viewer:hunter2@127.0.0.1"}\n', "line 2: cameras, a, ...: unknown key"),
        ("", "the content: expected keys with values"),
    ],
    ids=lambda each: each[-30:],
)
def test_a_mistake_is_named_with_its_line_and_no_password(tmp_path, monkeypatch, text, fault):
    monkeypatch.setenv("WEST_WORD", "hunter2")
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(TiepointError, match=fault) as raised:
        watch(tmp_path / "site.yaml", tmp_path / "out", detector=coats)
    assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "out").exists()


def test_a_file_as_people_type_it_reads_as_the_clean_one(tmp_path):
    (tmp_path / "clean.yaml").write_text(
        "cameras: {'1': {source: a}, 'no': {source: b}}\nfind: [person, dog]\n"
    )
    (tmp_path / "typed.yaml").write_bytes(
        "\ufeffcameras:\r\n  1: a\r\n  no: b\r\nfind: person, dog\r\nzones:\r\n".encode()
    )
    assert SiteFile(tmp_path / "typed.yaml").site == SiteFile(tmp_path / "clean.yaml").site


def test_a_password_with_any_characters_stays_inside_its_address(tmp_path, monkeypatch):
    monkeypatch.setenv("WEST_WORD", "p@ss/#")
    monkeypatch.setenv("WHOLE", "rtsp://a:b@c/d")
    (tmp_path / "site.yaml").write_text(TEXT)
    file = SiteFile(tmp_path / "site.yaml")
    assert file.filled((), SOURCES[0]) == "rtsp://viewer:p%40ss%2F%23@127.0.0.1:1/live"
    assert file.filled((), "${WHOLE}") == "rtsp://a:b@c/d"


def test_saving_changes_only_what_was_edited_and_never_someone_elses_edit(tmp_path):
    path = tmp_path / "site.yaml"
    path.write_text(TEXT)
    path.chmod(0o640)
    file = SiteFile(path)
    lines = file.site.model_dump()["lines"]
    file.save(file.edited({}, lines, {"yes: no": {"points": [[0, 0], [1, 0], [0, 1.5]], "alert_over": 0}}))
    assert (
        path.read_text()
        == TEXT + "zones:\n  'yes: no': {points: [[0, 0], [1, 0], [0, 1.5]], alert_over: 0}\n"
    )
    assert path.stat().st_mode & 0o777 == 0o640
    path.write_text(TEXT + "# By hand.\n")
    with pytest.raises(TiepointError, match="was edited since"):
        file.save(file.edited({}, lines, {}))
    assert path.read_text().endswith("# By hand.\n")
