"""𝒜 on several devices or hosts. Each has some of the looks, and all have the whole image."""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Bool, PyTree

from radjax import checks
from radjax.errors import InputError
from radjax.hermitian import Packed
from radjax.operators.base import Image, Operator
from radjax.operators.dense import Dense
from radjax.operators.fourier import Fourier
from radjax.operators.separable import Separable

_AXIS = "looks"
_SPLIT, _WHOLE = PartitionSpec(_AXIS), PartitionSpec()


class Sharded(Operator):
    """`whole` has empty looks at its end, so that every device gets as many.

    JAX carries the split of `forward`'s result on through the data term, so the K × K algebra is
    shared out as well. One image is summed over the devices for each adjoint.
    """

    shape: tuple[int, int] = eqx.field(static=True)
    mask: Bool[Array, "ny nx"] | None
    whole: Operator
    looks: int = eqx.field(static=True)
    mesh: Mesh = eqx.field(static=True)

    def forward(self, sky: Image) -> Packed:
        matrices = self._on_each(lambda part, x: part.forward(x), sky, _WHOLE, _SPLIT)
        return self._split(matrices[: self.looks])

    def adjoint(self, matrices: Packed) -> Image:
        return self._summed(type(self.whole).adjoint, matrices)

    def sensitivity(self, weights: Packed) -> Image:
        return self._summed(type(self.whole).sensitivity, weights)

    def _summed(self, method: Callable[[Any, Packed], Image], matrices: Packed) -> Image:
        padded = jnp.pad(matrices, [(0, -self.looks % self.mesh.size), (0, 0), (0, 0)])
        return self._on_each(
            lambda part, x: jax.lax.psum(method(part, x), _AXIS), padded, _SPLIT, _WHOLE
        )

    def _split(self, matrices: Packed) -> Packed:
        return jax.lax.with_sharding_constraint(matrices, NamedSharding(self.mesh, _SPLIT))

    def _on_each(self, job: Callable, x: Array, given: Any, made: Any) -> Array:
        specs = _by_look(self.whole, lambda _, axis: _spec(axis), lambda _: _WHOLE)
        return jax.shard_map(
            job, mesh=self.mesh, in_specs=(specs, given), out_specs=made, check_vma=False
        )(self.whole, x)


def shard(operator: Operator, devices: Sequence[Any] | None = None) -> Operator:
    """The same operator with its looks split over `devices`: by default all, on every host."""
    chosen = jax.devices() if devices is None else devices
    if (
        not isinstance(chosen, Sequence)
        or not all(isinstance(device, jax.Device) for device in chosen)
        or not 0 < len(chosen) == len(set(chosen))
    ):
        raise InputError(f"devices must list different devices, as jax.devices() does: {devices!r}")
    if isinstance(operator, Fourier):
        looks = len(operator.flat.frequencies) // operator.pairs.shape[1]
    elif isinstance(operator, Dense):
        looks = len(operator.geometry)
    else:
        raise InputError(
            f"only an operator from make_operator can be sharded, not {operator!r:.40}"
        )
    mesh = Mesh(np.array(chosen), (_AXIS,))

    def place(array: Array, axis: int) -> Array:
        padding = [(0, 0)] * array.ndim
        padding[axis] = (0, array.shape[axis] // looks * (-looks % mesh.size))
        if not checks.is_concrete(array):
            return jnp.pad(array, padding)
        padded = np.pad(array, padding)
        with jax.ensure_compile_time_eval():
            sharding = NamedSharding(mesh, _spec(axis))
            return jax.make_array_from_callback(padded.shape, sharding, padded.__getitem__)

    whole = _by_look(operator, place, lambda leaf: leaf)
    return Sharded(operator.shape, operator.mask, whole, looks, mesh)


def agreed(value: int, like: Array) -> int:
    """The largest `value` among the hosts that `like` is on, which must all call this.

    Hosts wait for each other inside a step, so they must cut a run into the same chunks.
    """
    if like.is_fully_addressable:
        return value
    mesh = like.sharding.mesh  # type: ignore[attr-defined]
    each = jax.make_array_from_callback(
        (mesh.size,), NamedSharding(mesh, _SPLIT), lambda _: np.array([value], np.int32)
    )
    return int(np.max(gathered(each)))


def gathered(tree: PyTree) -> PyTree:
    """The tree with NumPy copies of any arrays that lie on several hosts. All must call this."""

    def gather(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array) or not checks.is_concrete(leaf):
            return leaf
        if leaf.is_fully_addressable:
            return leaf
        everywhere = NamedSharding(leaf.sharding.mesh, _WHOLE)  # type: ignore[attr-defined]
        return np.asarray(jax.jit(_same, out_shardings=everywhere)(leaf))

    return jax.tree.map(gather, tree)


def _same(array: Array) -> Array:
    return array


def _spec(axis: int) -> PartitionSpec:
    return PartitionSpec(*[None] * axis, _AXIS)


def _by_look(operator: Any, split: Callable[[Any, int], Any], shared: Callable[[Any], Any]) -> Any:
    """`split(array, axis)` for each array that runs over looks, and `shared(leaf)` for the rest."""
    if isinstance(operator, Dense):
        axes = {".geometry": 0, ".taper": 0}
    else:
        axes = {".flat.frequencies": 0, ".planes.w": 0, ".rough_planes.w": 0, ".taper": 0}
        if isinstance(operator.flat, Separable):
            axes |= {".flat.tables[0]": 2, ".flat.tables[1]": 2}

    def change(path: Any, leaf: Any) -> Any:
        axis = axes.get(jax.tree_util.keystr(path))
        return shared(leaf) if axis is None or not np.ndim(leaf) else split(leaf, axis)

    return jax.tree.map_with_path(change, operator)
