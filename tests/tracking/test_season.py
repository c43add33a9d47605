import csv

import av
import pytest
from skies import sky

from tiepoint import TiepointError, api
from tiepoint.commands import season

FIND = {"find": "bird", "method": "fast"}


def write_clip(path, birds, date=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        file.metadata.update({"creation_time": date} if date else {})
        stream = file.add_stream("libx264", 10, {"crf": "12", "preset": "ultrafast"})
        stream.height, stream.width = sky([]).shape
        for number in range(31):
            image = sky([(30 + 5 * number, 50 + 60 * bird) for bird in range(birds)], seed=number)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
        file.mux(stream.encode())


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("season")
    write_clip(folder / "may/0001.MP4", 1, "2024-05-31T23:59:59Z")
    write_clip(folder / "june/0001.MP4", 2)
    (folder / "=broken.mp4").write_text("not a video")
    (folder / "may/._0001.MP4").write_text("what macOS leaves on a card")
    return folder


def test_a_folder_of_clips_gives_one_table_with_dates_and_names_the_bad_clip(clips, tmp_path):
    with pytest.raises(TiepointError, match=r"1 of 3 clips are not whole \(=broken.mp4\)"):
        api.track(clips, tmp_path, workers=2, **FIND)
    summary = rows(tmp_path / "summary.csv")
    assert [(row["clip"], row["last_seen"]) for row in summary] == [
        ("june/0001.MP4", ""),
        ("june/0001.MP4", ""),
        ("may/0001.MP4", "2024-06-01 00:00:02+00:00"),
    ]
    overview = rows(tmp_path / "clips.csv")
    assert [(row["clip"], row["targets"]) for row in overview] == [
        ("'=broken.mp4", ""),
        ("june/0001.MP4", "2"),
        ("may/0001.MP4", "1"),
    ]
    assert "not a video" in overview[0]["fault"]


def test_an_interrupted_season_goes_on_where_it_was_unless_the_options_change(clips, tmp_path, monkeypatch):
    videos = [clips / "may/0001.MP4", clips / "june/0001.MP4"]
    tracked, track_clip = [], season.track_clip

    def watched(inputs, *rest):
        tracked.append(inputs[0].parent.name)
        if tracked == ["may", "june"]:
            raise KeyboardInterrupt
        track_clip(inputs, *rest)

    monkeypatch.setattr(season, "track_clip", watched)
    with pytest.raises(KeyboardInterrupt, match="1 of 2 clips"):
        api.track(videos, tmp_path, workers=1, **FIND)
    assert len(rows(tmp_path / "summary.csv")) == 1
    assert api.track(videos, tmp_path, workers=1, **FIND)["scores"]["targets"] == 3
    api.track(videos, tmp_path, workers=1, metres_per_px=0.1, **FIND)
    assert tracked == ["may", "june", "june", "may", "june"]


def test_a_season_may_be_written_into_its_own_folder_again_and_again(tmp_path):
    write_clip(tmp_path / "a.mp4", 1)
    for _ in range(2):
        assert api.track(tmp_path, tmp_path, video=True, **FIND)["scores"]["clips"] == 1


def test_a_box_is_for_one_clip(clips, tmp_path):
    with pytest.raises(TiepointError, match="for one clip"):
        api.track([clips / "may", clips / "june"], tmp_path / "out", box=(1, 1, 9, 9))
