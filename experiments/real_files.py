"""`radjax image` on every real file, with no other option, scored through the FITS files' WCS."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from astropy import units
from astropy.coordinates import AltAz, EarthLocation, SkyCoord, get_sun
from astropy.io import fits
from astropy.time import Time
from astropy.utils import iers
from astropy.wcs import WCS
from scipy.ndimage import maximum_filter

from experiments import common

BRIGHTEST = {"Cas A": (350.858, 58.812), "Cyg A": (299.868, 40.734)}


class Image:
    def __init__(self, prefix: Path, kind: str) -> None:
        self.values, self.header = fits.getdata(f"{prefix}-{kind}.fits", header=True)
        self.wcs = WCS(self.header, fix=False)

    def pixels(self, chosen: np.ndarray) -> SkyCoord:
        return self.wcs.pixel_to_world(*np.nonzero(chosen)[::-1])

    def peaks(self, count: int) -> SkyCoord:
        """The brightest local maxima."""
        local = (self.values == maximum_filter(self.values, 3)) & (self.values > 0)
        return self.pixels(local)[np.argsort(-self.values[local])[:count]]


def station(prefix: Path, _: Path) -> str:
    peaks = Image(prefix, "image").peaks(4)
    return ", ".join(
        f"{name} off by {peaks.separation(SkyCoord(*place, unit='deg')).deg.min():.2f}°"
        for name, place in BRIGHTEST.items()
    )


def sun(prefix: Path, _: Path) -> str:
    image = Image(prefix, "image")
    seen = get_sun(Time(image.header["DATE-OBS"]))
    true = SkyCoord(seen.ra, seen.dec)  # As seen from the Earth, so without its distance.
    beams = image.peaks(1).separation(true).deg[0] / image.header["BMIN"]
    sky, values = image.pixels(image.values != 0), image.values[image.values != 0]
    clear, latitude = sky.separation(true).deg > 15, abs(sky.galactic.b.deg)
    contrast = np.mean(values[clear & (latitude < 5)]) / np.mean(values[clear & (latitude > 30)])
    return f"Sun off by {beams:.2f} beams, Galactic plane {contrast:.1f} times the high latitudes"


def satellites(prefix: Path, path: Path) -> str:
    content = json.loads(path.read_bytes())
    (snapshot, listed), site = content["data"][0], content["info"]["info"]["location"]
    place = EarthLocation.from_geodetic(site["lon"], site["lat"])
    angles = ([entry[name] for entry in listed] * units.deg for name in ("az", "el"))
    true = SkyCoord(*angles, frame=AltAz(obstime=snapshot["timestamp"], location=place)).icrs
    worst = max(peak.separation(true).deg.min() for peak in Image(prefix, "image").peaks(5))
    return f"five brightest peaks within {worst:.1f}° of satellites"


def jet(prefix: Path, _: Path) -> str:
    model, core = Image(prefix, "model"), Image(prefix, "image").peaks(1)[0]
    sky, power = model.pixels(model.values > 0), model.values[model.values > 0]
    distance = core.separation(sky).to_value("mas")
    pull = (power * np.exp(1j * core.position_angle(sky).rad))[(distance > 1.5) & (distance < 20)]
    return f"jet at {np.angle(pull.sum(), deg=True) % 360:.0f}°, {power.sum():.2f} Jy"


FILES: dict[str, tuple[str, Callable[[Path, Path], str] | None]] = {
    "se607": ("lofar/se607/*xst.dat", station),
    "rs509": ("lofar/rs509/*xst.dat", station),
    "aavs3": ("ska-low/*.uvfits", sun),
    "tart": ("tart/*.json", satellites),
    "tart-hdf": ("tart/*.hdf", None),
    "m87": ("visibilities/mojave.uvfits", jet),
    "vla": ("visibilities/day2*", None),
    "ovro": ("visibilities/2018*", None),
    "hera": ("visibilities/zen*", None),
    "paper": ("visibilities/test_redundant*", None),
    "ata": ("visibilities/ata*", None),
    "mwa": ("visibilities/1061316296*", None),
}


def rows(names: list[str], folder: Path, extra: list[str]) -> Iterator[tuple[str, float, str]]:
    for name in names:
        pattern, score = FILES[name]
        path = next((common.shared() / "data").glob(pattern))
        command = [sys.executable, "-m", "radjax", "image", path, "-o", folder / name, *extra]
        for table in path.parent.glob("CalTable*"):
            command += ["--calibration", table, *(["--subband", "307"] if name == "se607" else [])]
        started = time.perf_counter()
        run = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if run.returncode not in (0, 2):
            raise RuntimeError(run.stderr)
        if run.returncode:
            yield name, seconds, "refused: " + run.stderr.partition(f"{path}: ")[2].strip()
        else:
            state = (
                "converged"
                if fits.getval(folder / f"{name}-image.fits", "CONVERGED")
                else "not converged"
            )
            yield name, seconds, f"{state}; {score(folder / name, path)}" if score else state


def main() -> None:
    arguments = common.options(__doc__, files=list(FILES))
    names, extra = (["rs509"], ["--method", "clean"]) if arguments.small else (arguments.files, [])
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        results = list(rows(names, arguments.output, extra))
    common.report(arguments.output / "real_files.md", ["file", "seconds", "result"], results)


if __name__ == "__main__":
    main()
