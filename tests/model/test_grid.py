import numpy as np
import pytest

import radjax as rj


def test_directions_and_horizon():
    grid = rj.Grid((3, 6), 0.4)
    l, m = grid.directions
    assert (l[0, 0], m[0, 0], l[1, 3], m[1, 3]) == pytest.approx((-1.2, -0.4, 0, 0))
    np.testing.assert_array_equal(grid.support, np.tile(np.arange(6) > 0, (3, 1)))
    assert rj.Grid(8, 0.01).support is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((10**6, 1e-9), "too large for memory"),
        (((4, 0), 0.1), "whole number of at least 1"),
        (((4, 4, 4), 0.1), r"\(ny, nx\)"),
        ((4, -0.1), "pixel_size must be positive"),
        ((4, 0.1, "round"), "pixels must be one of"),
    ],
)
def test_bad_grids_are_named(arguments, message):
    with pytest.raises(rj.InputError, match=message):
        rj.Grid(*arguments)
