"""The test for second-order context of Katahira, Suzuki, Okanoya and Okada (2011)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from scipy.special import chdtrc

from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.events import NOISE, Bout, Surprise
from echoic.formats.annotation_files import annotation_path
from echoic.formats.files import Paths, recordings
from echoic.offline.analyse import OnError, analyse


class ContextTest(NamedTuple):
    label: str
    preceded_by: str
    """The label's most frequent predecessor."""
    occurrences: int
    """How often it followed that predecessor and was itself followed."""
    chi_squared: float
    degrees_of_freedom: int
    p: float
    significant: bool
    """After the Bonferroni correction for the number of labels tested."""
    repeats: bool
    """Whether the predecessor is the label itself, a case that the paper also reports apart."""


def labelled_bouts(
    paths: Paths, settings: Settings, annotated: bool, on_error: OnError | None = None
) -> Iterator[list[str]]:
    """Each bout's labels: the model's, or those of the annotations beside the recordings."""
    files = recordings(paths, settings.input)
    if annotated:
        files = [found for path in files if (found := annotation_path(path, settings.input))]
        if not files:
            raise InputError("--labels found no annotations: put NAME.csv or the like beside each NAME.wav")
    bout: list[str] = []
    for event in analyse(files, settings, continuous=True, on_error=on_error):
        if isinstance(event, Surprise) and event.label != NOISE:
            bout.append(event.label)
        elif isinstance(event, Bout):
            yield bout
            bout = []


def context_tests(bouts: Iterable[Sequence[str]], alpha: float = 0.05) -> list[ContextTest]:
    """Tests each label that has more than one predecessor and more than one successor.

    What follows it after its commonest predecessor is tested for its fit to what follows it overall.
    """
    following: defaultdict[str, defaultdict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for bout in bouts:
        for before, label, after in zip(bout, bout[1:], bout[2:], strict=False):
            following[label][before][after] += 1
    tests = []
    for label, by_predecessor in sorted(following.items()):
        overall = sum(by_predecessor.values(), Counter[str]())
        if len(by_predecessor) < 2 or len(overall) < 2:
            continue
        before, observed = max(sorted(by_predecessor.items()), key=lambda item: item[1].total())
        expected = {after: observed.total() * count / overall.total() for after, count in overall.items()}
        statistic = sum((observed[after] - count) ** 2 / count for after, count in expected.items())
        freedom = len(overall) - 1
        p = float(chdtrc(freedom, statistic))
        tests.append(
            ContextTest(label, before, observed.total(), statistic, freedom, p, False, before == label)
        )
    return [test._replace(significant=test.p <= alpha / len(tests)) for test in tests]
