"""What sets a segment apart, with the figures behind its name first."""

from kmexp.base.messages import joined
from kmexp.segments.wording.claims import Claim, ClaimScores, Slot, Topic
from kmexp.segments.wording.facts import Facts

MOST_MEASURES = 3
MOST_ITEMS = 3
MOST_CATEGORIES = 2
_HOLDING = {"baskets": "hold", "buyers": "buy", "raters": "rate"}


def traits_in_words(facts: Facts, scores: ClaimScores, named: tuple[Claim, ...], segment: int) -> str:
    """To follow the segment's size. `named` holds the claims of its name."""
    claims = list(named)
    if not any(claim.slot is Slot.WHOLE for claim in named):
        distinctive = [scores.claims[index] for index in scores.distinctive(segment)]
        claims += [claim for claim in distinctive if claim.is_notable]
    most_measures = MOST_MEASURES - 1 if facts.items else MOST_MEASURES
    measures = _figures(claims, Topic.MEASURE, most_measures, segment)
    most_categories = MOST_CATEGORIES if measures else MOST_CATEGORIES + 1
    sentences = _figures(claims, Topic.CATEGORY, most_categories, segment)
    sentences += _about_items(facts, claims, segment)
    if not measures and not sentences:
        return ": close to typical in every column."
    opening = f": {joined(measures)}." if measures else "."
    return opening + "".join(f" {sentence}." for sentence in sentences)


def _about_items(facts: Facts, claims: list[Claim], segment: int) -> list[str]:
    """One sentence on the segment's unusual items, or else on its commonest, or none."""
    if not facts.items:
        return []
    verb = _HOLDING[facts.noun]
    single_items = [claim for claim in claims if claim.slot is not Slot.LACK and len(claim.columns) == 1]
    if unusual := _figures(single_items, Topic.ITEM, MOST_ITEMS, segment):
        return [f"They {verb} {joined(unusual)}"]
    if commonest := facts.items.commonest(segment):
        return [f"They most often {verb} {joined(commonest)}"]
    return []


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
