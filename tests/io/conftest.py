import h5py
import numpy as np
import pytest

import radjax as rj

LIGHT = 299_792_458.0


class Uvh5:
    """Writes small UVH5 files by the memo, with no help from radjax. The sky is one point."""

    source, flux = (0.011, -0.004), 2.0
    places = np.random.default_rng(1).uniform(-60, 60, (6, 3)) * [1, 1, 0.2]

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, name="a.uvh5", frequencies=(150e6,), times=2, edit=None, turn=0.2):
        a, b = np.triu_indices(len(self.places), 1)
        angles = np.repeat(turn * np.arange(times), len(a))
        a, b, hertz = np.tile(a, times), np.tile(b, times), np.array(frequencies)
        x, y, z = (self.places[b] - self.places[a]).T
        cos, sin = np.cos(angles), np.sin(angles)
        uvw = np.stack([cos * x - sin * y, sin * x + cos * y, z], axis=1)
        towards = [*self.source, np.sqrt(1 - np.sum(np.square(self.source))) - 1]
        data = self.flux * np.exp(2j * np.pi * np.outer(uvw @ towards, hertz) / LIGHT)
        data = data[..., None] * [1.25, 0.75]  # polarised, with Stokes I equal to the flux
        field = {"name": b"target", "type": b"sidereal", "lon": 1.0, "lat": 0.5, "frame": b"icrs"}
        header = {
            "telescope_name": b"Test", "latitude": 30.0, "longitude": 10.0, "vis_units": b"Jy",
            "antenna_numbers": 10 * np.arange(6),
            "antenna_names": [b"a%d" % k for k in range(6)],
            "antenna_diameters": np.full(6, 25.0), "ant_1_array": 10 * a, "ant_2_array": 10 * b,
            "time_array": 2459000.5 + np.repeat(np.arange(times), 15) * 10 / 86400,
            "integration_time": np.full(len(a), 10.0), "uvw_array": uvw, "freq_array": hertz,
            "channel_width": np.full(len(hertz), 1e4), "polarization_array": [-5, -6],
            "phase_center_id_array": np.zeros(len(a), int),
        }  # fmt: skip
        header |= {f"phase_center_catalog/0/cat_{key}": value for key, value in field.items()}
        content = {"visdata": data, "flags": np.zeros(data.shape, bool)}
        content["nsamples"] = np.ones(data.shape)
        if edit:
            edit(header, content)
        with h5py.File(self.folder / name, "w") as file:
            for group, items in (("Header", header), ("Data", content)):
                for key, value in items.items():
                    file[f"{group}/{key}"] = value
        return self.folder / name


@pytest.fixture
def uvh5(tmp_path):
    return Uvh5(tmp_path)


@pytest.fixture(scope="session")
def response():
    """The mean of the baselines, phased to (l, m): a point source's flux, if it is there."""

    def at(observation, l, m):
        positions = np.asarray(observation.instrument.positions)
        n = np.sqrt(1 - l**2 - m**2) - observation.instrument.phase_tracked
        a = np.exp(2j * np.pi * positions @ np.array([l, m, n])[: positions.shape[2]])
        weights = next(w for w in (observation.weights, observation.mask, 1) if w is not None)
        weights = np.ones((len(a), 1, 1)) * np.asarray(weights) * (1 - np.eye(a.shape[1]))
        phased = a.conj()[:, :, None] * np.asarray(observation.covariance) * a[:, None, :]
        return np.sum(weights * phased.real) / weights.sum()

    return at


@pytest.fixture(scope="session")
def exact():
    """Noise-free data of point sources (l, m, flux), on an array with large w."""

    def observe(sources, provenance, phase_tracked=True):
        layout = np.random.default_rng(2).normal(0, 150, (16, 2))
        positions = rj.earth_rotation(layout, 50.0, -15.0, np.linspace(-2.5, 2.5, 8))
        l, m, flux = np.transpose(sources)
        towards = np.stack([l, m, np.sqrt(1 - l**2 - m**2) - phase_tracked])
        a = np.exp(2j * np.pi * positions @ towards)
        instrument = rj.Instrument(positions, 10**6, 1.0, phase_tracked=phase_tracked)
        return rj.Observation(
            instrument, a * flux @ a.conj().mT + np.eye(16), provenance=provenance
        )

    return observe
