"""Write into dvc.yaml the source files that each stage imports: `make deps`.

DVC reruns a stage only for the files in its `deps`. A line `# imports of MODULE...` in such a list is
followed, up to the closing bracket, by those modules' files and all that they import.
"""

import re
import textwrap
from pathlib import Path

import grimp

_BLOCK = re.compile(r"^( *)# imports of (.+)\n[^\]]*\]", re.MULTILINE)


def with_current_imports(pipeline: str) -> str:
    graph = grimp.build_graph("stages", "tiepoint", cache_dir=None)

    def rewrite(block: re.Match[str]) -> str:
        indent, roots = block[1], block[2].split()
        modules = set(roots).union(*map(graph.find_upstream_modules, roots))
        files = ", ".join(sorted(module.replace(".", "/") + ".py" for module in modules))
        listed = textwrap.fill(files, 118, initial_indent=indent, subsequent_indent=indent)
        return f"{indent}# imports of {block[2]}\n{listed}]"

    return _BLOCK.sub(rewrite, pipeline)


if __name__ == "__main__":
    file = Path("dvc.yaml")
    file.write_text(with_current_imports(file.read_text("utf-8")), "utf-8")
