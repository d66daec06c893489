"""A real-time listener: surprise and regime changes in sound and MIDI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from echoic.blocks import Origin as Origin
    from echoic.blocks import Row as Row
    from echoic.config.load import load_settings as load_settings
    from echoic.config.load import load_streams as load_streams
    from echoic.detectors.mann_whitney import MannWhitney as MannWhitney
    from echoic.errors import EchoicError as EchoicError
    from echoic.models.hmm.online import OnlineHMM as OnlineHMM
    from echoic.models.hmm.variational import VariationalHMM as VariationalHMM
    from echoic.models.hmm.variational import select_hmm as select_hmm
    from echoic.models.ppm import PPM as PPM
    from echoic.models.ppm_decay import PPMDecay as PPMDecay
    from echoic.offline.analyse import analyse as analyse
    from echoic.offline.experiments.trials import model_trials as model_trials
    from echoic.offline.fit import fit as fit
    from echoic.offline.scoring.evaluate import evaluate as evaluate
    from echoic.stream.live.listener import Listener as Listener
    from echoic.stream.pipeline.core import Pipeline as Pipeline
    from echoic.stream.pipeline.fitted import FittedModel as FittedModel

# Imported on first use, so that `echoic --help` and the capture process never load Numba.
_HOMES = {
    "EchoicError": "errors",
    "FittedModel": "stream.pipeline.fitted",
    "VariationalHMM": "models.hmm.variational",
    "select_hmm": "models.hmm.variational",
    "fit": "offline.fit",
    "evaluate": "offline.scoring.evaluate",
    "Listener": "stream.live.listener",
    "MannWhitney": "detectors.mann_whitney",
    "OnlineHMM": "models.hmm.online",
    "Origin": "blocks",
    "PPM": "models.ppm",
    "model_trials": "offline.experiments.trials",
    "PPMDecay": "models.ppm_decay",
    "Pipeline": "stream.pipeline.core",
    "analyse": "offline.analyse",
    "load_settings": "config.load",
    "load_streams": "config.load",
    "Row": "blocks",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'echoic' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"echoic.{_HOMES[name]}"), name)
    return value
