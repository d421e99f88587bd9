import numpy as np
import pytest
from lofarantpos import db, geo

import radjax as rj
from radjax.model import celestial

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")  # lofarantpos closes no file
SOURCE = (0.3, -0.45)
EVEN = np.arange(48) + 48 * (np.arange(48) % 2)


def station_files(folder, station, antenna_set, antennas, hertz, band="10_90", frames=1):
    """One source, of power 1.5 in X and 0.5 in Y, wired as lofarantpos says."""
    database, field = db.LofarAntennaDatabase(), antenna_set[:3]
    own = [a for a in database.antennas if (a.station, a.antenna_type) == (station, field)]
    chosen = [a for a in own if a.antenna_id in antennas]
    centre = np.mean([a.etrs for a in chosen], axis=0)
    towards = geo.localnorth_to_etrs(centre) @ [*SOURCE, np.sqrt(1 - np.sum(np.square(SOURCE)))]
    signal = np.zeros((2 * len(chosen), 2), complex)
    for a in chosen:
        phase = np.exp(2j * np.pi * (a.etrs - centre) @ towards * hertz / 299_792_458)
        signal[a.rcu_x, 0], signal[a.rcu_y, 1] = np.sqrt(1.5) * phase, np.sqrt(0.5) * phase
    gains = np.random.default_rng(0).normal(size=(512, len(signal), 2)) @ [1, 1j]
    raw = (signal @ signal.conj().T + np.eye(len(signal))) * np.outer(gains[300].conj(), gains[300])
    xst, table = folder / "20200101_120000_sb300_xst.dat", folder / f"{station}.dat"
    np.tile(raw, (frames, 1, 1)).tofile(xst)
    items = {"Station": station, "AntennaSet": antenna_set, "Band": band}
    header = "".join(f"CalTableHeader.Observation.{k} = {v}\n" for k, v in items.items())
    table.write_bytes(f"HeaderStart\n{header}HeaderStop\n".encode() + gains.tobytes() + b"\n")
    return xst, table


@pytest.mark.parametrize(
    ("station", "antenna_set", "antennas", "band", "hertz"),
    [
        ("DE603", "LBA_INNER", range(96), "10_90", 58_593_750),
        ("CS002", "LBA_INNER", range(48), "030_090", 58_593_750),
        ("CS002", "LBA_OUTER", range(48, 96), "10_90", 58_593_750),
        ("RS509", "LBA_SPARSE_EVEN", EVEN, "10_90", 58_593_750),
        ("RS509", "LBA_SPARSE_ODD", (EVEN + 48) % 96, "10_90", 58_593_750),
        ("RS106", "HBA_JOINED", range(48), "110_190", 158_593_750),
        ("CS002", "HBA_ONE", range(48), "170_230", 206_875_000),
        ("UK608", "HBA", range(96), "210_250", 258_593_750),
    ],
)
def test_every_antenna_set(tmp_path, response, station, antenna_set, antennas, band, hertz):
    xst, table = station_files(tmp_path, station, antenna_set, antennas, hertz, band)
    both, x = (rj.read_observation(xst, calibration=table, polarisation=p) for p in (None, "XX"))
    assert (response(both, *SOURCE), response(x, *SOURCE)) == pytest.approx((1, 1.5), rel=1e-3)
    assert both.provenance.frequency == hertz
    assert both.instrument.snapshots == 2 * x.instrument.snapshots
    assert both.instrument.antennas == (24 if antenna_set == "HBA_ONE" else len(antennas))
    assert both.weights is None


@pytest.fixture
def dutch(tmp_path):
    return station_files(tmp_path, "CS002", "LBA_INNER", range(48), 58_593_750, frames=4)


def test_frames_are_averaged_while_the_sky_stands_still(dutch):
    xst, table = dutch
    quick, slow = (rj.read_observation(xst, calibration=table, integration=t) for t in (1, 600))
    assert np.asarray(quick.instrument.snapshots).tolist() == [4 * 2 * 195_312.5]
    assert slow.instrument.looks == 4
    assert slow.provenance.time == "2020-01-01T12:20:00.000"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"station": "cs003"}, "option says CS003, but the calibration table says CS002"),
        ({"antenna_set": "lba-outer"}, "antenna set is in doubt"),
        ({"subband": 299}, "subband is in doubt"),
        ({"calibration": None}, "--station"),
        ({"calibration": None, "station": "CS002"}, "--antenna-set"),
        ({"calibration": None, "station": "CS999", "antenna_set": "LBA_INNER"}, "no LOFAR station"),
        ({"calibration": None, "station": "SE607", "antenna_set": "LBA"}, "SE607 has 192"),
        ({"calibration": "missing.dat"}, "cannot read the calibration table"),
    ],
)
def test_doubtful_options_are_refused(dutch, options, message):
    with pytest.raises(rj.InputError, match=message):
        rj.read_observation(dutch[0], **{"calibration": dutch[1]} | options)


def test_bad_files_are_refused(dutch, tmp_path):
    xst, table = dutch
    good = np.fromfile(xst, complex)

    def refused(content, message, path=xst):
        content.tofile(path)
        with pytest.raises(rj.InputError, match=message):
            rj.read_observation(path, calibration=table)

    refused(good, "--subband", tmp_path / "20200101_120000_xst.dat")
    refused(good, "--start-time", tmp_path / "sb300_xst.dat")
    refused(good, "ACC sweep", tmp_path / "20200101_120000_acc_512x96x96.dat")
    refused(good[:-7], "truncated")
    refused(good[:1000], "truncated")
    refused(np.where(np.arange(good.size) == 20000, np.nan, good), "NaN")
    refused(good * np.arange(good.size), "not Hermitian")
    refused(good - np.tile(50 * np.eye(96).ravel(), 4), "not positive semidefinite")
    refused(np.eye(192) + 0.1 + 0j, "another station's table")
    table.write_bytes(table.read_bytes()[:-100])
    refused(good, "table .* is truncated")


def test_the_zenith_agrees_with_astropy():
    from astropy import coordinates, units
    from astropy.utils import iers

    site, time = rj.Site(-30.7, 21.4), "2018-03-04T05:06:07"
    pointing = celestial.pointing_of(celestial.horizon_axes(site, celestial.seconds_of(time)))
    place = coordinates.EarthLocation.from_geodetic(site.longitude, site.latitude)
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        frame = coordinates.AltAz(obstime=time, location=place)
        true = coordinates.SkyCoord([0, 90] * units.deg, [90, 60] * units.deg, frame=frame).icrs
    ours = coordinates.SkyCoord(*rj.sky_position(pointing, [0, 0.5], [0, 0]), unit="deg")
    assert ours.separation(true).arcsec.max() < 15
