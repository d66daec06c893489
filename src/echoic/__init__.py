"""A real-time listener: surprise and regime changes in sound and MIDI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from echoic import commands as commands
    from echoic.blocks import Lost as Lost
    from echoic.blocks import Midi as Midi
    from echoic.blocks import Origin as Origin
    from echoic.blocks import Row as Row
    from echoic.blocks import Tick as Tick
    from echoic.cli import main as main
    from echoic.config.hmm import HMMSettings as HMMSettings
    from echoic.config.load import load_settings as load_settings
    from echoic.config.load import load_streams as load_streams
    from echoic.config.section import Section as Section
    from echoic.config.settings import Settings as Settings
    from echoic.detectors.mann_whitney import MannWhitney as MannWhitney
    from echoic.errors import EchoicError as EchoicError
    from echoic.events import Bout as Bout
    from echoic.events import Change as Change
    from echoic.events import Decision as Decision
    from echoic.events import Early as Early
    from echoic.events import Event as Event
    from echoic.events import Gap as Gap
    from echoic.events import Offset as Offset
    from echoic.events import Omission as Omission
    from echoic.events import Onset as Onset
    from echoic.events import Prediction as Prediction
    from echoic.events import Surprise as Surprise
    from echoic.events import Trigger as Trigger
    from echoic.events import from_json as from_json
    from echoic.events import to_json as to_json
    from echoic.models.hmm.online import OnlineHMM as OnlineHMM
    from echoic.models.hmm.variational import VariationalHMM as VariationalHMM
    from echoic.models.hmm.variational import select_hmm as select_hmm
    from echoic.models.ppm import PPM as PPM
    from echoic.models.ppm_decay import PPMDecay as PPMDecay
    from echoic.offline.analyse import analyse as analyse
    from echoic.offline.experiments.trials import model_trials as model_trials
    from echoic.offline.fit import fit as fit
    from echoic.offline.scoring.evaluate import evaluate as evaluate
    from echoic.stream.clock import StreamClock as StreamClock
    from echoic.stream.live.listener import Listener as Listener
    from echoic.stream.live.status import Status as Status
    from echoic.stream.pipeline.core import Pipeline as Pipeline
    from echoic.stream.pipeline.core import PipelineStatus as PipelineStatus
    from echoic.stream.pipeline.fitted import CorpusModel as CorpusModel
    from echoic.stream.pipeline.fitted import FittedModel as FittedModel
    from echoic.stream.pipeline.fitted import load_model as load_model
    from echoic.stream.segment.kind import SoundKind as SoundKind
    from echoic.stream.segment.registry import register as register
    from echoic.stream.segment.sounds import Segmenter as Segmenter
    from echoic.stream.segment.sounds import Sound as Sound
    from echoic.stream.segment.sounds import Start as Start
    from echoic.stream.segment.sounds import Stop as Stop

# Imported on first use, so that `echoic --help` and the capture process never load Numba.
_MODULES = {
    "blocks": ("Lost", "Midi", "Origin", "Row", "Tick"),
    "cli": ("main",),
    "config.hmm": ("HMMSettings",),
    "config.load": ("load_settings", "load_streams"),
    "config.section": ("Section",),
    "config.settings": ("Settings",),
    "detectors.mann_whitney": ("MannWhitney",),
    "errors": ("EchoicError",),
    "events": (
        "Bout",
        "Change",
        "Decision",
        "Early",
        "Event",
        "Gap",
        "Offset",
        "Omission",
        "Onset",
        "Prediction",
        "Surprise",
        "Trigger",
        "from_json",
        "to_json",
    ),
    "models.hmm.online": ("OnlineHMM",),
    "models.hmm.variational": ("VariationalHMM", "select_hmm"),
    "models.ppm": ("PPM",),
    "models.ppm_decay": ("PPMDecay",),
    "offline.analyse": ("analyse",),
    "offline.experiments.trials": ("model_trials",),
    "offline.fit": ("fit",),
    "offline.scoring.evaluate": ("evaluate",),
    "stream.clock": ("StreamClock",),
    "stream.live.listener": ("Listener",),
    "stream.live.status": ("Status",),
    "stream.pipeline.core": ("Pipeline", "PipelineStatus"),
    "stream.pipeline.fitted": ("CorpusModel", "FittedModel", "load_model"),
    "stream.segment.kind": ("SoundKind",),
    "stream.segment.registry": ("register",),
    "stream.segment.sounds": ("Segmenter", "Sound", "Start", "Stop"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "commands":
        return import_module("echoic.commands")
    if name not in _HOMES:
        raise AttributeError(f"module 'echoic' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"echoic.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "commands"]
