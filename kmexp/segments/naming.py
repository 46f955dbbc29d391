"""A name for each segment, made of claims that are true of its rows and tell it from the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kmexp.segments.segmenting import Segmented
from kmexp.segments.wording.claims import Claim, ClaimScores, Slot, judge
from kmexp.segments.wording.facts import Facts, gather
from kmexp.segments.wording.measures import RANGE_WEIGHT

LONGEST = 40  # characters
_WORDS_TRIED, _RANGES_TRIED = 12, 3  # of a segment's strongest claims
_WORTH = (1, 0.6, 0.3)  # of the first, second and third claim of a name
_CLAIM_COST = 0.13  # so that a weak claim is added only if it tells the segment from another
_CONFUSION_COST = 0.5  # of a name that would do for another segment too
_RANGE_COST = 2  # so that figures appear only where words have run out


@dataclass(frozen=True)
class ProposedName:
    text: str
    claims: tuple[Claim, ...] = ()
    merit: float = 0


def with_proposed_names(segmented: Segmented) -> Segmented:
    facts = gather(segmented)
    names = propose(facts, judge(facts.claims, facts.groups), segmented.noun)
    return segmented.renamed([name.text for name in names])


def propose(facts: Facts, judged: ClaimScores, row: str) -> list[ProposedName]:
    """A name that fits two segments goes to the one that it fits best."""
    k = facts.groups.k
    if k == 1:
        return [ProposedName(f"All {row}s")]
    offers = [(name, segment) for segment in range(k) for name in _candidates(facts, judged, segment)]
    names: dict[int, ProposedName] = {}
    taken: set[str] = set()
    for name, segment in sorted(offers, key=lambda offer: -offer[0].merit):
        if segment not in names and name.text.casefold() not in taken:
            names[segment] = name
            taken.add(name.text.casefold())
    nameless = [segment for segment in range(k) if segment not in names]
    for segment in nameless:
        names[segment] = ProposedName(f"Other {row}s" if len(nameless) == 1 else f"Segment {segment + 1}")
    return [names[segment] for segment in range(k)]


def _candidates(facts: Facts, judged: ClaimScores, segment: int) -> Iterator[ProposedName]:
    usable = [i for i in judged.telling(segment) if judged.true[i, segment] and len(judged.claims[i].words) <= LONGEST]
    words = [i for i in usable if judged.claims[i].weight > RANGE_WEIGHT][:_WORDS_TRIED]
    ranges = [i for i in usable if judged.claims[i].weight <= RANGE_WEIGHT][:_RANGES_TRIED]
    for size in range(1, len(_WORTH) + 1):
        for chosen in combinations(words + ranges, size):
            claims = tuple(judged.claims[i] for i in sorted(chosen))
            if _go_together(claims) and len(text := _capitalised(_phrase(claims, facts))) <= LONGEST:
                yield ProposedName(text, claims, _merit(judged, list(chosen), segment) - _clumsiness(claims))


def _go_together(claims: tuple[Claim, ...]) -> bool:
    columns = [column for claim in claims for column in claim.columns]
    slots = [claim.slot for claim in claims]
    mixes_and_with_or = len(columns) > len(claims) and slots.count(Slot.TRAIT) > 1
    return (
        len(set(columns)) == len(columns)
        and len({claim.words for claim in claims}) == len(claims)
        and slots.count(Slot.NOUN) <= 1
        and (Slot.WHOLE not in slots or len(claims) == 1)
        and not mixes_and_with_or
    )


def _merit(judged: ClaimScores, chosen: list[int], segment: int) -> float:
    worth = sum(weight * judged.strengths[i, segment] for weight, i in zip(_WORTH, chosen, strict=False))
    fits = judged.shares[chosen].min(axis=0)
    confusion = np.delete(fits, segment).max() / fits[segment]
    return float(worth - _CONFUSION_COST * min(confusion, 1.2) ** 2)


def _clumsiness(claims: tuple[Claim, ...]) -> float:
    ranges = sum(claim.weight <= RANGE_WEIGHT for claim in claims)
    describing = sum(not claim.defines for claim in claims)
    is_list = sum(claim.slot is Slot.TRAIT for claim in claims) > 2
    return _CLAIM_COST * (len(claims) + 2 * describing + 2 * is_list) + _RANGE_COST * ranges


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _phrase(claims: tuple[Claim, ...], facts: Facts) -> str:
    adjectives, nouns, traits, lacks, whole = ([claim.words for claim in claims if claim.slot is slot] for slot in Slot)
    if whole:
        return whole[0]
    if not nouns and facts.noun and (adjectives or facts.held):
        nouns = [facts.noun]
    head = " ".join([*adjectives, *nouns]) if nouns else " and ".join(adjectives)
    parts = [head, facts.link if head and traits else "", " and ".join(traits)]
    parts += ["without", " or ".join(lacks)] if lacks else []
    return " ".join(filter(None, parts))
