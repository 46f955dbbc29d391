"""A drawing's qualifiers in whole sentences."""

from collections.abc import Collection
from typing import Any

from kmexp.base.messages import joined
from kmexp.experiments.analysis.differences import Difference
from kmexp.experiments.analysis.failures import failure_sentences, failure_table
from kmexp.experiments.analysis.overlay import Cause, Drawing, Layer, LeftOut, View
from kmexp.experiments.analysis.summary import format_value, noun
from kmexp.methods.scores import MEASURES

_MOST_LISTED = 8


def key(drawing: Drawing) -> str:
    """For an overlay: which lines are whose."""
    ours, theirs = (layer.experiment.name for layer in drawing.layers)
    same = " The drawn fits agree in every recorded setting." if drawing.differences == [] else ""
    return f"Solid lines and filled marks are “{ours}”. Dashed lines and open marks are the overlay, “{theirs}”.{same}"


def differences(drawing: Drawing) -> list[str]:
    return [_difference(one) for one in drawing.differences or []]


def omissions(drawing: Drawing) -> list[str]:
    """What is pooled, and what the chart does not show."""
    sentences = []
    for layer in drawing.layers:
        whose = f" of “{layer.experiment.name}”" if len(drawing.layers) > 1 else ""
        sentences += [
            f"The points{whose} are pooled over {noun(name)} ({_values(values)})."
            for name, values in layer.pooled.items()
        ]
        sentences += [_left_out(one, whose, drawing.view) for one in layer.left_out]
        sentences += [
            f"{algorithm}{whose} has no value of {_quoted(drawing.view.measure)} in {count:,} of its fits here."
            for algorithm, count in layer.unmeasured.items()
        ]
    return sentences


def failures(drawing: Drawing) -> list[str]:
    """One paragraph for each experiment that has failed fits at the chosen settings."""
    failing = [layer for layer in drawing.layers if layer.attempted["error"].notna().any()]
    return [_failures(layer, drawing.view.measure) for layer in failing]


def _failures(layer: Layer, measure: str) -> str:
    counts = failure_sentences(failure_table(layer.attempted))
    as_worst = layer.attempted.loc[layer.attempted["error"].notna(), measure].notna().any()
    how = "count as the worst result at their setting" if as_worst else "are not drawn"
    lead = f"Failed fits of “{layer.experiment.name}” {how}."
    return " ".join([lead, *counts])


def _difference(difference: Difference) -> str:
    if not difference.ours:
        return f"They differ in {difference.what}."
    ours = _values(difference.ours)
    theirs = _values(difference.theirs)
    if ours == theirs:  # the short form hides what differs
        ours = _joined(sorted(map(str, difference.ours)))
        theirs = _joined(sorted(map(str, difference.theirs)))
    example = ""
    if difference.example:
        algorithm, *point = map(format_value, difference.example)
        example = f", for example for {algorithm}"
        if point:
            example += f" at {_joined(point)}"
    return f"They differ in {difference.what}{example}. This experiment has {ours}, and the overlay has {theirs}."


def _left_out(left: LeftOut, whose: str, view: View) -> str:
    several = len(left.values) > 1
    plural = "s" if several else ""
    if left.setting == "experiment":
        subject = f"“{left.values[0]}”"
    elif left.setting in ("dataset", "features", "algorithm"):
        kind = "algorithm" if left.setting == "algorithm" else noun(left.setting)
        subject = f"The {kind}{plural} {_values(left.values)}{whose}"
    else:
        subject = f"The panel{plural} for {noun(left.setting)} = {_values(left.values)}{whose}"
    return f"{subject} {'are' if several else 'is'} not drawn, because {_reason(left, view)}."


def _reason(left: LeftOut, view: View) -> str:
    name = left.because_of
    it_has = "they have" if len(left.values) > 1 else "it has"
    match left.cause:
        case Cause.NOT_CHOSEN if left.setting == name:
            return f"the chosen {noun(name)} is {format_value(view.chosen[name])}"
        case Cause.NOT_CHOSEN:
            return f"{it_has} no fit at {noun(name)} = {format_value(view.chosen[name])}"
        case Cause.NO_AXIS:
            return f"{it_has} no value of {noun(name)}"
        case Cause.FAILED:
            return f"{it_has} only failed fits here"
        case Cause.NOT_MEASURED:
            return f"{it_has} no value of {_quoted(name)} here"
        case Cause.TOO_MANY_PANELS:
            return f"a chart holds at most {view.most_panels} panels"


def _quoted(measure: str) -> str:
    return f"“{MEASURES[measure].label}”"


def _values(values: Collection[Any]) -> str:
    """Names are always listed in full, and a long list of numbers by its ends."""
    known = sorted(value for value in values if value is not None)
    words = [format_value(value) for value in known]
    if len(known) > _MOST_LISTED and not isinstance(known[0], str):
        return f"{len(known)} values from {words[0]} to {words[-1]}"
    return _joined(words or ["no value set"])


def _joined(words: list[str]) -> str:
    comma = "; " if any("," in word for word in words) else ", "  # as in 569; 1,797
    return joined(words, comma=comma)
