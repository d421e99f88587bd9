"""What the benchmarks time radjax against, and the arithmetic floor."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

import radjax as rj
from experiments.common import seconds, unavailable, yardstick

# These slow a current NumPy down, and a peer is timed at its best.
_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# So do page faults, when the C library hands its large temporaries back to the system.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**32)}


def at_its_best(job: Callable[..., float], *arguments: Any) -> float:
    """The seconds that a job of this module reports, at its faster BLAS thread count."""
    yardstick("scenes")
    environment = {name: value for name, value in os.environ.items() if name not in _HANDICAPS}
    return min(
        float(
            subprocess.check_output(
                [sys.executable, "-m", "experiments.peers", job.__name__],
                input=pickle.dumps(arguments),
                env=environment | _KEEP_MEMORY | {"OPENBLAS_NUM_THREADS": str(threads)},
            )
        )
        for threads in {1, os.cpu_count()}
    )


def dense_step(scene: Any) -> float:
    """One EM step in dense NumPy. A step of sparse Bayesian learning, s·q/p, costs the same."""
    dense = yardstick("dense").Dense(scene)
    return seconds(lambda: dense.em_step(np.ones_like(scene.sky)), 5)


def dense_sparse_learning(scene: Any, steps: int) -> float:
    """The update s ← s·q/p in dense NumPy."""
    dense, sky = yardstick("dense").Dense(scene), np.ones(scene.sky.size)
    noise = scene.noise_power * np.eye(scene.positions.shape[1])
    started = time.perf_counter()
    for _ in range(steps):
        p = q = np.zeros_like(sky)
        for a, adjoint, data in zip(dense.gamma_h, dense.gamma, scene.covariance, strict=True):
            rows = adjoint @ np.linalg.inv((a * sky) @ adjoint + noise)
            p = p + np.einsum("ik,ki->i", rows, a).real
            q = q + np.einsum("ik,ik->i", rows @ data, rows.conj()).real
        sky = sky * q / p
    return time.perf_counter() - started


def dense_lbfgs(scene: Any, weight: float, goal: float, limit: float) -> float:
    """SciPy's L-BFGS-B in √s on the dense Good objective, until it reaches `goal` or `limit` s."""
    from scipy.optimize import minimize

    module = yardstick("dense")
    dense, started = module.Dense(scene), time.perf_counter()

    def cost(x: np.ndarray) -> tuple[float, np.ndarray]:
        sky = x.reshape(scene.sky.shape) ** 2
        log, padded = np.log(sky), np.pad([sky, np.log(sky)], ((0, 0), (1, 1), (1, 1)), "edge")
        around = (
            padded[:, 2:, 1:-1] + padded[:, :-2, 1:-1] + padded[:, 1:-1, 2:] + padded[:, 1:-1, :-2]
        )
        slope = weight * (4 * log - around[1] + 4 - around[0] / sky) - dense.gradient(sky)
        return weight * module.good(sky) - dense.log_likelihood(sky), 2 * x * slope.ravel()

    def stop(intermediate_result: Any) -> None:
        if -intermediate_result.fun >= goal or time.perf_counter() - started > limit:
            raise StopIteration

    bounds, settings = [(1e-8, None)] * scene.sky.size, {"ftol": 0, "gtol": 0}
    minimize(
        cost, np.ones(scene.sky.size), jac=True, bounds=bounds, callback=stop, options=settings
    )
    return time.perf_counter() - started


def dense_information(scene: Any) -> float:
    """The dense Fisher matrix and the diagonal of its inverse."""
    dense = yardstick("dense").Dense(scene)
    return seconds(lambda: np.linalg.inv(dense.fisher_information(scene.sky)).diagonal(), 3)


def dense_simulation(scene: Any) -> float:
    return seconds(lambda: yardstick("scenes").observe(scene.sky, scene.positions), 2)


def matrix_product(size: int) -> float:
    matrix = np.ones((size, size))
    return seconds(lambda: matrix @ matrix, 5)


def planned_finufft(scene: Any) -> float:
    """One forward and one adjoint transform at an accuracy of 1e-6, at its faster thread count."""
    import finufft

    first, second = np.triu_indices(scene.positions.shape[1], 1)
    u, v = (scene.positions[:, first] - scene.positions[:, second]).reshape(-1, 2).T
    image, times = scene.sky.astype(complex), []
    for threads in {1, os.cpu_count()}:
        plan = finufft.Plan(2, image.shape, eps=1e-6, isign=1, nthreads=threads)
        plan.setpts(2 * np.pi * scene.pixel_size * v, 2 * np.pi * scene.pixel_size * u)
        times.append(seconds(lambda plan=plan: plan.execute_adjoint(plan.execute(image)), 7))
    return min(times)


def wsclean() -> Any:
    """The yardstick's driver, if WSClean is installed."""
    from shutil import which

    if which("wsclean") is None:
        unavailable("This script needs WSClean: apt-get install wsclean casacore-data.")
    return yardstick("wsclean_peer")


def bare_import() -> float:
    return seconds(lambda: subprocess.check_call([sys.executable, "-c", "import jax"]), 3)


@cache
def peak_rate() -> float:
    """Floating-point operations a second, in a large float64 matrix product."""
    return 2 * 1500**3 / at_its_best(matrix_product, 1500)


def floor(observation: rj.Observation, grid: rj.Grid) -> float:
    """Seconds for one operator use at the peak rate: an FFT on a doubled grid and a 7 × 7 kernel
    for each baseline, both ways, and the two complex K × K products for each look."""
    looks, antennas = observation.instrument.looks, observation.instrument.antennas
    cells, baselines = 4 * np.prod(grid.shape), looks * antennas * (antennas - 1) / 2
    transforms = 2 * (2.5 * cells * np.log2(cells) + 4 * 49 * baselines)
    return float(transforms + 12 * looks * antennas**3) / peak_rate()


if __name__ == "__main__":
    yardstick("scenes")
    print(globals()[sys.argv[1]](*pickle.load(sys.stdin.buffer)))
