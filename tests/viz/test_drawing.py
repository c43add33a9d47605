import cv2
import numpy as np
import pytest

from tiepoint.viz.drawing import YELLOW, draw_boxes


@pytest.mark.parametrize(("x", "y"), [(50, 90), (50, 0), (290, 90)])
def test_crowded_labels_stay_whole_and_in_the_picture(x, y):
    def letters(boxes):
        image = np.full((200, 300, 3), 255, np.uint8)
        draw_boxes(image, np.array(boxes), YELLOW, ["car 12 m"] * len(boxes))
        return np.count_nonzero(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) < 100)

    alone = letters([[100, 100, 150, 150]])
    assert alone > 50
    assert letters([[x + n, y + n, x + 40, y + 40] for n in range(4)]) == 4 * alone
