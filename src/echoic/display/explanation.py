"""Changes in words."""

from echoic.detectors.regime.observations import INFORMATION, OF_ORDER
from echoic.events import Change, Moved

MOST_MOVED = 3


def explanation(change: Change) -> str:
    signal = "surprise" if change.signal == INFORMATION else change.signal.replace("_", " ")
    moved = "; ".join(_movement(move, change.signal in OF_ORDER) for move in change.moved[:MOST_MOVED])
    return (
        f"{signal.capitalize()} went {change.direction} from {change.before:.3g} to {change.after:.3g}, "
        f"beginning {change.index - change.change_index} sounds earlier."
        + (f" Moved most: {moved}." if moved else "")
    )


def _movement(move: Moved, of_order: bool) -> str:
    if of_order:
        return f"{move.previous or 'start'} → {move.label} from {move.before:.0%} to {move.after:.0%}"
    return f"{move.label} from {move.before:.3g} to {move.after:.3g}"
