"""What kind of thing each column of a customer table holds."""

from enum import StrEnum


class Kind(StrEnum):
    MEASURE = "measure"  # an amount, a count or an age
    FLAG = "flag"  # one of two values
    CATEGORY = "category"
    DATE = "date"
    ID = "id"  # a key or a row counter
    CONSTANT = "constant"
