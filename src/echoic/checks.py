"""Checks on parameters and saved arrays. Kernels check no bounds, so nothing may reach them unchecked."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echoic.compiled import Floats, Integers
from echoic.errors import InputError, SettingsError

Shape = tuple[int | None, ...]


def check_integer(name: str, value: int, least: int, most: int) -> None:
    try:
        if least <= operator.index(value) <= most:
            return
    except TypeError:
        pass
    raise SettingsError(f"{name} must be an integer from {least:,} to {most:,}, not {value!r}")


def check_number(name: str, value: float, least: float, most: float) -> None:
    try:
        if least <= float(value + 0) <= most:
            return
    except (TypeError, OverflowError):
        pass
    raise SettingsError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")


class SavedArrays:
    """In a shape, None stands for any length. Every array that is returned is a copy."""

    def __init__(self, arrays: Mapping[str, Any], owner: str, known_format: int) -> None:
        self._arrays, self._owner = arrays, owner
        found = int(self.integers("format", (), 0, 2**31))
        self.require(found == known_format, f"it has format {found}, and this release reads {known_format}")

    def require(self, condition: bool | np.bool_, problem: str) -> None:
        if not condition:
            raise InputError(f"the {self._owner} state cannot be restored: {problem}")

    def integers(self, name: str, shape: Shape, least: int, most: int) -> Integers:
        return self._read(name, "iu", shape, least, most).astype(np.int64)

    def floats(self, name: str, shape: Shape, least: float, most: float) -> Floats:
        return self._read(name, "iuf", shape, np.float64(least), np.float64(most)).astype(np.float64)

    def texts(self, name: str, shape: Shape) -> list[str]:
        return [str(text) for text in self._shaped(name, "U", shape).ravel()]

    def _read(self, name: str, kinds: str, shape: Shape, least: float, most: float) -> NDArray[Any]:
        array = self._shaped(name, kinds, shape)
        self.require(np.all((array >= least) & (array <= most)), f"{name} is out of range")
        return array

    def _shaped(self, name: str, kinds: str, shape: Shape) -> NDArray[Any]:
        self.require(name in self._arrays, f"{name} is missing")
        array = np.asarray(self._arrays[name])
        self.require(array.dtype.kind in kinds, f"{name} has the wrong type")
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        self.require(fits, f"{name} has the wrong shape")
        return array
