import doctest
import subprocess
import sys

import numpy as np
import pytest

import tiepoint as tp

GREY = np.zeros((4, 6), np.uint8)


@pytest.mark.parametrize("name", sorted(set(dir(tp)) - {"TiepointError", "read_rig", "write_rig"}))
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(tp, name)
    examples = doctest.DocTestFinder().find(public, name, globs=dict(vars(sys.modules[public.__module__])))
    results = [doctest.DocTestRunner().run(each) for each in examples]
    assert sum(result.attempted for result in results)
    assert not sum(result.failed for result in results)


def test_importing_the_package_imports_nothing_else():
    script = "import sys, tiepoint; print(*{'numpy', 'cv2', 'pydantic', 'torch'} & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_every_spelling_of_unknown_depth_becomes_zero():
    depth_m = np.tile([np.nan, np.inf, -1, 0, 1.5, 2], (4, 1))
    assert tp.Frame(0, [GREY], depth_m).depth_m[0].tolist() == [0, 0, 0, 0, 1.5, 2]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tp.Frame(0, GREY), "list of images"),
        (lambda: tp.Frame(0, [GREY / 255]), "must be uint8"),
        (lambda: tp.Frame(0, [np.zeros((3, 4, 6), np.uint8)]), r"\(H, W, 3\) BGR"),
        (lambda: tp.Frame(0, [GREY], GREY.astype(np.uint16)), "floats in metres"),
        (lambda: tp.Frame(0, [GREY], np.ones((2, 3))), r"is \(2, 3\)"),
        (lambda: tp.Detections([[0, 0, 1, 1]], [0.5, 0.6], ["a"]), "need boxes"),
        (lambda: tp.StereoMatcher(detector=lambda _: []).step(tp.Frame(0, [GREY] * 2)), "for each"),
        (lambda: tp.StereoMatcher(extractor=print), "does not apply to method default"),
    ],
)
def test_a_callers_mistake_is_named(call, cause):
    with pytest.raises(tp.TiepointError, match=cause):
        call()
