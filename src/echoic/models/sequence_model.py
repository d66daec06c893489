"""What PPM and PPM-Decay share: an alphabet of numbers or of text, sampling, and a file."""

import inspect
import json
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoic.checks import SavedArrays, check_integer
from echoic.compiled import Floats, Integers
from echoic.errors import InputError, SettingsError
from echoic.formats.archive import read_archive, write_archive

MAX_ALPHABET_SIZE = 1_000_000
FORMAT = 1

Symbol = int | str


class SequenceModel(ABC):
    """Symbols count from 0. With `alphabet_levels`, they may also be given as those labels."""

    def __init__(self, alphabet_size: int | None, alphabet_levels: Sequence[str]) -> None:
        self.alphabet_levels = tuple(map(str, alphabet_levels))
        self._places = {level: place for place, level in enumerate(self.alphabet_levels)}
        size = len(self._places) if alphabet_size is None else alphabet_size
        check_integer("alphabet_size", size, max(1, len(self._places)), MAX_ALPHABET_SIZE)
        if len(self._places) < len(self.alphabet_levels):
            raise SettingsError("alphabet_levels lists a label twice")
        self._alphabet_size = int(size)

    @property
    def alphabet_size(self) -> int:
        return self._alphabet_size

    def __repr__(self) -> str:
        """With the parameters that differ from their defaults."""
        defaults = inspect.signature(type(self)).parameters
        given = {
            "alphabet_size": self.alphabet_size,
            "alphabet_levels": self.alphabet_levels,
            **self._arguments(),
        }
        shown = (f"{key}={value!r}" for key, value in given.items() if value != defaults[key].default)
        return f"{type(self).__name__}({', '.join(shown)})"

    @abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """The keywords that would make this model again."""

    @abstractmethod
    def state(self) -> dict[str, NDArray[Any]]: ...

    @abstractmethod
    def restore(self, state: Mapping[str, Any]) -> None: ...

    @abstractmethod
    def new_sequence(self) -> None: ...

    @abstractmethod
    def predict(self, time: float) -> Floats: ...

    @abstractmethod
    def update(self, symbol: Symbol, time: float, learn: bool = True) -> Any: ...

    def save(self, path: str | Path) -> None:
        """Parameters and memory, as an `.npz` with no pickle."""
        arguments = {
            "alphabet_size": self.alphabet_size,
            "alphabet_levels": self.alphabet_levels,
            **self._arguments(),
        }
        own = {"format": FORMAT, "arguments": json.dumps(arguments, default=np.generic.item)}
        write_archive(Path(path), {type(self).__name__: own, "memory": self.state()})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        groups = read_archive(Path(path), cls.__name__)
        try:
            model = cls(
                **json.loads(
                    SavedArrays(groups[cls.__name__], cls.__name__, FORMAT).texts("arguments", ())[0]
                )
            )
        except (TypeError, json.JSONDecodeError):
            raise InputError(f"{path} is damaged: its parameters cannot be read") from None
        model.restore(groups["memory"])
        return model

    def _sample(self, times: Iterable[float], seed: int, train: bool) -> list[Symbol]:
        rng, symbols = np.random.default_rng(seed), list[Symbol]()
        self.new_sequence()
        for time in times:
            symbol = int(rng.choice(self._alphabet_size, p=self.predict(time)))
            self.update(symbol, time, train)
            symbols.append(self.alphabet_levels[symbol] if symbol < len(self.alphabet_levels) else symbol)
        return symbols

    def _checked_symbol(self, symbol: Any) -> int:
        try:
            if 0 <= (index := operator.index(symbol)) < self._alphabet_size:
                return index
        except TypeError:
            if isinstance(symbol, str) and symbol in self._places:
                return self._places[symbol]
        levels = " or one of alphabet_levels" if self._places else ""
        raise InputError(
            f"a symbol must be an integer from 0 to {self._alphabet_size - 1}{levels}, not {symbol}"
        )

    def _checked_symbols(self, symbols: ArrayLike) -> Integers:
        """A copy of one type and layout whatever was passed, so that nothing new is compiled."""
        try:
            given = np.asarray(list(symbols) if isinstance(symbols, str) else symbols)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"symbols must be a sequence of numbers or labels: {error}") from None
        if given.ndim != 1:
            raise InputError(f"symbols must be a flat sequence, not of shape {given.shape}")
        if given.dtype.kind in "UO" and self._places:
            return np.array([self._checked_symbol(symbol) for symbol in given.tolist()], np.int64)
        if len(given):
            if given.dtype.kind not in "iu":
                raise InputError(
                    f"symbols must be integers, not {given.dtype}; for labels, give alphabet_levels"
                )
            self._checked_symbol(given[given.argmin()])
            self._checked_symbol(given[given.argmax()])
        return given.astype(np.int64)
