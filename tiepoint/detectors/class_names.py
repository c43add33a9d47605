"""Find a model's own class names."""

from collections.abc import Collection, Iterator
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.detectors.coco import NAMES, coco_name

SUFFIXES = (".names", ".labels", ".txt", ".yaml", ".yml", ".json")
SHARED_FILES = ("*.names", "classes*.txt", "label*.txt", "data.y*ml", "metadata.y*ml")


def class_names(model: Path, counts: Collection[int], stored: str | None = None) -> list[str]:
    """As many names as one of `counts`, from the first of these that there is: the model's namesake file,
    the text `stored` in the model, a list of that length in its folder, and COCO's.
    """
    wanted = f"the model has {min(counts)} classes"
    for source, listed in _own_lists(model, stored):
        if names := _fitted(listed, counts, is_stored=source == model):
            return names
        raise TiepointError(f"{source}: lists {len(listed)} class names, but {wanted}")
    files = sorted(file for pattern in SHARED_FILES for file in model.parent.glob(pattern) if file.is_file())
    # Another model's namesake is not this one's.
    files = [file for file in files if not file.with_suffix(model.suffix).exists()]
    shared = {tuple(names): file.name for file in files if (names := _fitted(_read(file), counts))}
    if len(shared) == 1:
        return list(*shared)
    if not shared and len(NAMES) in counts:
        return NAMES
    cause = f"{' and '.join(shared.values())} name them differently" if shared else "nothing names them"
    raise TiepointError(f"{model}: {wanted}, and {cause}; list them in {model.stem}.names, one a line")


def _own_lists(model: Path, stored: str | None) -> Iterator[tuple[Path, list[str]]]:
    for file in map(model.with_suffix, SUFFIXES):
        if file.is_file() and (names := _read(file)):
            yield file, names
    if stored and (names := _parse_yaml(stored) or stored.replace("\n", ",").split(",")):
        yield model, names


def _fitted(names: list[str], counts: Collection[int], is_stored: bool = False) -> list[str] | None:
    """A first name "background" is a class like any other, unless the model has no score for it."""
    names = [coco_name(name) for name in names]
    may_be_spare = names and names[0].strip("_") == "background" and len(names) - 1 in counts
    # A table whose fifth column may be objectness fits both ways. Only the model's own list settles that.
    if may_be_spare and (len(names) not in counts or (len(counts) == 2 and not is_stored)):
        return names[1:]
    return names if len(names) in counts else None


def _read(file: Path) -> list[str]:
    data = file.read_bytes()
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    if file.suffix in (".yaml", ".yml", ".json"):
        return _parse_yaml(text)
    return [line for line in text.splitlines() if line.strip()]


def _parse_yaml(text: str) -> list[str]:
    """A list, or a mapping from class numbers, alone or under `names`. JSON and Python's spellings fit."""
    import yaml

    try:
        names = yaml.load(text.expandtabs(), yaml.BaseLoader)  # Gives only text, lists and mappings.
    except yaml.YAMLError:
        return []
    if isinstance(names, dict):
        names = names.get("names") or names.get("id2label") or names
    if isinstance(names, dict) and all(key.isdecimal() for key in names):
        names = [names[key] for key in sorted(names, key=int)]
    return names if isinstance(names, list) and all(isinstance(name, str) for name in names) else []
