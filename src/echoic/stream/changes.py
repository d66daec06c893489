"""Watches the stream of surprises for regime changes."""

from collections import deque
from typing import Any

from echoic.config.settings import ChangeSettings
from echoic.detectors.mann_whitney import MannWhitney
from echoic.events import Surprise


class ChangeWatch:
    def __init__(self, settings: ChangeSettings) -> None:
        self._detector = MannWhitney(settings.arl0, settings.startup, settings.window)
        self._recent: deque[Surprise] = deque(maxlen=settings.window)

    def update(self, event: Surprise) -> dict[str, Any] | None:
        """The fields of a `change` event, if this sound reveals one."""
        if event.ppm is None:
            return None
        self._recent.append(event)
        change = self._detector.update(event.ppm.information_content)
        if change is None:
            return None
        first = self._recent[change.change_point - change.detection_time]
        return {
            "change_index": first.index,
            "change_onset": first.onset,
            "change_source": first.source if first.source != event.source else None,
            "signal": "information_content",
            "direction": change.direction,
            "statistic": change.statistic,
            "threshold": change.threshold,
            "before": change.before,
            "after": change.after,
        }

    def reset(self) -> None:
        self._detector.reset()
        self._recent.clear()
