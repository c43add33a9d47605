import numpy as np
import pytest

from tests.slam import rooms


@pytest.fixture(scope="session")
def flown():
    """Times and shots of a second at rest and five in flight."""
    times_s = np.arange(-10, 50) / 10
    return times_s, rooms.shoot(times_s)
