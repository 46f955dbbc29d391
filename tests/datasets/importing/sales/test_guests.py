"""A placeholder for guests is no customer, and what the user says of one placeholder says nothing of another."""

import pytest

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets.importing.options import NeedsChoice
from tests.helpers import import_text, stored


def sales_to(*customers):
    return "order id,customer,amount\n" + "".join(f"{order},{name},5\n" for order, name in enumerate(customers))


def customers_of(text, **options):
    return set(stored(import_text(text, **options), "customer")) - {None}


def answers_to(text, **options):
    with pytest.raises(NeedsChoice, match="stand for every guest") as asked:
        import_text(text, **options)
    return asked.value.message.options


BUSY_ZERO = sales_to(*["0"] * 6, "Ann", "Bo", "Walk-in")
TWO_WORDS = sales_to("Walk-in Customer", "GUEST", "Ann\u00a0Lee", "Ann Lee")


def test_a_word_for_guests_is_no_customer():
    assert stored(import_text(TWO_WORDS), "customer") == [None, None, "Ann Lee", "Ann Lee"]


def test_guests_at_the_end_of_a_long_sorted_file_are_no_customer():
    text = sales_to(*(f"Customer {row // 10}" for row in range(9000)), *["Walk-in"] * 1000)
    assert import_text(text).about.totals["customers"] == 900


def test_the_user_can_say_that_there_are_no_guests():
    assert customers_of(TWO_WORDS, guest="") == {"Walk-in Customer", "GUEST", "Ann Lee"}


def test_naming_one_guest_does_not_make_a_customer_of_another():
    assert customers_of(BUSY_ZERO, guest="0") == {"Ann", "Bo"}


def test_answering_that_one_placeholder_is_real_does_not_make_a_customer_of_another():
    _, is_real = answers_to(BUSY_ZERO)
    assert customers_of(BUSY_ZERO, **{is_real.name: is_real.value}) == {"0", "Ann", "Bo"}


def test_the_note_offers_each_word_back_as_a_customer():
    note = import_text(TWO_WORDS).about.notes[0]
    assert note.options == (Option("not_guest", "GUEST"), Option("not_guest", "Walk-in Customer"))


def test_calling_one_word_a_customer_leaves_the_other_a_guest():
    assert customers_of(TWO_WORDS, not_guest="guest") == {"GUEST", "Ann Lee"}


def test_calling_a_word_a_customer_does_not_answer_for_a_busy_zero():
    assert Option("guest", "0") in answers_to(BUSY_ZERO, not_guest="Walk-in")


def test_a_second_placeholder_is_asked_about_once_the_first_is_called_real():
    text = sales_to(*["0"] * 8, *["999"] * 4, "17", "18")
    assert Option("guest", "999") in answers_to(text, not_guest="0")


def test_one_id_cannot_be_called_both():
    with pytest.raises(InputError, match="both a guest and a real customer"):
        import_text(BUSY_ZERO, guest="0", not_guest="0")
