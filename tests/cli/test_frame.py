import math
import os
import subprocess
import sys
from argparse import ArgumentTypeError

import numpy as np
import pytest

import radjax as rj
from radjax.cli import arrays, quantities, skies
from radjax.model.phantoms import PHANTOMS


def test_no_help_imports_jax_or_numpy():
    script = """
import contextlib, sys
from radjax.cli import COMMANDS, main
for words in [[], *([name] for name in COMMANDS)]:
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
assert not {"jax", "numpy"} & set(sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("usage: radjax") == 8


def test_the_program_keeps_its_compilations(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    command = [sys.executable, "-m", "radjax", "simulate", "--size", "4", "--antennas", "3"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert list(tmp_path.glob("radjax/compiled/*"))


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_the_program_quietly(tmp_path, monkeypatch, unbuffered):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    positions = [[[0, 0], [30, 0], [10, 45]]]
    np.savez(tmp_path / "a.npz", covariance=[np.eye(3) + 0.2], positions=positions, snapshots=100)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "radjax", "inspect", "a.npz"]
    run = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, "")


@pytest.mark.parametrize("text", ["0.5deg", " 30 ArcMin", "1800asec", "1.8e6mas", ".5°", '1800"'])
def test_angles_as_people_type_them(text):
    assert quantities.angle(text) == pytest.approx(math.radians(0.5))


@pytest.mark.parametrize("text", ["", "mas", "-1deg", "0", "1,5deg", "2 parsec", "nan", "1e999"])
def test_what_is_not_an_angle(text):
    with pytest.raises(ArgumentTypeError, match=r"such as 0\.2mas"):
        quantities.angle(text)


def test_other_quantities():
    assert quantities.frequency("1.4 GHz") == quantities.frequency("1400mhz") == 1.4e9
    assert quantities.count("1e3") == 1000
    assert [quantities.indices(text) for text in ("3", ":8:2")] == [slice(3, 4), slice(None, 8, 2)]


def test_the_names_in_the_help_are_the_library_s():
    assert (set(skies.PHANTOMS), set(arrays.LAYOUTS)) == (set(PHANTOMS), set(rj.LAYOUTS))
