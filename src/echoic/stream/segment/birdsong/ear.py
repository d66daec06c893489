"""What `fit` has learned of where one singer's syllables are, and which they are."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from echoic.checks import SavedArrays
from echoic.events import NOISE
from echoic.models.ear.network import Network

FORMAT = 1


class Ear(NamedTuple):
    network: Network
    names: list[str]
    """The label of each of the network's types. Several may share one, and `-` is noise."""
    power: float
    """The mean power of a band in the singer's syllables, as they were recorded."""
    shortest_s: float
    """A shorter sound is no syllable."""
    sure: float
    """A sound earns trust if its log odds of being the singer's are higher, and otherwise costs it."""

    @property
    def labels(self) -> list[str]:
        return sorted(set(self.names) - {NOISE})

    def arrays(self) -> dict[str, Any]:
        own = {
            "names": np.array(self.names, np.str_),
            "power": self.power,
            "shortest_s": self.shortest_s,
            "sure": self.sure,
        }
        return {"format": FORMAT, **own, **self.network._asdict()}

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> "Ear":
        saved = SavedArrays(arrays, "ear's", FORMAT)
        names = saved.texts("names", (None,))
        power, shortest_s = saved.floats("power", (), 1e-30, 1e30), saved.floats("shortest_s", (), 0, 10)
        return cls(
            Network.of(saved, len(names)),
            names,
            float(power),
            float(shortest_s),
            float(saved.floats("sure", (), -100, 100)),
        )
