from tiepoint.report.page import write_report
from tiepoint.study import Study


def page_for(folder, name, results):
    Study(results, {"detector": "<i>net</i>"}).write(folder / "results" / name)
    write_report(folder, "mine", [name])
    return (folder / "index.html").read_text()


def test_a_claim_is_judged_by_the_measured_figure(tmp_path):
    assert "does not hold" not in page_for(tmp_path, "cull/a", {"paper": {"moving_culled": 0.95}})
    page = page_for(tmp_path, "cull/a", {"paper": {"moving_culled": 0.9}})
    assert "does not hold" in page
    assert "90.0%" in page


def test_a_claim_that_was_not_measured_gets_no_verdict(tmp_path):
    assert "Verdict" not in page_for(tmp_path, "cull/a", {"paper": {"frames": 3, "moving_culled": None}})


def test_names_stay_text(tmp_path):
    page = page_for(tmp_path, "cull/<b>", {"paper": {"moving_culled": 0.9}})
    assert "<b>" not in page
    assert "<i>" not in page
    assert "&lt;i&gt;net" in page
