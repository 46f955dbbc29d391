"""The options of a question, a note or a refusal, as buttons. Each makes a choice, which can be undone."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option
from kmexp.datasets import overview
from kmexp.datasets.catalogue import Dataset
from kmexp.ui.common import elements
from kmexp.ui.common.text import literal
from kmexp.ui.data import import_choices

Offers = Mapping[str, Sequence[str]]  # the values on offer for an option that a message leaves open

_MOST_TRIED = 4
_ANSWERS = {  # {} is the value; None stands for any value but ""
    ("guest", None): "“{}” stands for guests",
    ("not_guest", None): "“{}” is a real customer",
    ("missing", None): "“{}” means missing",
    ("noise", ""): "There is no noise",
    ("only_currency", None): "Keep only {}",
    ("skip_bad_rows", None): "Keep the good rows",
    ("amount_per", None): "{}",
    ("discount_as", None): "{}",
    ("date_format", None): "{}",
    ("header_row", "0"): "There is no header",
}


def worded(message: Message) -> str:
    return literal(message.worded(import_choices.label))


def answer_in_words(option: Option) -> str:
    for_any = _ANSWERS.get((option.name, None)) if option.value != "" else None
    pattern = _ANSWERS.get((option.name, option.value), for_any)
    return pattern.format(import_choices.value_in_words(option)) if pattern else import_choices.in_words(option)


def ask(question: Message, offers: Offers, outcome_of: Callable[[Option], Dataset | InputError]) -> None:
    """Each answer with the totals that it gives. Those may take long, so all the buttons come first."""
    st.warning(worded(question), icon=":material/help:")
    tried = [option for option in question.options if option.value is not None][:_MOST_TRIED]
    with st.container(key="answers"):
        places = st.columns(max(2, len(tried)))
        cards = {}
        for option, place in zip(tried, places, strict=False):
            cards[option] = place.container(border=True, height="stretch")
            with cards[option]:
                _button(option, "question")
        offer([option for option in question.options if option not in tried], offers, "question")
    for option, card in cards.items():
        with card, st.spinner("Trying this reading"):
            _show_outcome(outcome_of(option))


def _show_outcome(outcome: Dataset | InputError) -> None:
    if isinstance(outcome, Dataset):
        totals = overview.totals_in_words(outcome.about)
        st.markdown("  \n".join(f"{name.capitalize()}: **{value}**" for name, value in totals.items()))
    else:
        st.caption(worded(outcome.message))


def show_notes(notes: Sequence[Message], offers: Offers) -> None:
    made = import_choices.made()
    open_options = {note: [option for option in note.options if option not in made] for note in notes}
    elements.notes([note for note, options in open_options.items() if not options])
    for number, (note, options) in enumerate(open_options.items()):
        if options:
            with st.container(horizontal=True, vertical_alignment="center", key=f"note-{number}"):
                st.caption(worded(note), width="content")
                _controls(options, offers, note.text)


def offer(options: Sequence[Option], offers: Offers, subject: str) -> None:
    if options:
        with st.container(horizontal=True, vertical_alignment="center"):
            _controls(options, offers, subject)


def _controls(options: Sequence[Option], offers: Offers, subject: str) -> None:
    """An option that needs typing gets none. The form has a field for it."""
    for option in dict.fromkeys(options):
        if option.value is not None or option.name in import_choices.SWITCHES:
            _button(option, subject)
        elif values := offers.get(option.name):
            _menu(option.name, values, subject)


def _button(option: Option, subject: str) -> None:
    key = f"answer {option} to {subject}"
    st.button(literal(answer_in_words(option)), key, on_click=import_choices.make, args=(option,))


def _menu(name: str, values: Sequence[str], subject: str) -> None:
    key = f"answer {name} to {subject}"
    st.menu_button(
        f"Choose the {import_choices.label(name).lower()}",
        values,
        key=key,
        format_func=lambda value: literal(import_choices.value_in_words(Option(name, value))),
        on_click=lambda: import_choices.make(Option(name, st.session_state[key])),
    )
