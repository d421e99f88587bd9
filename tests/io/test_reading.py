"""Recognising formats, and refusing damaged files."""

import gzip
import json
import sys
import tarfile

import h5py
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


def test_a_short_table_is_not_called_unwritable(files, tmp_path):
    part = tmp_path / "a.ms/table.f0"
    part.write_bytes(part.read_bytes()[: part.stat().st_size // 2])
    with pytest.raises(rj.InputError, match=r"damaged.*table\.f0 is too short\)$"):
        rj.read_observation(tmp_path / "a.ms")


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_a_partly_zeroed_archive_is_called_damaged(tmp_path, compression):
    (tmp_path / "part").write_bytes(np.random.default_rng(0).bytes(300_000))
    path = tmp_path / "a.tar"
    with tarfile.open(path, f"w:{compression}") as archive:
        archive.add(tmp_path / "part", "a.ms/table.f0")
        archive.add(tmp_path / "part", "a.ms/SPECTRAL_WINDOW/table.dat")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 3].ljust(len(whole), b"\0"))
    with pytest.raises(rj.InputError, match=r"^.*a\.tar: .*damaged.*$"):
        rj.read_observation(path)


def test_an_archive_s_checksum_is_checked(files):
    whole = files[-1].read_bytes()
    files[-1].write_bytes(whole[:-8] + bytes(4) + whole[-4:])
    with pytest.raises(rj.InputError, match="damaged"):
        rj.read_observation(files[-1])


def test_what_is_not_a_tar_archive_is_refused_in_one_line(files, tmp_path):
    for name, content, cause in (
        ("a.uvfits.gz", gzip.compress(files[1].read_bytes()), "must be unpacked first"),
        ("a.tar", b"Not what the name says.", "not a tar archive"),
    ):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(rj.InputError, match=f"^.*{cause}.*$"):
            rj.read_observation(tmp_path / name)


def test_tart_hdf_with_blank_times_is_called_damaged(tmp_path):
    with h5py.File(tmp_path / "a.hdf", "w") as file:
        file.update(config=[b"{}"], baselines=[[0, 1]], vis=[[0.1j]], timestamp=[b""])
        file.update(antenna_positions=np.zeros((2, 3)), gains=[0, 0], phases=[0, 0])
    with pytest.raises(rj.InputError, match="it is damaged"):
        rj.read_observation(tmp_path / "a.hdf")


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
