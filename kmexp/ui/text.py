"""Users' text, made safe for the many Streamlit elements that render Markdown."""

import re

# Streamlit turns these into links, icons and typographic signs even after a backslash, but not inside code.
_REWRITTEN = re.compile(r"://|www\.|\w@[\w-]+\.|:[\w+/-]+:|^(<->|->|<-|--|>=|<=|~=)$", re.IGNORECASE)
_OPTION_HINT = re.compile(r" \(--[^)]*\)")


def literal(text: str) -> str:
    return " ".join(map(_word, text.split()))


def for_page(message: object) -> str:
    """A message without its hints about command-line options."""
    return literal(_OPTION_HINT.sub("", str(message)))


def _word(word: str) -> str:
    if _REWRITTEN.search(word):
        fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
        return f"{fence} {word} {fence}"
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", word)
