import numpy as np

from tiepoint.lab.report.figures import write_figures
from tiepoint.lab.report.page import write_report
from tiepoint.lab.studies.study import Study
from tiepoint.viz.charts import Plot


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


def test_the_page_opens_with_the_published_figure_ours_and_the_baseline(tmp_path):
    rows = {
        method: {"moving_culled": share}
        for method, share in (("paper", 0.91), ("default", 0.99), ("box", 0.95))
    }
    first_table = page_for(tmp_path, "cull/a", rows).partition("</table>")[0]
    assert "<td>over 0.94</td><td>0.91</td><td>0.99</td><td>0.95 (box)</td>" in first_table


def test_figures_come_as_pdf_and_png_and_names_stay_text_in_latex_and_markdown(tmp_path):
    study = Study({"default": {"success_auc": 0.5}}, {})
    study.show("curves.png", "A chart", [Plot({"$a_b": ([0, 1], [1, 0])}, "x", "y")])
    study.show("strip.jpg", "A picture", np.zeros((9, 9, 3), np.uint8))
    study.write(tmp_path / "results/track/50%_a&b|c")
    write_figures(tmp_path, ["track/50%_a&b|c"])
    files = {file.name.rpartition("-")[2]: file.read_bytes() for file in (tmp_path / "figures").iterdir()}
    assert all(files[f"{name}.png"].startswith(b"\x89PNG") for name in ("curves", "strip"))
    assert (b"/Subtype /Image" in files["curves.pdf"], b"/Subtype /Image" in files["strip.pdf"]) == (
        False,
        True,
    )
    assert rb"50\%\_a\&b\textbar{}c & 0.5 \\" in files["success.tex"]
    assert rb"| 50%\_a\&b\|c | 0.5 |" in files["success.md"]
