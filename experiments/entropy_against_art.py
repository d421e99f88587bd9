"""Maximum entropy against ART, in deconvolving a Gaussian blur four pixels wide.

S/N is the blurred sky's peak over one pixel's noise. Both methods stop at χ² = n.
"""

import numpy as np
from scipy.signal import fftconvolve

import radjax as rj
from experiments.common import options, report
from experiments.entropy_setting import blurred, distance, gaussian_psf
from experiments.paper_setting import gallery


def main() -> None:
    arguments = options(__doc__)
    size, psf = 16 if arguments.small else 128, gaussian_psf(4)
    rows, pictures, skies = [], [], []
    for name in ("spiral",) if arguments.small else ("spiral", "shapes", "stars"):
        sky = rj.phantom(name, size)
        for snr in (1000, 100, 10):
            data = blurred(sky, psf, fftconvolve(sky, psf, "same").max() / snr)
            images = {
                "data": data.image,
                "maximum entropy": rj.maximum_entropy(data).image,
                "ART": rj.art(data).image,
                "ART, one full sweep": rj.art(data, relaxation=1, max_steps=1).image,
            }
            rows.append([name, snr, *(distance(each, sky) ** 2 for each in images.values())])
        pictures.append({"sky": sky} | {k: np.maximum(each, 0) for k, each in images.items()})
        skies.append(sky)
    report(arguments.output / "entropy_against_art.md", ["sky", "S/N", *images], rows)
    gallery(arguments.output / "entropy_against_art.png", pictures[:2], skies[:2])


if __name__ == "__main__":
    main()
