"""A change in one sentence, for whoever keeps the bird or runs the experiment. The figures come last."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import PurePath

from echoic.detectors.regime import observations as signals
from echoic.events import NOISE, Change, Moved

MOST_LABELS = 6
MUCH_BITS, SOME_BITS = 1.0, 0.1
REFERENCES = {"model": "the model's song", "start": "the first song heard", "marked": "the marked song"}
OF_NOVELTY = (signals.REJECTIONS, signals.ACOUSTIC)
VARIABILITIES = {
    signals.PITCH_VARIABILITY: "pitch",
    signals.TIMING_VARIABILITY: "timing",
    signals.SOUND_VARIABILITY: "sound",
}
FEATURES = {
    "duration": ("duration", " s"),
    "frequency_hz": ("frequency", " Hz"),
    "level_db": ("level", " dB"),
    "pitch": ("pitch", " semitones"),
    "wiener_entropy": ("Wiener entropy", ""),
}


def summary_of(change: Change) -> str:
    """Events that an earlier release logged have none of their own."""
    return change.summary or summarise(change, max(0.0, change.decided - change.change_onset), is_song=False)


def summarise(change: Change, elapsed: float, *, is_song: bool) -> str:
    """`elapsed` is the time since the change began, in seconds."""
    words = _Words(
        change, _moment(change, elapsed), *(("song", "syllable") if is_song else ("sequence", "sound"))
    )
    if change.reference:
        claim, figures = words.drift(REFERENCES[change.reference])
    elif change.signal in signals.OF_ORDER or (change.signal in OF_NOVELTY and change.new_labels):
        claim, figures = words.order()
    else:
        tell = {signals.SINGER: words.singer, signals.ROOM: words.room, signals.AMOUNT: words.amount}
        claim, figures = tell.get(change.signal, words.level)()
    return f"{claim[0].upper()}{claim[1:]}" + (f" ({figures})." if figures else ".")


def _moment(change: Change, elapsed: float) -> str:
    # Between files the models' clock skips the time that passed.
    if isinstance(change.utc, datetime) and change.change_source in (None, signals.EARLIER_RUN):
        began, now = (change.utc - timedelta(seconds=elapsed)).astimezone(), change.utc.astimezone()
        return f"{began:%H:%M}" + ("" if began.date() == now.date() else f" on {began.day} {began:%B}")
    if change.change_source == signals.EARLIER_RUN:
        return f"a time {_span(elapsed)} earlier"
    return _span(change.change_onset) + (
        f" of {PurePath(change.change_source).name}" if change.change_source else ""
    )


def _span(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 600 else str(timedelta(seconds=round(min(seconds, 1e12))))


class _Words:
    """Each kind of change gives a claim, and the figures behind it."""

    def __init__(self, change: Change, moment: str, whole: str, sound: str) -> None:
        self._change, self._moment, self._whole, self._sound = change, moment, whole, sound

    def _way(self, up: str, down: str) -> str:
        return up if self._change.direction == "up" else down

    def _surprise(self) -> str:
        before, after = self._change.surprise_before, self._change.surprise_after
        if after is None:
            return ""
        start = "" if before is None else f"from {before:.1f} to "
        return f"surprise {start}{after:.1f} bits a {self._sound}"

    def _predictability(self) -> str:
        change = self._change
        if change.surprise_before is None or change.surprise_after is None:
            rise = 0.0 if change.signal == signals.TRANSITIONS else change.size
        else:
            rise = change.surprise_after - change.surprise_before
        if abs(rise) < SOME_BITS:
            return ""
        return f"became {'much ' * (abs(rise) >= MUCH_BITS)}{'less' if rise > 0 else 'more'} predictable"

    def order(self) -> tuple[str, str]:
        change, predictability = self._change, self._predictability()
        news = []
        if change.new_labels:
            news.append(f"new {_listed(self._sound, change.new_labels)} appeared")
        if change.lost_labels:
            news.append(f"{_listed(self._sound, change.lost_labels)} went missing")
        figures = [self._surprise()]
        if not news and change.moved and change.signal != signals.INFORMATION:
            news.append(f"the order of {self._sound}s changed")
            figures.insert(0, _transition(change.moved[0]))
        if not news:
            return f"the {self._whole} {predictability or 'changed'} at {self._moment}", figures[0]
        outcome = f", and the {self._whole} {predictability}" if predictability else ""
        return f"{' and '.join(news)} at {self._moment}{outcome}", "; ".join(filter(None, figures))

    def singer(self) -> tuple[str, str]:
        change, moment = self._change, self._moment
        if change.cause == "return":
            return (
                f"the model's own bird is singing again, since {moment}",
                f"{1 - change.after:.0%} of syllables are its own",
            )
        if change.cause == "stranger":
            return (
                f"this is not the bird that the model knows: another song began at {moment}",
                f"{change.after:.0%} of syllables are not its own",
            )
        new = f", with new {_listed(self._sound, change.new_labels)}" if change.new_labels else ""
        return f"a different song began at {moment}{new}, as if another bird were singing", self._surprise()

    def room(self) -> tuple[str, str]:
        change, moment = self._change, self._moment
        if change.cause == "microphone":
            way = self._way("brighter", "duller")
            claim = f"the microphone or the room changed at {moment}: the song sounds {way}"
            return claim, f"by {abs(change.size):.0f} dB from the bottom of the band to the top"
        levels = f"from {change.before:.0f} to {change.after:.0f} dBFS"
        if change.cause == "level":
            way = self._way("louder", "fainter")
            return f"the microphone or its gain changed at {moment}: the song comes in {way}", levels
        return f"the room became {self._way('noisier', 'quieter')} at {moment}", f"background {levels}"

    def amount(self) -> tuple[str, str]:
        before, after = self._change.before, self._change.after
        claim = "has sung much less than usual" if after else "has not sung"
        return (
            f"the bird {claim} since {self._moment}",
            f"{after:,.0f} syllables, where {before:,.0f} are usual",
        )

    def level(self) -> tuple[str, str]:
        change, at = self._change, f"at {self._moment}"
        if change.signal == signals.TEMPO:
            return f"the {self._whole} became {self._way('faster', 'slower')} {at}", _by(
                change.size / change.before
            )
        if change.signal == signals.PITCH_SHIFT:
            return f"the {self._whole} became {self._way('higher', 'lower')} in pitch {at}", _by(change.size)
        if change.signal == signals.REJECTIONS:
            shares = f"from {change.before:.0%} to {change.after:.0%} of sounds"
            return f"unfamiliar sounds entered the {self._whole} {at}", shares
        if change.signal == signals.ACOUSTIC:
            which = _listed(self._sound, [move.label for move in change.moved[:1]] or ["?"])
            more = f"acoustic surprise up by {change.size:.1f} bits a {self._sound}"
            return f"the {self._whole} began to sound different {at}, most of all in {which}", more
        name, unit = FEATURES.get(change.signal, (change.signal, ""))
        return (
            f"the {self._sound}s' {name} {self._way('rose', 'fell')} {at}",
            f"by {abs(change.size):.3g}{unit}",
        )

    def drift(self, reference: str) -> tuple[str, str]:
        change = self._change
        if change.signal == signals.TRANSITIONS:
            return f"the order of syllables has drifted from {reference}", _transition(change.moved[0])
        if change.signal in VARIABILITIES:
            way, measure = self._way("more", "less"), VARIABILITIES[change.signal]
            factor = (
                f"{change.after / max(change.before, 1e-3):.1f} times as much from one rendition to the next"
            )
            return f"the song has grown {way} variable in {measure} than {reference}", factor
        subject = f"syllable {change.moved[0].label}" if change.moved else "the song"
        way = self._way(*(("faster", "slower") if change.signal == signals.TEMPO else ("higher", "lower")))
        return f"{subject} has drifted, and is now {way} than in {reference}", _by(change.size)


def _by(fraction: float) -> str:
    return f"by {abs(fraction):.1%}"


def _listed(noun: str, labels: Sequence[str]) -> str:
    names = (
        [*labels[: MOST_LABELS - 1], f"{len(labels) - MOST_LABELS + 1} more"]
        if len(labels) > MOST_LABELS
        else labels
    )
    return f"{noun}s {', '.join(names[:-1])} and {names[-1]}" if names[1:] else f"{noun} {names[0]}"


def _transition(move: Moved) -> str:
    label, *context = (
        "an unfamiliar sound" if name == NOISE else name
        for name in (move.label, *move.earlier, move.previous)
    )
    place = f"follows {' '.join(map(str, context))}" if move.previous else "begins a bout"
    return f"{label} now {place} {move.after:.0%} of the time, where it was {move.before:.0%}"
