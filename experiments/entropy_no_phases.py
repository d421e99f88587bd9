"""Maximum entropy when each antenna's phase is random at every look.

Amplitudes fix neither the map's position nor a turn by 180°, and closure phases fix only the
turn. So each map is first moved, and if it may be turned, to match the sky best.
"""

import numpy as np
from scipy import ndimage, signal

import radjax as rj
from experiments.common import options, report
from experiments.entropy_setting import observed
from experiments.paper_setting import Scene, gallery


def aligned(image: np.ndarray, scene: Scene, may_turn: bool) -> np.ndarray:
    candidates = []
    for turned in (image, image[::-1, ::-1])[: 1 + may_turn]:
        match = signal.correlate(scene.sky, turned)
        whole = np.array(np.unravel_index(match.argmax(), match.shape)) - image.shape + 1
        for part in np.ndindex(5, 5):
            candidates.append(ndimage.shift(turned, whole + np.subtract(part, 2) / 4).clip(0))
    return min(candidates, key=scene.error)


def main() -> None:
    arguments = options(__doc__)
    rows, pictures, skies = [], [], []
    for name in ("lobes",) if arguments.small else ("spiral", "shapes"):
        scene = observed(rj.phantom(name, 16 if arguments.small else 64), 20_000)
        turns = np.random.default_rng(0).random(scene.observation.covariance.shape[:2])
        gains = np.exp(2j * np.pi * turns)
        spoilt = scene.observation.replace(
            covariance=gains[:, :, None] * scene.observation.covariance * gains[:, None].conj()
        )
        images, row = {"sky": scene.sky}, [name]
        if not arguments.small:
            images["true phases"] = rj.maximum_entropy(*scene[1:]).image
        row.append(scene.error(images["true phases"]) if "true phases" in images else "")
        for title, closure in (("closure phases", True), ("amplitudes alone", False)):
            limits = {"starts": 2, "max_steps": 20} if arguments.small else {}
            best = rj.maximum_entropy(rj.Amplitudes(spoilt, closure), scene.grid, **limits)
            every = (best, *best.alternatives)
            images[title] = aligned(best.image, scene, not closure)
            fitted = sum(each.converged for each in every)
            row += [scene.error(images[title]), f"{fitted} of {len(every)}"]
        rows.append(row)
        pictures.append(images)
        skies.append(scene.sky)
    header = ["sky", "true phases", "closure phases", "starts that fit", "amplitudes alone"]
    report(arguments.output / "entropy_no_phases.md", [*header, "starts that fit"], rows)
    gallery(arguments.output / "entropy_no_phases.png", pictures, skies)


if __name__ == "__main__":
    main()
