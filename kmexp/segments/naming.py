"""A name for each segment, made of claims that are true of its rows and tell it from the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kmexp.segments.segmenting import Segmented
from kmexp.segments.wording.claims import Claim, ClaimScores, Slot, score_claims
from kmexp.segments.wording.facts import Facts, gather_facts
from kmexp.segments.wording.measures import RANGE_WEIGHT

LONGEST = 40  # characters
_WORDS_TRIED, _RANGES_TRIED = 12, 3  # of a segment's strongest claims
_CLAIM_WEIGHTS = (1, 0.6, 0.3)  # of the first, second and third claim of a name
_CLAIM_COST = 0.13  # so that a weak claim is added only if it tells the segment from another
_CONFUSION_COST = 0.5  # of a name that would do for another segment too
_RANGE_COST = 2  # so that figures appear only where words have run out


@dataclass(frozen=True)
class ProposedName:
    text: str
    claims: tuple[Claim, ...] = ()
    score: float = 0


def with_proposed_names(segmented: Segmented) -> Segmented:
    facts = gather_facts(segmented)
    names = propose(facts, score_claims(facts.claims, facts.partition), segmented.noun)
    return segmented.renamed([name.text for name in names])


def propose(facts: Facts, scores: ClaimScores, row: str) -> list[ProposedName]:
    """A name that fits two segments goes to the one that it fits best."""
    k = facts.partition.k
    if k == 1:
        return [ProposedName(f"All {row}s")]
    offers: list[tuple[ProposedName, int]] = []
    for segment in range(k):
        offers += [(name, segment) for name in _candidates(facts, scores, segment)]
    names: dict[int, ProposedName] = {}
    taken: set[str] = set()
    for name, segment in sorted(offers, key=lambda offer: -offer[0].score):
        if segment not in names and name.text.casefold() not in taken:
            names[segment] = name
            taken.add(name.text.casefold())
    nameless = [segment for segment in range(k) if segment not in names]
    for segment in nameless:
        names[segment] = ProposedName(f"Other {row}s" if len(nameless) == 1 else f"Segment {segment + 1}")
    return [names[segment] for segment in range(k)]


def _candidates(facts: Facts, scores: ClaimScores, segment: int) -> Iterator[ProposedName]:
    """Every name that fits, from up to three of the segment's strongest claims."""
    usable = _usable_claims(scores, segment)
    for size in range(1, len(_CLAIM_WEIGHTS) + 1):
        for chosen in combinations(usable, size):
            claims = tuple(scores.claims[index] for index in sorted(chosen))
            if not _go_together(claims):
                continue
            text = _capitalised(_phrase(claims, facts))
            if len(text) <= LONGEST:
                yield ProposedName(text, claims, _benefit(scores, list(chosen), segment) - _cost(claims))


def _usable_claims(scores: ClaimScores, segment: int) -> list[int]:
    """The strongest true claims in words, and then the strongest that give a range."""
    words = []
    ranges = []
    for index in scores.distinctive(segment):
        claim = scores.claims[index]
        if not scores.true[index, segment] or len(claim.words) > LONGEST:
            continue
        if claim.weight > RANGE_WEIGHT:
            words.append(index)
        else:
            ranges.append(index)
    return words[:_WORDS_TRIED] + ranges[:_RANGES_TRIED]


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


def _benefit(scores: ClaimScores, chosen: list[int], segment: int) -> float:
    """The strength of the claims, less a cost if together they would fit another segment too."""
    strengths = scores.strengths[chosen, segment]
    strength = sum(weight * one for weight, one in zip(_CLAIM_WEIGHTS, strengths, strict=False))
    fits = scores.shares[chosen].min(axis=0)
    confusion = np.delete(fits, segment).max() / fits[segment]
    return float(strength - _CONFUSION_COST * min(confusion, 1.2) ** 2)


def _cost(claims: tuple[Claim, ...]) -> float:
    ranges = sum(claim.weight <= RANGE_WEIGHT for claim in claims)
    describing = sum(not claim.defines for claim in claims)
    is_list = sum(claim.slot is Slot.TRAIT for claim in claims) > 2
    return _CLAIM_COST * (len(claims) + 2 * describing + 2 * is_list) + _RANGE_COST * ranges


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _phrase(claims: tuple[Claim, ...], facts: Facts) -> str:
    """Such as "lapsed big spenders with high income without meat", in lower case."""

    def words_in(slot: Slot) -> list[str]:
        return [claim.words for claim in claims if claim.slot is slot]

    if whole := words_in(Slot.WHOLE):
        return whole[0]
    adjectives = words_in(Slot.ADJECTIVE)
    nouns = words_in(Slot.NOUN)
    if not nouns and facts.noun and (adjectives or facts.items):
        nouns = [facts.noun]
    head = " ".join([*adjectives, *nouns]) if nouns else " and ".join(adjectives)
    parts = [head]
    if traits := words_in(Slot.TRAIT):
        parts += [facts.link if head else "", " and ".join(traits)]
    if lacks := words_in(Slot.LACK):
        parts += ["without", " or ".join(lacks)]
    return " ".join(filter(None, parts))
