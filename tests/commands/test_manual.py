"""The manual's links, pictures and named settings. `test_installed.py` runs its examples."""

import re
from functools import reduce
from pathlib import Path

import pytest

from tiepoint import api

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("job", ["cull", "stereo", "odometry", "track"])
def test_every_setting_on_a_jobs_page_exists(job):
    [(name, rows)] = re.findall(r"\| \[`(\w+Settings)`\].*\n((?:\|.*\n)+)", prose(ROOT / f"docs/{job}.md"))
    keys = re.findall(r"^\| `([\w.]+)`", rows, re.MULTILINE)
    assert keys
    for key in keys:
        *parents, own = key.split(".")
        assert own in type(reduce(getattr, parents, getattr(api, name)())).model_fields, key
