"""Recognising formats, and refusing damaged files."""

import json
import sys
import tarfile

import numpy as np
import pytest

import radjax as rj


@pytest.fixture
def files(tmp_path, uvh5, exact):
    """One good file of each format but LOFAR's."""
    observation = exact([(0.01, 0.02, 1)], rj.Provenance())
    for name in ("a.npz", "a.uvfits", "a.ms"):
        rj.write_observation(tmp_path / name, observation)
    with tarfile.open(tmp_path / "a.ms.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "a.ms", "a.ms")
    pairs = [{"i": i, "j": j, "re": 0.1, "im": 0.05} for i, j in ((0, 1), (0, 2), (1, 2))]
    info = {"operating_frequency": 1.5e9, "bandwidth": 2e6, "location": {"lat": -45, "lon": 170}}
    tart = {"info": {"info": info}, "ant_pos": np.eye(3).tolist()}
    tart["gains"] = {"gain": [1, 2, 1], "phase_offset": [0, 0.5, 0]}
    tart["data"] = [[{"data": pairs, "timestamp": "2020-01-01T00:00:00Z"}, []]]
    (tmp_path / "a.json").write_text(json.dumps(tart), "utf-8-sig")
    uvh5()
    return [tmp_path / f"a.{end}" for end in ("npz", "uvfits", "uvh5", "json", "ms.tar.gz")]


def test_truncated_empty_and_mislabelled_files_name_the_cause(files):
    for path in files:
        assert rj.read_observation(path).instrument.antennas > 2
        whole = path.read_bytes()
        for content, cause in (
            (whole[: len(whole) // 2], "truncated"),
            (whole[: int(0.9 * len(whole))], "truncated"),
            (whole[:40], "truncated"),
            (b"", "empty"),
            (b"Not what the name says.\n", "is not|or not"),
        ):
            path.write_bytes(content)
            with pytest.raises(rj.InputError, match=f"{path.name}.*({cause})"):
                rj.read_observation(path)


def test_damaged_measurement_sets(files, tmp_path):
    for part in (tmp_path / "a.ms").glob("table.f*"):
        part.write_bytes(part.read_bytes()[:600])
    with pytest.raises(rj.InputError, match="truncated, damaged or not a Measurement Set"):
        rj.read_observation(tmp_path / "a.ms")
    with pytest.raises(rj.InputError, match="a folder, but not a Measurement Set"):
        rj.read_observation(tmp_path)


def test_content_decides_the_format(uvh5):
    assert rj.read_observation(uvh5("no.suffix_0001")).provenance.telescope == "Test"
    assert "named .uvfits but is HDF5" in rj.read_observation(uvh5("b.uvfits")).provenance.notes[0]


def test_an_image_a_missing_file_and_a_foreign_option(tmp_path, uvh5):
    rj.write_image(tmp_path / "sky.fits", np.ones((4, 4)), rj.Grid(4, 1e-3))
    with pytest.raises(rj.InputError, match="an image or a table, not UVFITS"):
        rj.read_observation(tmp_path / "sky.fits")
    with pytest.raises(rj.InputError, match="No such file"):
        rj.read_observation(tmp_path / "missing.uvh5")
    with pytest.raises(rj.InputError, match="takes no option subband"):
        rj.read_observation(uvh5(), subband=3)


def test_a_missing_extra_gives_the_install_command(files, tmp_path, monkeypatch):
    for module, name, extra in (("h5py", "a.uvh5", "files"), ("casacore.tables", "a.ms", "ms")):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(rj.InputError, match=rf"pip install 'radjax\[{extra}\]'"):
            rj.read_observation(tmp_path / name)


def test_tart_is_calibrated_and_keeps_its_diagonal(files, tmp_path):
    observation = rj.read_observation(tmp_path / "a.json")
    data = np.asarray(observation.covariance[0])
    assert data.diagonal() == pytest.approx([1, 4, 1])
    assert abs(data[0, 2]) == pytest.approx(abs(0.1 + 0.05j))
    assert data[0, 1] == pytest.approx((0.1 + 0.05j) * 2 * np.exp(0.5j), rel=1e-6)
    assert observation.instrument.quantizer == rj.Quantizer(1, corrected=True)
