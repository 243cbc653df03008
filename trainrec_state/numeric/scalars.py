"""Numba's arithmetic on Python's numbers, which differs from that of NumPy's scalars.

Numba widens every integer to 64 bits, and a float32 stays one only beside another or a flag.
"""

import operator
from array import array
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

_ROUNDING = array("f", [0.0])


def _rounded(operation: Callable[[float, float], float]) -> Callable[[float, Any], Any]:
    def method(own: float, other: Any) -> float:
        if type(other) is not Single and type(other) is not bool:
            return operation(own, other)
        _ROUNDING[0] = operation(own, other)
        return Single(_ROUNDING[0])

    return method


class Single(float):
    """A float32. Its sum or product in 64 bits, rounded, is exactly the one in 32."""

    __slots__ = ()
    __add__ = __radd__ = _rounded(float.__add__)
    __mul__ = __rmul__ = _rounded(float.__mul__)
    __sub__, __rsub__ = _rounded(float.__sub__), _rounded(float.__rsub__)
    __truediv__, __rtruediv__ = _rounded(float.__truediv__), _rounded(float.__rtruediv__)

    def __neg__(self) -> float:
        return Single(float.__neg__(self))

    def __abs__(self) -> float:
        return Single(float.__abs__(self))


def _same(value: Any) -> Any:
    return value


# By a value's type, what makes it one that computes as in Numba. A uint64 must wrap, so it stays.
WIDEN: dict[type, Callable[[Any], Any]] = defaultdict(
    lambda: _same,
    {np.dtype(code).type: operator.index for code in "bhilqBHI"}
    | {np.bool_: bool, np.float32: Single, np.float64: float},
)


def widen(value: Any) -> Any:
    return WIDEN[type(value)](value)


def cast(kind: Callable[[Any], Any], value: Any) -> Any:
    try:
        return widen(kind(value))
    except OverflowError:  # NumPy wraps only its own integers.
        return widen(kind(np.uint64(value % 2**64)))


def power(base: Any, exponent: Any) -> Any:
    """Numba raises a float to a whole power by squaring, which rounds otherwise than `pow`."""
    if not isinstance(base, float) or not isinstance(exponent, int) or exponent < 0:
        return base**exponent
    result: float = True
    while exponent:
        result = result * base if exponent & 1 else result
        base, exponent = base * base, exponent >> 1
    return type(base)(result)


def _of_one_type(choose: Callable[..., Any]) -> Callable[..., Any]:
    def chosen(*values: Any) -> Any:
        value = choose(*values)
        is_mixed = type(value) is Single and any(type(one) is not Single for one in values)
        return float(value) if is_mixed else value

    return chosen


BUILTINS = {
    "float": lambda value: value if type(value) is Single else float(value),
    "max": _of_one_type(max),
    "min": _of_one_type(min),
}
