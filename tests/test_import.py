import os
import subprocess
import sys

import pytest

import radjax as rj


@pytest.mark.parametrize(
    ("imports", "setting", "dtype"),
    [
        ("import radjax, jax", {}, "float64"),
        ("import jax, radjax", {}, "float64"),
        ("import radjax, jax", {"JAX_ENABLE_X64": "0"}, "float32"),
    ],
)
def test_float64_is_on_unless_the_user_says_otherwise(imports, setting, dtype):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_ENABLE_X64"} | setting
    code = (
        f"import os; {imports}; print(jax.numpy.result_type(float), 'JAX_ENABLE_X64' in os.environ)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == [dtype, str(bool(setting))]


def test_every_public_name_resolves_and_none_is_exported_twice():
    assert len(set(dir(rj))) == len(dir(rj))
    assert all(getattr(rj, name) is not None for name in dir(rj))
    assert not hasattr(rj, "no_such_name")
