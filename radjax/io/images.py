"""FITS images: written with east to the left and a true WCS, and read back as skies."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float

from radjax import checks
from radjax.errors import InputError
from radjax.imaging import Beam
from radjax.io.atomic import PathLike, replacing
from radjax.io.directions import EQUINOXES, FRAMES, frame_of_header, precessed
from radjax.io.failures import blaming
from radjax.model import Grid, Pointing, Provenance
from radjax.model.celestial import DAY, local_axes, seconds_of


def write_image(
    path: PathLike,
    image: Float[ArrayLike, "ny nx"],
    grid: Grid,
    provenance: Provenance | None = None,
    *,
    unit: str = "",
    beam: Beam | None = None,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Write a FITS image in the SIN projection, about the grid's pointing or else the data's.

    `settings` become header cards: a name of up to eight letters as it is, others after HIERARCH.
    """
    from astropy.io import fits

    values = checks.numbers(image, "image")
    if values.shape != grid.shape:
        raise InputError(f"image has shape {values.shape} but the grid has shape {grid.shape}")
    about = provenance or Provenance()
    pointing = grid.pointing or about.pointing
    cards = {"BUNIT": unit, **_coordinates(grid, pointing or Pointing(0.0, 0.0))}
    if beam is not None:
        cards |= {"BMAJ": np.degrees(beam.major), "BMIN": np.degrees(beam.minor)}
        cards["BPA"] = beam.angle + (pointing.rotation if pointing else 0)
    cards |= {"TELESCOP": about.telescope, "RESTFRQ": about.frequency}
    if about.time:
        cards |= {"DATE-OBS": about.time, "MJD-OBS": seconds_of(about.time) / DAY}
    cards["ORIGIN"] = "radjax"
    hdu = fits.PrimaryHDU(np.ascontiguousarray(values[:, ::-1]))
    for name, value in cards.items():
        if value not in (None, ""):
            hdu.header[name] = header_value(value)
    for name, value in (settings or {}).items():
        key = "".join(c if c.isascii() and c.isalnum() else "_" for c in name.upper())[:30]
        key = f"RADJAX_{key}" if key in hdu.header or key == "END" else key
        hdu.header[key if len(key) <= 8 else f"HIERARCH {key}"] = header_value(value)
    if pointing is None:
        hdu.header.add_comment("The data name no direction: coordinates are offsets from (0, 0).")
    for note in about.notes:
        hdu.header.add_history(header_value(note))
    with replacing(path) as (draft,):
        hdu.writeto(draft)


def _coordinates(grid: Grid, pointing: Pointing) -> dict[str, Any]:
    (ny, nx), step = grid.shape, np.degrees(grid.pixel_size)
    cards = {
        "CTYPE1": "RA---SIN", "CRPIX1": float(nx - nx // 2), "CRVAL1": pointing.right_ascension,
        "CDELT1": -step, "CUNIT1": "deg",
        "CTYPE2": "DEC--SIN", "CRPIX2": float(ny // 2 + 1), "CRVAL2": pointing.declination,
        "CDELT2": step, "CUNIT2": "deg",
        "LONPOLE": 180.0, "RADESYS": pointing.frame.upper(),
        "EQUINOX": EQUINOXES.get(pointing.frame),
    }  # fmt: skip
    if pointing.rotation:
        cos, sin = np.cos(np.radians(pointing.rotation)), np.sin(np.radians(pointing.rotation))
        cards |= {"PC1_1": cos, "PC1_2": -sin, "PC2_1": sin, "PC2_2": cos}
    return cards


def header_value(value: Any) -> Any:
    """A header holds finite numbers and printable ASCII."""
    value = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(value, int | float) and np.isfinite(value):
        return value
    return str(value).encode("unicode_escape").decode()


def read_image(path: PathLike) -> tuple[Float[np.ndarray, "ny nx"], Grid | None]:
    """A FITS image as a sky in power per pixel, and its grid if the header gives a pixel size.

    Blank and negative pixels become zero. An image in units per beam is divided by the beam's area,
    and one in a multiple of janskys, per pixel, beam or solid angle, comes back in Jy per pixel.
    """
    from astropy.wcs import WCS

    with blaming(path, "FITS"), open_fits(Path(path)) as hdus:
        hdu = next((hdu for hdu in hdus if hdu.is_image and hdu.size), None)
        if hdu is None or hdu.header.get("GROUPS"):
            raise InputError("it holds no image")
        header, shape = hdu.header, hdu.shape
        if len(shape) < 2 or np.prod(shape[:-2]) != 1:
            raise InputError(f"its shape is {shape}, and a sky is one plane")
        checks.require_memory(40.0 * np.prod(shape), "the image", "use fewer pixels")
        sky = np.nan_to_num(hdu.data.reshape(shape[-2:]).astype(float), posinf=0, neginf=0).clip(0)
        if not sky.any():
            raise InputError("it has no positive pixel")
        for key in ("CUNIT1", "CUNIT2"):
            if str(header.get(key)).lower().startswith("deg"):  # Also written DEG and Degrees.
                header[key] = "deg"
        wcs = WCS(header, naxis=2)
        if not wcs.has_celestial or not any(k in header for k in ("CDELT1", "CD1_1", "CD1_2")):
            return sky[:, ::-1], None
        # The rows of `steps` are east and north, and its columns the image's x and y.
        steps = np.radians(wcs.pixel_scale_matrix)[[wcs.wcs.lng, wcs.wcs.lat]]
        size = np.sqrt(abs(np.linalg.det(steps)))
        if not np.allclose(steps.T @ steps / size**2, np.eye(2), atol=1e-3):
            raise InputError("its pixels are not square")
        centre = [n // 2 for n in sky.shape[::-1]]
        if np.linalg.det(steps) < 0:
            sky, centre[0] = sky[:, ::-1], sky.shape[1] - 1 - centre[0]
        pointing = _pointing(wcs, header, centre, size)
        return sky * _to_pixels(header, size), Grid(sky.shape, size, pointing=pointing)


def _pointing(wcs: Any, header: Any, centre: list[int], size: float) -> Pointing | None:
    """North is measured at the centre: in a cut-out it is not as at the reference pixel."""
    frame, equinox = frame_of_header(header)
    if wcs.wcs.lngtyp != "RA" or frame not in FRAMES:
        return None
    pixels = centre + np.outer([0, 1], [0, 1e-3 / size])
    here, above = wcs.wcs_pix2world(pixels, 0)[:, [wcs.wcs.lng, wcs.wcs.lat]].tolist()
    if not np.isfinite([here, above]).all():
        return None
    east, north, _ = local_axes(*here) @ local_axes(*above)[2]
    rotation = round(float(np.degrees(np.arctan2(east, north))), 7) + 0.0
    return precessed(Pointing(here[0], here[1], rotation, frame), equinox)


def _to_pixels(header: Any, size: float) -> float:
    """The factor from BUNIT to power per pixel, for pixels `size` radians wide."""
    from astropy import units

    name, beam = str(header.get("BUNIT", "")), 1.0
    if "beam" in name.lower() and "BMAJ" in header:
        major, minor = np.radians([header["BMAJ"], header.get("BMIN", header["BMAJ"])])
        beam = Beam(major, minor, 0.0).area(Grid(1, size)) or 1
    unit = units.Unit(name, parse_strict="silent")
    for area in (units.one, units.pix, units.beam, units.Unit(size**2 * units.sr)):
        if unit.is_equivalent(units.Jy / area):
            return float(unit.to(units.Jy / area)) / beam
    return 1 / beam


@contextmanager
def open_fits(path: Path) -> Iterator[Any]:
    """Archives bend the standard in harmless ways, so only a short file is a fault."""
    from astropy.io import fits
    from astropy.utils.exceptions import AstropyWarning

    with (
        warnings.catch_warnings(action="ignore", category=AstropyWarning),
        path.open("rb") as stream,
        fits.open(stream, lazy_load_hdus=False) as hdus,
    ):
        last = hdus[-1].fileinfo()
        end = last["datLoc"] + min(hdus[-1].size, last["datSpan"])  # Tiles may be compressed.
        if not last["file"].compression and path.stat().st_size < end:
            raise InputError("it is truncated: the data end before their header says")
        yield hdus
