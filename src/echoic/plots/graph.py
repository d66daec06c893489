"""Which sound follows which."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch

from echoic.events import Bout, Event, Surprise
from echoic.plots.colours import BLUE, GREY, PALE_BLUE

Node = tuple[str, int]
"""A label, and the hidden state that had it."""
MOST_NODES, RAREST_NODE, RAREST_TRANSITION = 24, 0.01, 0.08
RADIUS = 0.095


class Transitions:
    """Counts them, one event at a time."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[Node, Node]] = Counter()
        self._previous: Node | None = None

    def add(self, event: Event) -> None:
        if isinstance(event, Surprise) and event.ppm:
            node = event.label, event.hmm.state if event.hmm else 0
            if self._previous:
                self.counts[self._previous, node] += 1
            self._previous = node
        elif isinstance(event, Bout):
            self._previous = None


def transitions(axes: Axes, events: Iterable[Event] | Transitions) -> None:
    """The commonest states on a circle. Those that share a label are numbered, as in `a·1` and `a·2`."""
    counter = events if isinstance(events, Transitions) else Transitions()
    for event in () if isinstance(events, Transitions) else events:
        counter.add(event)
    counts, leaving, visits = counter.counts, Counter[Node](), Counter[Node]()
    for pair, count in counts.items():
        leaving[pair[0]] += count
        visits.update({pair[0]: count})
        visits.update({pair[1]: count})
    common = [node for node, count in visits.most_common(MOST_NODES) if count >= RAREST_NODE * visits.total()]
    nodes = _along_the_song(common or [node for node, _ in visits.most_common(MOST_NODES)], counts)
    angles = np.linspace(0, 2 * np.pi, len(nodes), endpoint=False)
    places = dict(zip(nodes, np.c_[np.sin(angles), np.cos(angles)], strict=True))
    circles = {node: Circle(tuple(places[node]), RADIUS, fc=PALE_BLUE, ec=BLUE, zorder=2) for node in nodes}
    for node in nodes:
        kin = [other for other in nodes if other[0] == node[0]]
        name = node[0][:8] + (f"·{kin.index(node) + 1}" if len(kin) > 1 else "")
        axes.add_patch(circles[node])
        axes.annotate(name, tuple(places[node]), ha="center", va="center", fontsize=9, parse_math=False)
    for (first, second), count in counts.items():
        if first in places and second in places and (share := count / leaving[first]) >= RAREST_TRANSITION:
            start, end, width = places[first], places[second], 0.4 + 2.2 * share
            if first == second:
                axes.add_patch(Circle(tuple(start * 1.12), 0.06, fill=False, ec=GREY, lw=width))
                middle = start * 1.27
            else:
                arrow = FancyArrowPatch(tuple(start), tuple(end), connectionstyle="arc3,rad=0.15", color=GREY)
                arrow.set(arrowstyle="-|>", mutation_scale=10, linewidth=width)
                arrow.set(patchA=circles[first], patchB=circles[second])
                axes.add_patch(arrow)
                middle = (start + end) / 2 + 0.075 * (end - start)[::-1] * (1, -1)
            if share < 0.9 and not 0 < np.hypot(*(start - end)) < 0.45:  # Short arrows have no room.
                box = {"fc": "white", "ec": "none", "pad": 0.5}
                axes.annotate(f"{share:.0%}", tuple(middle), ha="center", va="center", fontsize=7, bbox=box)
    axes.set(xlim=(-1.35, 1.35), ylim=(-1.35, 1.35), aspect="equal")
    axes.set_axis_off()


def _along_the_song(nodes: list[Node], counts: Counter[tuple[Node, Node]]) -> list[Node]:
    """Each node is followed by its likeliest successor, and a label's states stay together."""
    ordered, left = nodes[:1], nodes[1:]
    while left:
        ordered.append(max(left, key=lambda node: counts[ordered[-1], node]))
        left.remove(ordered[-1])
    labels = [label for label, _ in ordered]
    return sorted(ordered, key=lambda node: labels.index(node[0]))
