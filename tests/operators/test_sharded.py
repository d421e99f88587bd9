"""Run as a script, this file is one of the two hosts."""

import os
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

import radjax as rj


def host(rank, port):
    address = f"127.0.0.1:{port}"
    jax.config.update("jax_num_cpu_devices", 2)
    jax.distributed.initialize(
        address, 2, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
    )
    sky, grid = 0.5 + rj.phantom("spiral", 6), rj.Grid(6, 0.02, "square")
    positions = np.random.default_rng(0).uniform(-15, 15, (8, 6, 3)) * [1, 1, 0.05]

    def observe(looks):
        instrument = rj.Instrument(positions[:looks, :, :2], 2000, 20.0)
        return rj.simulate(sky, instrument, grid, key=jax.random.key(0), operator="dense")

    @jax.jit
    def products(operator):
        matrices = operator.forward(sky)
        return matrices, operator.adjoint(matrices), operator.sensitivity(matrices**2)

    def close(ours, expected, slack):
        ours = rj.operators.sharded.gathered(ours)
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, slack), ours, expected)

    for kind, looks in (("dense", 3), ("separable", 8)):
        whole = rj.make_operator(rj.Instrument(positions[:looks], 1), grid, kind)
        split = products(rj.shard(whole))
        close(split, products(whole), 1e-8)
    assert [len(piece.data) for piece in split[0].addressable_shards] == [2, 2]

    # One host is slower, and asks to stop. Both fits run on until rounding ends their progress.
    observation, steps = observe(5), []
    options = {"penalty": rj.Good(), "weight": 1.0, "max_steps": 400, "tolerance": 0}
    single = rj.solve(observation, grid, operator="dense", **options).image
    options["devices"] = jax.devices()
    close(rj.solve(observation, grid, operator="nufft", **options).image, single, 1e-4)

    def watch(progress):
        time.sleep(0.3 * rank)
        steps.append(progress.steps)
        return rank == 1 and progress.steps > 20

    fit = rj.reconstruct(observation, grid, operator="separable", callback=watch, **options)
    assert fit.interrupted
    assert 20 < fit.steps < 400
    close(fit.image, single, 1e-4)
    print("steps", steps)


def test_two_hosts_get_the_result_of_one_device(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    logs = [tmp_path / f"{rank}.log" for rank in range(2)]
    hosts, quick = [], os.environ | {"XLA_FLAGS": "--xla_backend_optimization_level=0"}
    try:
        for rank, log in enumerate(logs):
            with log.open("w") as output:
                command = [sys.executable, "-P", __file__, str(rank), str(port)]
                hosts.append(subprocess.Popen(command, stdout=output, stderr=output, env=quick))
        deadline = time.monotonic() + 280
        codes = [each.wait(deadline - time.monotonic()) for each in hosts]
    finally:
        for each in hosts:
            each.kill()
            each.wait()
    texts = [log.read_text() for log in logs]
    assert codes == [0, 0], "\n".join(texts)
    chunks = [[line for line in text.splitlines() if line.startswith("steps")] for text in texts]
    assert chunks[0] == chunks[1] != []


def test_bad_devices_are_named(small):
    operator = rj.make_operator(small[1].instrument, small[2])
    for devices in ([], 2, ["cpu"], jax.devices() * 2):
        with pytest.raises(rj.InputError, match="must list different devices"):
            rj.shard(operator, devices)
    with pytest.raises(rj.InputError, match="only an operator from make_operator"):
        rj.shard(rj.shard(operator))


if __name__ == "__main__":
    host(*map(int, sys.argv[1:]))
