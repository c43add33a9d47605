"""Turn the globs among a profile's tracking sequences into one sequence for each clip, which DVC cannot."""

import glob
import hashlib
import re
import sys
from pathlib import Path
from typing import Any

from tiepoint.lab.pipeline.profile import is_glob


def expand_seasons(track: dict[str, Any]) -> None:
    """A glob moves to `seasons`, from where each later run takes in the clips that have come or gone."""
    sequences = track.get("sequences") or {}
    entries = {name: entry for name, entry in sequences.items() if isinstance(entry, dict)}
    for name, entry in entries.items():
        if is_glob(str(entry.get("path"))) and "season" not in entry:
            track.setdefault("seasons", {})[name] = sequences.pop(name)
    wanted: dict[str, Any] = {}
    for season, entry in (track.get("seasons") or {}).items():
        clips = sorted(glob.glob(entry["path"], recursive=True))  # noqa: PTH207 - It may be absolute.
        if not clips:
            sys.exit(f"track.seasons.{season}: nothing matches {entry['path']}")
        wanted |= {_name(season, clip): {**entry, "path": clip, "season": season} for clip in clips}
    for name in [name for name, entry in entries.items() if "season" in entry and name not in wanted]:
        del sequences[name]
    if changed := {name: entry for name, entry in wanted.items() if sequences.get(name) != entry}:
        sequences.update(changed)
        track["sequences"] = sequences


def _name(season: str, clip: str) -> str:
    """It depends on no other clip, so a new one reruns nothing."""
    stem = re.sub(r"[^\w-]+", "_", Path(clip).stem, flags=re.ASCII)
    return f"{season}-{stem}-{hashlib.sha256(clip.encode(errors='replace')).hexdigest()[:6]}"
