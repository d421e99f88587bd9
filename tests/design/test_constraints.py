import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from scipy.spatial.distance import pdist

import radjax as rj
from radjax.design.constraints import Constraints
from radjax.design.ground import as_places

NOTCHED = [[0.1, -0.2], [1.3, -0.2], [1.3, 0.6], [0.7, 0.1], [0.1, 0.6]]


@given(seed=st.integers(0, 10**6), spacing=st.floats(0, 0.3))
def test_every_move_meets_the_constraints_exactly(seed, spacing):
    generator = np.random.default_rng(seed)
    ground = [rj.Polygon(NOTCHED), rj.Disc((-0.8, 0), 0.4)]
    constraints = Constraints.of(16, 1.0, spacing, [0], ground)
    points = constraints.place(np.append(0.5j, generator.normal(size=(15, 2)) @ [1, 1j]), generator)
    for _ in range(3):
        before, points = (
            points,
            constraints.move(points, points + generator.normal(0, 0.3, (16, 2)) @ [1, 1j]),
        )
        assert points[0] == 0.5j
        assert np.mean(points != before) > 0.3
        assert abs(points).max() <= 1
        assert pdist(as_places(points)).min() >= spacing
        assert abs(points + 0.8).min() >= 0.4
        assert not Path(NOTCHED).contains_points(as_places(points)).any()


def test_a_tight_packing_is_found():
    """27 antennas fit at a spacing of at most about 0.41 radii."""
    generator = np.random.default_rng(0)
    constraints = Constraints.of(27, 1.0, 0.39, None, ())
    assert (
        pdist(as_places(constraints.place(constraints.scatter(generator), generator))).min() >= 0.39
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_spacing": 2.0}, "cannot be met: there is no room"),
        ({"min_spacing": 1.05}, "cannot be met: no place was found"),
        ({"forbidden": rj.Disc((0, 0), 2)}, "cannot be met: no place was found"),
        ({"max_radius": 0.5, "fixed": [2]}, "fixed antenna 2 is beyond max_radius"),
        ({"fixed": [0], "forbidden": rj.Disc((0, 1), 0.1)}, "fixed antenna 0 is on forbidden"),
        ({"fixed": range(6)}, "every antenna is fixed"),
        ({"fixed": [6]}, "indices from 0 to 5"),
        ({"max_radius": np.nan}, "max_radius holds NaN"),
        ({"start": [[0, 1], [1, 0], [0, 1]]}, "antennas 0 and 2 are coincident"),
    ],
)
def test_impossible_requests_are_refused_before_any_work(options, message):
    arguments = {"start": rj.ring_layout(1, 6), "max_radius": 1.0} | options
    with pytest.raises(rj.InputError, match=message):
        rj.optimize_layout(instrument_of=None, sky=None, **arguments)
