"""Changes in words."""

from echoic.detectors.regime.signals import SEQUENCE
from echoic.events import Change, Moved

MOST_MOVED = 3


def explanation(change: Change) -> str:
    signal = "surprise" if change.signal == "information_content" else change.signal.replace("_", " ")
    of_order = change.signal in ("transitions", "information_content", SEQUENCE)
    moved = "; ".join(_movement(move, of_order) for move in change.moved[:MOST_MOVED])
    return (
        f"{signal.capitalize()} went {change.direction} from {change.before:.3g} to {change.after:.3g}, "
        f"beginning {change.index - change.change_index} sounds earlier."
        + (f" Moved most: {moved}." if moved else "")
    )


def _movement(move: Moved, of_order: bool) -> str:
    if of_order:
        return f"{move.previous or 'start'} → {move.label} from {move.before:.0%} to {move.after:.0%}"
    return f"{move.label} from {move.before:.3g} to {move.after:.3g}"
