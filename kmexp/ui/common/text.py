"""Users' text, made safe for the many Streamlit elements that render Markdown."""

import re

from kmexp.base.messages import Message
from kmexp.experiments.design.spec import fields

# Streamlit turns these into links, icons and typographic signs even after a backslash, but not inside code.
_REWRITTEN = re.compile(r"://|www\.|\w@[\w-]+\.|:[\w+/-]+:|^(<->|->|<-|--|>=|<=|~=)$", re.IGNORECASE)


def literal(text: str) -> str:
    return " ".join(map(_word, text.split()))


def spoken(text: str) -> str:
    """For a hidden label. Screen readers get it with its backslashes, so Markdown's signs are left out instead."""
    return " ".join(re.sub(r"[^\w%+'-]|_", " ", text).split())


def for_page(message: Message | str) -> str:
    """A setting goes by its label on the form, which also shows the options."""
    return literal(message if isinstance(message, str) else message.worded(label_of))


def label_of(name: str) -> str:
    if "." in name:  # a parameter of an outside algorithm
        return name
    known = fields()
    return known[name].label if name in known else name.replace("_", " ").capitalize()


def _word(word: str) -> str:
    if _REWRITTEN.search(word):
        fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
        return f"{fence} {word} {fence}"
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", word)
