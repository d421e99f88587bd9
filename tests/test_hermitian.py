import jax
import numpy as np

from radjax import hermitian

rng = np.random.default_rng(0)
ROOT = rng.normal(size=(3, 7, 9, 2)) @ [1, 1j]
MATRICES = ROOT @ ROOT.conj().mT


def test_inverse_and_determinant():
    inverse, log_det = jax.jit(hermitian.invert)(hermitian.pack(MATRICES))
    np.testing.assert_allclose(hermitian.unpack(inverse), np.linalg.inv(MATRICES), atol=1e-12)
    np.testing.assert_allclose(log_det, np.linalg.slogdet(MATRICES)[1])


def test_indefinite_matrix_has_no_log_determinant():
    assert np.isnan(jax.jit(hermitian.invert)(hermitian.pack(-MATRICES))[1]).all()


def test_sandwich():
    w = ROOT[:, :, :7]
    found = hermitian.sandwich((w.real, w.imag), hermitian.pack(MATRICES))
    np.testing.assert_allclose(hermitian.unpack(found), w @ MATRICES @ w.conj().mT, atol=1e-10)


def test_cholesky_of_a_singular_matrix():
    singular = ROOT[..., :2] @ ROOT[..., :2].conj().mT
    factor = np.asarray(jax.jit(hermitian.cholesky)(singular))
    np.testing.assert_allclose(factor @ factor.conj().mT, singular, atol=1e-10)
