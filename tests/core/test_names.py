import ast
from collections import defaultdict
from pathlib import Path

import tiepoint


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for file in Path(tiepoint.__file__).parent.rglob("*.py"):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                files[node.name].append(file.name)
    assert {name: own for name, own in files.items() if len(own) > 1} == {}
