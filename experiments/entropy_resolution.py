"""Resolution against signal-to-noise ratio, when maximum entropy deconvolves a Gaussian blur.

S/N is a blurred point's peak over one pixel's noise. A gain of 1 is the blurred image's own
resolution. Two points count as resolved if the map dips between them to 80% of the lower.
"""

import numpy as np

import radjax as rj
from experiments.common import options, report
from experiments.entropy_setting import blurred, gaussian_psf

DIP = 0.8
UNAIDED = 1.14  # the separation, in widths, at which two Gaussians show that dip


def restored(size: int, width: int, columns: list[int], snr: float, level: float) -> np.ndarray:
    """The middle row of the map of some points on a uniform `level` of one point's peak."""
    psf, sky = gaussian_psf(width), np.zeros((size, size))
    sky[size // 2, columns] = 1
    data = blurred(sky + level * psf.max(), psf, psf.max() / snr)
    image = rj.maximum_entropy(data).image
    return image[size // 2] - np.median(image)


def full_width(row: np.ndarray) -> float:
    fine = np.interp(np.arange(0, len(row), 0.01), np.arange(len(row)), row)
    return 0.01 * np.count_nonzero(fine > row.max() / 2)


def closest_pair(size: int, width: int, snr: float, level: float) -> float:
    closest = np.inf
    for apart in range(3 * width // 2, 1, -1):
        first = (size - apart) // 2
        row = restored(size, width, [first, first + apart], snr, level)
        middle = first + apart // 2
        if not row[middle] < DIP * min(row[:middle].max(), row[middle + 1 :].max()):
            break
        closest = apart
    return closest


def main() -> None:
    arguments = options(__doc__)
    size, width = (16, 3) if arguments.small else (48, 8)
    rows = []
    for snr in (30,) if arguments.small else (1, 3, 10, 100, 1000):
        row: list[float] = [snr]
        for level in (0, 1):
            row.append(width / full_width(restored(size, width, [size // 2], snr, level)))
            row.append(UNAIDED * width / closest_pair(size, width, snr, level))
        rows.append(row)
    skies = ("empty sky", "bright sky")
    header = ["S/N", *(f"{sky}: gain in {what}" for sky in skies for what in ("width", "pairs"))]
    report(arguments.output / "entropy_resolution.md", header, rows)


if __name__ == "__main__":
    main()
