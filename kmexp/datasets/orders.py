"""Orders of rows, as SQL. Unlike hash() and samples, the random ones are the same in every version of DuckDB."""

import math
from dataclasses import dataclass

import numpy as np

from kmexp.base import sql

_PRIME = 4_294_967_291  # the largest of 32 bits, so that a product fits in 64
_ROUNDS = 3


@dataclass(frozen=True)
class RowOrder:
    key: str  # rows are sorted by it, and then by their place
    span: int | None = None  # of a random key, whose values lie evenly from 0 up to this

    def among_first(self, connection: sql.Connection, share: float) -> str:
        """A test that passes about this share of `complete`, from the first on. It spares a sort of all the others."""
        if share >= 1:
            return "true"
        if self.span:
            return f"{self.key} <= {int(share * self.span)}::UBIGINT"
        # Stored, because the estimate differs from one reading to the next.
        estimate = f"SELECT approx_quantile({self.key}, {share}::FLOAT) FROM complete"
        connection.execute(f"CREATE OR REPLACE TEMP TABLE last_key AS {estimate}")
        return f"{self.key} <= (FROM last_key)"


def fixed(name: str, seed: int) -> RowOrder:
    """Oldest first for "time", and otherwise the seed's one shuffle."""
    return RowOrder("first_seen") if name == "time" else RowOrder(f"md5_number_lower('{int(seed)}:' || id)", 2**64)


def reshuffled_ids(seed: int, repeat: int) -> RowOrder:
    return RowOrder(f"md5_number_lower('{int(seed)}:{int(repeat)}:' || id)", 2**64)


def reshuffled_numbers(column: str, seed: int, repeat: int) -> RowOrder:
    """Far quicker than MD5. A product modulo a prime would leave even steps between the rows, which XOR breaks up."""
    key = f"({column}::UBIGINT % {_PRIME}::UBIGINT)"
    constants = np.random.SeedSequence(seed, spawn_key=[repeat]).generate_state(2 * _ROUNDS).reshape(_ROUNDS, 2)
    for mask, factor in constants.tolist():
        key = f"(xor({key}, {mask}::UBIGINT) * {1 + factor % (_PRIME - 1)}::UBIGINT % {_PRIME}::UBIGINT)"
    return RowOrder(key, _PRIME)


def ample_share(size: int, rows: int) -> float:
    """A share of the rows, drawn at random, that all but surely holds `size` of them."""
    return (size + 6 * math.sqrt(size) + 30) / rows
