"""`make repro` and `make figures`, for the jobs in TIEPOINT_JOBS or for all."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from stages.workspace import JOBS_VARIABLE, LAST_STAGES, read_order, read_params

QUOTED_TABLE = re.compile(r"(<!-- table ([\w-]+)/([\w-]+) -->\n).*?(<!-- end of table -->)", re.DOTALL)


def repro() -> None:
    if os.environ.get(JOBS_VARIABLE):
        _dvc("repro", "plan")
        _dvc("repro", "plan", *read_order("report")["after"])
        _dvc("repro", "--single-item", *LAST_STAGES)
    else:
        _dvc("repro")
    print(f"Report: reports/{read_params()['profile']}/index.html")


def figures() -> None:
    """Redraw what has changed from the runs as they are, and name the runs that are out of date."""
    _dvc("repro", "plan")
    drawing = read_order("figures")["after"]
    status = _dvc("status", "--json", "--with-deps", "plan", *drawing, capture=True)
    stale = sorted(set(json.loads(status)) - {"plan", *drawing})
    if stale:
        print(f"Stale results: `make repro` would rerun {', '.join(stale)}", file=sys.stderr)
    _dvc("repro", "--single-item", *drawing, *LAST_STAGES)
    if stale:
        print(f"Stale results: {len(stale)} stages behind these figures are out of date", file=sys.stderr)
    elif not os.environ.get(JOBS_VARIABLE):
        quote_tables(read_params()["profile"])


def quote_tables(profile: str) -> None:
    """Rewrite the tables that the manual marks as this profile's."""

    def current(block: re.Match[str]) -> str:
        table = Path("reports", profile, "figures", f"{block[3]}.md")
        if block[2] != profile or not table.exists():
            return block[0]
        _origin, _, content = table.read_text("utf-8").partition("\n")
        return f"{block[1]}{content}\n{block[4]}"

    for page in (*Path().glob("README.md"), *Path("docs").glob("*.md")):
        text = page.read_text("utf-8")
        if (quoted := QUOTED_TABLE.sub(current, text)) != text:
            page.write_text(quoted, "utf-8")


def _dvc(*arguments: str, capture: bool = False) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments], stdout=subprocess.PIPE if capture else None, text=True
    )
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


if __name__ == "__main__":
    {"repro": repro, "figures": figures}[sys.argv[1]]()
