"""Files for other imagers. A mirrored sky survives a round trip, so other programs read them."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

import radjax as rj

SIZE, PIXEL = 256, 5e-4
SOURCES = [(90 * PIXEL, 40 * PIXEL, 3.0), (70 * PIXEL, -60 * PIXEL, 1.0)]
ABOUT = rj.Provenance(rj.Pointing(40.0, -15.0), frequency=2e8, unit="Jy")


@pytest.mark.parametrize("name", ["a.ms", "a.uvfits"])
def test_untracked_data_and_rotated_axes_keep_their_place(tmp_path, exact, response, name):
    about = rj.Provenance(rj.Pointing(40.0, -15.0, rotation=90.0))
    observation = exact([(0.03, 0.01, 2.0)], about, phase_tracked=False)
    for _ in range(2):  # The second replaces the first.
        rj.write_observation(tmp_path / name, observation)
    again = rj.read_observation(tmp_path / name, read_as="covariances")
    assert response(again, 0.01, -0.03) == pytest.approx(2, rel=1e-5)
    assert np.asarray(again.instrument.snapshots) == pytest.approx(1e6)


@pytest.mark.skipif(not shutil.which("wsclean"), reason="WSClean is not installed")
def test_wsclean_finds_the_same_place_and_flux_at_large_w(tmp_path, exact):
    observation = exact(SOURCES, ABOUT)
    w = np.ptp(np.asarray(observation.instrument.positions)[..., 2], axis=1).max()
    assert w * (SOURCES[0][0] ** 2 + SOURCES[0][1] ** 2) / 2 > 0.5  # turns of phase
    rj.write_observation(tmp_path / "a.ms", observation)
    command = f"wsclean -size {SIZE} {SIZE} -scale {np.degrees(PIXEL)}deg -weight natural "
    command += "-use-wgridder -j 1 -name peer a.ms"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True, env=environment)
    read, grid = rj.read_observation(tmp_path / "a.ms"), rj.Grid(SIZE, PIXEL)
    rj.write_image(tmp_path / "ours-dirty.fits", rj.dirty_map(read, grid), grid, read.provenance)

    peaks = []
    for name in ("peer", "ours"):
        data, header = fits.getdata(tmp_path / f"{name}-dirty.fits", header=True)
        y, x = np.unravel_index(data.argmax(), (SIZE, SIZE))
        place = WCS(header, fix=False, naxis=2).wcs_pix2world(x, y, 0)
        assert place == pytest.approx(rj.sky_position(ABOUT.pointing, *SOURCES[0][:2]), abs=1e-6)
        peaks.append(data.max())
    assert peaks[0] == pytest.approx(peaks[1], rel=2e-3)
    assert peaks[1] == pytest.approx(3, rel=0.02)


@pytest.mark.filterwarnings("ignore")  # pyuvdata would compute other uvw from the times
def test_pyuvdata_reads_both_formats_and_radjax_reads_its_uvh5(
    tmp_path, exact, response, monkeypatch
):
    from astropy.coordinates import EarthLocation
    from astropy.utils import data, iers
    from pyuvdata import UVData

    monkeypatch.setattr(EarthLocation, "get_site_names", lambda: [])
    with data.conf.set_temp("allow_internet", False), iers.conf.set_temp("auto_download", False):
        for name, options in (("a.uvfits", {}), ("a.ms", {"ignore_single_chan": False})):
            rj.write_observation(tmp_path / name, exact(SOURCES[:1], ABOUT))
            UVData.from_file(str(tmp_path / name), **options).write_uvh5(tmp_path / f"{name}.uvh5")
            again = rj.read_observation(tmp_path / f"{name}.uvh5")
            assert response(again, *SOURCES[0][:2]) == pytest.approx(3, rel=1e-5)
            assert again.provenance.pointing.declination == pytest.approx(-15)


def test_fields_windows_and_columns_of_a_measurement_set(tmp_path, exact, response):
    from casacore import tables

    rj.write_observation(path := tmp_path / "a.ms", exact(SOURCES[:1], ABOUT))
    for name in ("FIELD", "SPECTRAL_WINDOW", "DATA_DESCRIPTION"):
        with tables.table(str(path / name), readonly=False, ack=False) as table:
            table.copyrows(table)
            if name == "SPECTRAL_WINDOW":
                table.putcell("CHAN_FREQ", 1, np.array([4e8]))
            if name == "DATA_DESCRIPTION":
                table.putcell("SPECTRAL_WINDOW_ID", 1, 1)
    with tables.table(str(path), readonly=False, ack=False) as table:
        look = np.arange(table.nrows()) // 136
        table.putcol("FIELD_ID", look % 2)
        table.putcol("DATA_DESC_ID", look // 6)
        table.addcols(tables.makecoldesc("CORRECTED_DATA", table.getcoldesc("DATA")))
        table.putcol("CORRECTED_DATA", 2 * table.getcol("DATA"))
    with pytest.raises(rj.InputError, match="2 fields"):
        rj.read_observation(path)
    with pytest.raises(rj.InputError, match=r"0 \(200 MHz\), 1 \(400 MHz\) are far apart"):
        rj.read_observation(path, field=1)
    for column, flux in ((None, 6), ("data", 3)):
        chosen = rj.read_observation(path, field=1, window=0, column=column)
        assert chosen.instrument.looks == 3
        assert response(chosen, *SOURCES[0][:2]) == pytest.approx(flux, rel=1e-5)


def test_a_measurement_set_as_other_programs_leave_it(tmp_path, exact, response):
    from casacore import tables

    rj.write_observation(path := tmp_path / "a.ms", exact(SOURCES[:1], ABOUT))
    with tables.table(str(path), readonly=False, ack=False) as table:
        table.putkeyword("pyuvdata_polconv", "sum")
        for name, rows in (("part.ms", "ANTENNA2 < 5"), ("own.ms", "ANTENNA1 == ANTENNA2")):
            table.query(rows).copy(str(tmp_path / name)).close()  # By reference.
    part = rj.read_observation(tmp_path / "part.ms")
    assert part.instrument.antennas == 5
    assert response(part, *SOURCES[0][:2]) == pytest.approx(6, rel=1e-5)
    with pytest.raises(rj.InputError, match="only autocorrelations"):
        rj.read_observation(tmp_path / "own.ms")
    with tables.table(str(path), readonly=False, ack=False) as table:
        table.addcols(tables.makecoldesc("CORRECTED_DATA", table.getcoldesc("DATA")))
        table.putcol("CORRECTED_DATA", 0 * table.getcol("DATA"))
    with pytest.raises(rj.InputError, match="CORRECTED_DATA is read; --column"):
        rj.read_observation(path)
    with tables.table(str(path / "FIELD"), readonly=False, ack=False) as table:
        table.addcols(tables.makescacoldesc("EPHEMERIS_ID", 0))
    with pytest.raises(rj.InputError, match="follows an ephemeris"):
        rj.read_observation(path)


def test_fields_of_a_uvfits_file(tmp_path, exact):
    rj.write_observation(tmp_path / "a.uvfits", exact(SOURCES[:1], ABOUT))
    sources = {"ID. NO.": [1, 2], "SOURCE": ["A", "B"], "RAEPO": [1.0, 2], "DECEPO": [3.0, 4]}
    table = np.rec.fromarrays([*sources.values(), [2000.0] * 2], names=[*sources, "EPOCH"])
    with fits.open(tmp_path / "a.uvfits") as hdus:
        hdus[0].header["PTYPE6"] = "SOURCE"  # in place of INTTIM
        hdus.writeto(tmp_path / "b.uvfits")
    with fits.open(tmp_path / "b.uvfits", "update") as hdus:
        hdus[0].data["SOURCE"][:] = 1 + (np.arange(8 * 136) >= 136)
    with pytest.raises(rj.InputError, match="several fields, but no table"):
        rj.read_observation(tmp_path / "b.uvfits")
    fits.append(tmp_path / "b.uvfits", table, fits.Header({"EXTNAME": "AIPS SU"}))
    with pytest.raises(rj.InputError, match=r"1 \(A\), 2 \(B\)"):
        rj.read_observation(tmp_path / "b.uvfits")
    chosen = rj.read_observation(tmp_path / "b.uvfits", field="b")
    assert (chosen.instrument.looks, chosen.provenance.pointing.declination) == (7, 4)
