"""Splitting a sentence into tokens."""

import re
import unicodedata

# A word with its inner hyphens and CLEVR-Ref+'s "(s)", a clitic such as "'s", or any other mark.
_TOKEN = re.compile(r"\w+(?:-\w+)*(?:\(s\))?|'(?:s|t|re|m|ll|ve|d)\b(?!-\w|\(s\))|\S")


def split_words(text: str) -> list[str]:
    """Lower-case words and punctuation marks."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'"))


def split_like_mganet_release(text: str) -> list[str]:
    """Keeps letter case, splits `,` and `;` off the word before, and drops `.` and `?`."""
    return re.sub(r"[.?]", "", re.sub(r"([,;])", r" \1", text)).split()
