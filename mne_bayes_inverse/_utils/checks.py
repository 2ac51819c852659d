"""Checks of the objects, arrays and numbers that users hand us."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from .types import Array

MAX_SENSORS = 5_000


def check_type(name: str, value: object, kind: type | tuple[type, ...], expected: str) -> None:
    """Require an instance of `kind`, which the message calls `expected`."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {expected}, got {type(value).__name__}.")


def check_matrix(name: str, value: ArrayLike, *, rows: int | None = None) -> Array:
    """Return `value` as a real, finite matrix with one row per sensor."""
    matrix = np.asarray(value)
    if matrix.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, got {matrix.dtype}.")
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have two dimensions, got shape {matrix.shape}.")
    if rows not in (None, len(matrix)):
        raise ValueError(f"{name} must have one row per sensor ({rows}), got {len(matrix)}.")
    if len(matrix) > MAX_SENSORS:
        raise ValueError(
            f"{name} has {len(matrix)} rows, but the limit is {MAX_SENSORS} sensors. "
            "Is it transposed?"
        )
    if not np.isfinite(matrix).all():
        raise ValueError(f"{name} holds NaN or infinite values.")
    return matrix


def check_values(
    name: str, value: ArrayLike, size: int, low: float = -np.inf, high: float = np.inf
) -> Array:
    """Return `value` as a finite number from `low` to `high` for each of `size` locations."""
    values = np.asarray(value)
    if values.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, got {type(value).__name__}.")
    if values.shape != (size,):
        raise ValueError(f"{name} must have one value per location ({size}), got {values.shape}.")
    if not np.isfinite(values).all():
        raise ValueError(f"{name} holds NaN or infinite values.")
    if values.min() < low or values.max() > high:
        raise ValueError(
            f"{name} must lie in [{low}, {high}], "
            f"but runs from {values.min():g} to {values.max():g}."
        )
    return values.astype(float)


def check_covariance(name: str, value: ArrayLike, size: int) -> Array:
    """Return `value` as a symmetric, positive semi-definite matrix that is not zero."""
    cov = check_matrix(name, value, rows=size).astype(float)
    if cov.shape[1] != size or not np.allclose(cov, cov.T, atol=1e-5 * np.abs(cov).max()):
        raise ValueError(f"{name} must be a symmetric {size} x {size} matrix.")
    if not cov.any():
        raise ValueError(f"{name} is all zeros.")
    try:
        np.linalg.cholesky(cov + 1e-6 * np.trace(cov) * np.eye(size))
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} is not a covariance: it has negative variances.") from None
    return cov


def check_count(name: str, value: object, least: int = 1) -> None:
    """Require a whole number of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, got {value}.")


def check_number(name: str, value: object, low: float = 0, high: float = np.inf) -> None:
    """Require a finite number from `low` to `high`."""
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    if not (low <= float(value) <= high and np.isfinite(float(value))):
        raise ValueError(f"{name} must be a finite number in [{low}, {high}], got {value}.")


def check_option(name: str, value: object, options: tuple[object, ...]) -> None:
    """Require one of the options."""
    if not isinstance(value, str | None) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
