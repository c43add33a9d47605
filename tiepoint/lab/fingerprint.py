"""What a piece of work depends on: the syntax of the code that it imports, and its libraries' versions.

Nothing is imported to find this out. Comments, docstrings and formatting do not count.
Beside imports, it follows `module:name` strings, and feature types that are loaded by a literal name.
"""

import ast
import hashlib
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
REFERENCE = re.compile(r"(tiepoint[\w.]*):[\w.]+")
LOADED_BY = {"numba": ("llvmlite",), "transformers": ("timm",)}
"""Libraries that shape results, though only another library imports them."""

Choices = Mapping[str, Collection[str]]
"""For a module with a table of `module:name` strings, or with steps, the keys in use. Otherwise all are."""


@dataclass(frozen=True)
class _Code:
    """`uses` are the dotted names that it may import."""

    syntax: str
    uses: frozenset[str]


def fingerprint(root: str, choices: Choices | None = None, package: Path = PACKAGE) -> dict[str, str]:
    """A digest of each file that the module `root` can reach, by its path, and a version for each library."""
    choices = {"tiepoint": (), **(choices or {})}
    found = {"python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    pending = [root]
    seen = set()
    while pending:
        name = pending.pop()
        if not name or name in seen:
            continue
        seen.add(name)
        pending.append(name.rpartition(".")[0])
        if "." not in name and name != "tiepoint":
            found |= _versions(name)
        elif file := _file_of(name, package):
            body, rows = _read(file, package)
            parts = [body, *(row for key, row in rows if name not in choices or key in choices[name])]
            syntax = "\n".join(part.syntax for part in parts)
            found[file.relative_to(package.parent).as_posix()] = _digest(syntax.encode())
            found |= _data_of(file, syntax, package)
            pending += [used for part in parts for used in part.uses]
    return dict(sorted(found.items()))


class _Strip(ast.NodeTransformer):
    """Drops what never runs, and sets the rows of tables, and the pipeline's steps, aside."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, ast.AST]] = []

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | None:
        is_for_types = getattr(node.test, "id", None) == "TYPE_CHECKING" and not node.orelse
        return None if is_for_types else self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        stripped = self.generic_visit(node)
        if any(getattr(each, "id", None) == "Step" for each in node.decorator_list):
            self.rows.append((node.name, stripped))
            return None
        return stripped

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        kept = ast.Dict([], [])
        for key, value in zip(node.keys, node.values, strict=True):
            if isinstance(key, ast.Constant) and any(_uses(value, "")):
                self.rows.append((str(key.value), value))
            else:
                kept.keys.append(key)
                kept.values.append(value)
        return kept


@cache
def _read(file: Path, package: Path) -> tuple[_Code, list[tuple[str, _Code]]]:
    """A module apart from its tables' rows, and those by their keys."""
    parent = ".".join(file.relative_to(package.parent).parts[:-1])
    strip = _Strip()
    tree = strip.visit(ast.parse(file.read_bytes(), file))
    rows = [(key, _Code(key + ast.dump(row), frozenset(_uses(row, parent)))) for key, row in strip.rows]
    return _Code(ast.dump(tree), frozenset(_uses(tree, parent))), rows


def _uses(tree: ast.AST, parent: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = parent.rsplit(".", node.level - 1)[0] if node.level else None
            yield from (".".join(filter(None, (base, node.module, alias.name))) for alias in node.names)
        elif isinstance(node, ast.Constant) and (named := REFERENCE.fullmatch(str(node.value))):
            yield named[1]
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) == "load_extractor":
            yield from (
                f"tiepoint.features.{a.value!s}" for a in node.args[:1] if isinstance(a, ast.Constant)
            )


@cache
def _file_of(name: str, package: Path) -> Path | None:
    top, *parts = name.split(".")
    path = package.joinpath(*parts)
    files = (path / "__init__.py", path.with_suffix(".py")) if top == "tiepoint" else ()
    return next((file for file in files if file.is_file()), None)


def _data_of(module: Path, syntax: str, package: Path) -> dict[str, str]:
    """The weights and templates that it names, and those beside it if it looks into its own folder."""
    looks_around = "'__file__'" in syntax or "'PackageLoader'" in syntax
    return {
        file.relative_to(package.parent).as_posix(): digest
        for file, digest in _package_data(package).items()
        if file.name in syntax or (looks_around and file.parent == module.parent)
    }


@cache
def _package_data(package: Path) -> dict[Path, str]:
    files = (file for file in package.rglob("*.*") if "__pycache__" not in file.parts and file.is_file())
    return {
        file: _digest(file.read_bytes()) for file in files if file.suffix != ".py" and file.name[0] != "."
    }


@cache
def _versions(library: str) -> dict[str, str]:
    names = (name for each in (library, *LOADED_BY.get(library, ())) for name in _providers().get(each, ()))
    return {name: metadata.version(name) for name in names}


@cache
def _providers() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
