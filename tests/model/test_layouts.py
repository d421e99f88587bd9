import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import radjax as rj


@pytest.mark.parametrize("name", rj.LAYOUTS)
@pytest.mark.parametrize("antennas", [3, 27])
def test_layouts_are_distinct_antennas_within_the_radius(name, antennas):
    layout = rj.LAYOUTS[name](50.0, antennas)
    assert layout.shape == (antennas, 2)
    assert 25 < np.hypot(*layout.T).max() <= 50 + 1e-12
    assert pdist(layout).min() > 0.1


def test_a_reuleaux_triangle_has_constant_width():
    assert_allclose(squareform(pdist(rj.reuleaux_layout(1, 30))).max(axis=1), np.sqrt(3))


def test_the_y_has_the_fringes_asked_for():
    assert_allclose(pdist(rj.y_array(cycles=12, field=1e-3)[3]).max(), 12e3)
    with pytest.raises(rj.InputError, match="three equal arms"):
        rj.y_layout(1, 10)
