import numpy as np
import pytest

from tiepoint.lab.report.figures import write_figures
from tiepoint.lab.report.page import write_report
from tiepoint.lab.report.style import Style
from tiepoint.lab.studies.study import Study
from tiepoint.viz.charts import Gallery, Plot, photos_figure


def page_for(folder, studies, rendered=()):
    for name, results in studies.items():
        Study(results, {"detector": "<i>net</i>"}).write(folder / "results" / name)
    write_report(folder, "mine", {name: name in rendered for name in studies})
    return (folder / "index.html").read_text()


@pytest.mark.parametrize(
    ("shares", "verdict"),
    [
        ([0.97, 0.98, 0.99], "holds"),
        ([0.85, 0.86, 0.87], "does not hold"),
        ([0.92, 0.98, 0.99], "not settled"),
        ([0.99], "not settled"),
    ],
)
def test_a_claim_is_settled_only_beyond_its_uncertainty(tmp_path, shares, verdict):
    studies = {f"cull/{n}": {"paper": {"moving_culled": share}} for n, share in enumerate(shares)}
    assert f">{verdict}</td>" in page_for(tmp_path, studies)


@pytest.mark.parametrize(("judged", "verdict"), [(1, "not settled"), (100, "holds")])
def test_a_single_match_settles_nothing(tmp_path, judged, verdict):
    rows = {
        "paper/50/one object": {"judged": judged, "accuracy": 1.0},
        "plain/50/one object": {"judged": 40, "accuracy": 0.7},
    }
    assert f">{verdict}</td>" in page_for(tmp_path, {"stereo/a": rows})


@pytest.mark.parametrize(
    ("errors", "verdict"), [([0.30, 0.31, 0.32], "holds"), ([0.1, 0.31, 0.52], "not settled")]
)
def test_each_training_counts_once_however_many_sequences_test_it(tmp_path, errors, verdict):
    rows = {"deepca": {"step_error_deg": 0.31}, "cnn-lstm": {"step_error_deg": 0.5}}
    rows |= {f"deepca/training {n}": {"step_error_deg": error} for n, error in enumerate(errors)}
    page = page_for(tmp_path, {f"odometry/{n}": rows for n in range(20)})
    assert "over 3 trainings" in page
    assert f">{verdict}</td>" in page


def test_a_claim_that_was_not_measured_gets_no_verdict(tmp_path):
    assert "Verdict" not in page_for(tmp_path, {"cull/a": {"paper": {"frames": 3, "moving_culled": None}}})


def test_names_stay_text(tmp_path):
    page = page_for(tmp_path, {"cull/<b>": {"paper": {"moving_culled": 0.9}}})
    assert "<b>" not in page
    assert "<i>" not in page
    assert "&lt;i&gt;net" in page


def test_the_page_opens_with_means_that_leave_out_rendered_scenes(tmp_path):
    shares = {"cull/a": (0.9, 0.98, 0.95), "cull/b": (0.92, 1.0, 0.95), "cull/room": (0.1, 0.1, 0.1)}
    studies = {
        name: {m: {"moving_culled": share} for m, share in zip(("paper", "default", "box"), own, strict=True)}
        for name, own in shares.items()
    }
    first_table = page_for(tmp_path, studies, rendered=["cull/room"]).partition("</table>")[0]
    assert "<td>a, b</td><td>over 0.94</td><td>0.910</td><td>0.990</td><td>0.950 (box)</td>" in first_table


def test_figures_have_a_journals_widths_and_fonts_and_names_stay_text(tmp_path):
    names = {"track/50%_a&b|c": False, "track/other": False}
    for name, auc in zip(names, (0.5, 0.25), strict=True):
        study = Study({"default": {"success_auc": auc}}, {})
        study.show("curves.png", "A chart", [Plot({"$a_b": ([0, 1], [1, auc])}, "overlap threshold", "y")])
        study.show(
            "strip.jpg", "A picture", Gallery({"$title": np.zeros((9, 19, 3), np.uint8)}, key=["default"])
        )
        study.write(tmp_path / "results" / name)
    write_figures(tmp_path, names, Style(column_in=3, page_in=6, names={"default": "Ours"}))
    files = {file.name.removeprefix("track-"): file.read_bytes() for file in (tmp_path / "figures").iterdir()}
    for name in ("other-curves", "other-strip", "all-curves"):
        assert files[f"{name}.png"].startswith(b"\x89PNG")
        for ending, width_pt in ((".pdf", 432), ("-column.pdf", 216)):
            pdf = files[name + ending]
            assert b"/MediaBox [ 0 0 %d " % width_pt in pdf
            assert b"/FontFile2" in pdf and b"/Type3" not in pdf
            assert (b"/Subtype /Image" in pdf) == (name == "other-strip")
    assert b"Sequence & Ours &" in files["success.tex"]
    assert rb"50\%\_a\&b\textbar{}c & 0.500 &" in files["success.tex"]
    assert rb"| 50%\_a\&b\|c | 0.500 |" in files["success.md"]
    assert b"| Mean | 0.375 | 0.326 |" in files["success.md"]
    assert b"Success AUC" in files["other.md"]


def test_labels_on_photos_are_text_and_never_cover_each_other():
    labels = [(10, 50, "car"), (12, 51, "covering"), (120, 0, "heron"), (198, 50, "outside")]
    photos = Gallery({"a": np.zeros((100, 200, 3), np.uint8)}, {"a": labels}, key=["default"])
    figure = photos_figure(photos, 3.5, {"default": "Ours"})
    assert [text.get_text() for text in figure.axes[0].texts] == ["car", "heron"]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["Ours"]


def test_a_papers_tables_hold_its_verdicts_and_compare_methods_on_the_same_sequences(tmp_path):
    errors = {"a": {"default": 0.2, "deepca": 0.4, "cnn-lstm": 0.5}, "b": {"default": 0.9}}
    for name, own in errors.items():
        Study({m: {"step_error_m": e} for m, e in own.items()}, {}).write(
            tmp_path / "results/odometry" / name
        )
    write_figures(tmp_path, {f"odometry/{name}": False for name in errors}, Style())
    assert "| a | 0.200 | 0.400 | 0.500 |\n\n" in (tmp_path / "figures/odometry-step.md").read_text()
    assert "over 1 training | not settled |" in (tmp_path / "figures/odometry-claims.md").read_text()
