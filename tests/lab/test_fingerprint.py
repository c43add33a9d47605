from itertools import count

import pytest

from tiepoint.lab.fingerprint import fingerprint

FILES = {
    "__init__.py": 'NAMES = {"Other": "tiepoint.other:Other"}',
    "job.py": 'from tiepoint.shared import f\nMETHODS = {"a": "tiepoint.a:A", "b": "tiepoint.b:B"}',
    "shared.py": "def f(x):\n    import madeuplib\n    return x + 1",
    "a.py": 'WEIGHTS = "a.bin"',
    "a.bin": "1",
    "b.py": "B = 1",
    "other.py": "Other = 1",
}


@pytest.fixture
def after(tmp_path):
    """The fingerprint of method a, in a package with some files replaced."""
    numbers = count()

    def after(changes):
        package = tmp_path / str(next(numbers)) / "tiepoint"
        package.mkdir(parents=True)
        for name, text in (FILES | changes).items():
            (package / name).write_text(text)
        return fingerprint("tiepoint.job", {"tiepoint.job": ["a"]}, package)

    return after


@pytest.mark.parametrize(
    "changes",
    [
        {"shared.py": '"""Doc."""\ndef f(\n  x,\n):  # Why.\n  "Doc."\n  import madeuplib\n  return (x+1)'},
        {"b.py": "B = 2"},
        {"other.py": "Other = 2"},
        {"job.py": FILES["job.py"].replace("}", ', "c": "tiepoint.c:C"}')},
    ],
    ids=["comments and format", "another method", "a lazy export", "a new method"],
)
def test_what_cannot_change_the_result_leaves_it_alone(after, changes):
    assert after(changes) == after({})


@pytest.mark.parametrize(
    "changes",
    [
        {"shared.py": FILES["shared.py"].replace("+ 1", "+ 2")},
        {"a.py": 'WEIGHTS = "a.bin"\nA = 2'},
        {"a.bin": "2"},
        {"job.py": FILES["job.py"].replace("a:A", "b:B")},
    ],
    ids=["an import", "its method", "its weights", "its row"],
)
def test_what_it_reaches_changes_it(after, changes):
    assert after(changes) != after({})


def test_it_holds_the_versions_of_the_libraries_that_it_reaches_and_no_others():
    import cv2
    import numpy

    found = fingerprint("tiepoint.papers.deepca.inputs")
    assert found["numpy"] == numpy.__version__
    assert found["opencv-python-headless"].startswith(cv2.__version__)
    assert "torch" not in found
    assert "torch" in fingerprint("tiepoint.papers.deepca.network")
