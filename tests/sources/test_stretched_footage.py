from fractions import Fraction

import av
import numpy as np
import pytest

import tiepoint as tp


@pytest.mark.parametrize("camera", ["300,400,119.5,90", "300,400,119.5,90,240,180", "400,400,159.5,90"])
def test_intrinsics_of_the_stored_or_the_shown_picture_give_one_camera(tmp_path, camera):
    with av.open(str(tmp_path / "a.mp4"), "w") as file:
        stream = file.add_stream("libx264", 10, width=240, height=180)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((180, 240, 3), np.uint8), "bgr24")))
        file.mux(stream.encode())
    used = tp.open(tmp_path / "a.mp4", camera=camera).camera
    assert (used.fx, used.fy, used.cx) == pytest.approx((400, 400, 159.5))


@pytest.mark.parametrize("size", [(920, 370), (1600, 370)])
def test_footage_stretched_along_one_axis_is_refused(size):
    with pytest.raises(tp.TiepointError, match="state the size"):
        tp.Camera(fx=707, fy=707, cx=602, cy=183).fitted(size, "clip")
