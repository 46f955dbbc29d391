"""What sets a segment apart, with the figures behind its name first."""

from kmexp.base.messages import joined
from kmexp.segments.wording.claims import Claim, ClaimScores, Slot, Topic
from kmexp.segments.wording.facts import Facts

MOST_MEASURES, MOST_ITEMS, MOST_CATEGORIES = 3, 3, 2
_HOLDING = {"baskets": "hold", "buyers": "buy", "raters": "rate"}


def traits_in_words(facts: Facts, judged: ClaimScores, named: tuple[Claim, ...], segment: int) -> str:
    """To follow the segment's size."""
    telling = [judged.claims[i] for i in judged.telling(segment)]
    claims = [*named, *(claim for claim in telling if claim.is_news)]
    if any(claim.slot is Slot.WHOLE for claim in named):
        claims = list(named)
    measures = _figures(claims, Topic.MEASURE, MOST_MEASURES - bool(facts.held), segment)
    others = _figures(claims, Topic.CATEGORY, MOST_CATEGORIES + (not measures), segment)
    if facts.held:
        had = [claim for claim in claims if claim.slot is not Slot.LACK and len(claim.columns) == 1]
        if unusual := _figures(had, Topic.ITEM, MOST_ITEMS, segment):
            others.append(f"They {_HOLDING[facts.noun]} {joined(unusual)}")
        elif commonest := facts.held.commonest(segment):
            others.append(f"They most often {_HOLDING[facts.noun]} {joined(commonest)}")
    if not measures and not others:
        return ": close to typical in every column."
    return "".join([f": {joined(measures)}." if measures else ".", *(f" {text}." for text in others)])


def _figures(claims: list[Claim], topic: Topic, most: int, segment: int) -> list[str]:
    """One for each column. A category that picks out the same rows as an earlier one adds nothing."""
    chosen: list[Claim] = []
    for claim in claims:
        if claim.topic is topic and len(chosen) < most and not any(_repeats(claim, other) for other in chosen):
            chosen.append(claim)
    return [claim.figures(segment) for claim in chosen]


def _repeats(claim: Claim, other: Claim) -> bool:
    same_rows = claim.topic is Topic.CATEGORY and bool((claim.counts == other.counts).all())
    return same_rows or bool(claim.columns & other.columns)
