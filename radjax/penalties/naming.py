"""Penalties as plain data, for headers and saved fits."""

from typing import Any

from radjax.penalties.adaptive import Adaptive
from radjax.penalties.base import Custom, Penalty, Sum
from radjax.penalties.pixelwise import L1, Entropy
from radjax.penalties.roughness import GeneralizedGaussian, Good, Roughness, Silverman

_KINDS: dict[str, Any] = {
    "entropy": Entropy,
    "l1": L1,
    "good": Good,
    "silverman": Silverman,
    "generalized-gaussian": GeneralizedGaussian,
}


def to_record(penalty: Penalty) -> dict[str, Any]:
    """What JSON can hold. The adaptive prior's arrays and users' code are left out."""
    if isinstance(penalty, Sum):
        terms = [to_record(term) for term in penalty.terms]
        return {"kind": "sum", "terms": terms, "factors": [float(x) for x in penalty.factors]}
    for name, kind in _KINDS.items():
        if type(penalty) is kind:
            return {"kind": name, **(vars(penalty) if isinstance(penalty, Roughness) else {})}
    if isinstance(penalty, Adaptive):
        return {"kind": "adaptive"}
    code = penalty.function if isinstance(penalty, Custom) else penalty
    return {"kind": "custom", "name": getattr(code, "__name__", type(code).__name__)}


def from_record(record: dict[str, Any]) -> Penalty | None:
    """None if the record does not hold the whole penalty."""
    kind, options = record["kind"], {key: x for key, x in record.items() if key != "kind"}
    if kind == "sum":
        terms: Any = tuple(map(from_record, record["terms"]))
        return None if any(x is None for x in terms) else Sum(terms, tuple(record["factors"]))
    return _KINDS[kind](**options) if kind in _KINDS else None


def describe(penalty: Penalty) -> str:
    if isinstance(penalty, Sum):
        factors = ("" if x == 1 else f"{float(x):g} " for x in penalty.factors)
        terms = (
            f"{x}({describe(t)})" if x else describe(t)
            for x, t in zip(factors, penalty.terms, strict=True)
        )
        return " + ".join(terms) or "none"
    record = to_record(penalty)
    power = record.get("power", 2)
    return record.get("name", record["kind"]) + ("" if power == 2 else f", power {power:g}")
