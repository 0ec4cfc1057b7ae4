"""Splitting a sentence into tokens."""

import re
import unicodedata

from refexp_core.errors import InputError
from refexp_core.limits import MAX_TOKENS

_TOKEN = re.compile(
    r"\w+(?:(?:-|(?<=\d)[.:](?=\d))\w+)*(?:\(s\))?"  # "t-shirt", "3.5", CLEVR-Ref+'s "cube(s)"
    r"|'(?:s|t|re|m|ll|ve|d)\b(?!-\w|\(s\))"  # a clitic, also where a space precedes it
    r"|\S"
)


def split_words(text: str) -> list[str]:
    """Lower-case words and punctuation marks."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'"))


def split_expression(text: str) -> list[str]:
    """`split_words`, for no more tokens than the limit."""
    words = split_words(text)
    if len(words) > MAX_TOKENS:
        raise InputError(f"the expression has {len(words)} tokens; the limit is {MAX_TOKENS}")
    return words


def split_like_mganet_release(text: str) -> list[str]:
    """Keeps letter case, splits `,` and `;` off the word before, and drops `.` and `?`."""
    return re.sub(r"[.?]", "", re.sub(r"([,;])", r" \1", text)).split()
