"""Times the parser on one core: start-up, real sentences, and sentences of growing length.

python -m benchmarks.parser_speed DATA_FOLDER
"""

import argparse
import contextlib
import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.parser_quality import clevr_expressions, sentences_with_classes
from refexp_core.errors import InputError
from refexp_core.text.parser import parse
from refexp_core.text.tokens import split_words

_START_UP = """
import time
start = time.process_time()
from refexp_core.text.parser import parse
parse("the cup on the table")
print(time.process_time() - start)
"""
_OPENING = ("big", "cup", "two", "left", "second", "the")
_REPEATED = {"chain": "the red cup near ", "adjectives": "big red and tall ", "places": "left "}


def seconds_to_parse(texts: list[str]) -> float:
    """CPU time of one pass, since a second would find the tags of every sentence cached."""
    start = time.process_time()
    for text in texts:
        parse(text)
    return time.process_time() - start


def microseconds_per_token(phrase: str, tokens: int) -> float | None:
    """None where the sentence passes the parser's limits."""
    rng, copies = random.Random(0), max(1, 20_000 // tokens)
    text = phrase * ((tokens - 8) // len(split_words(phrase)))
    # Eight words of differing tags keep the copies out of the parser's caches.
    texts = [" ".join([*rng.choices(_OPENING, k=8), text]) for _ in range(copies)]
    with contextlib.suppress(InputError):
        return round(1e6 * seconds_to_parse(texts) / (copies * tokens), 1)
    return None


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("data", type=Path)
    data = flags.parse_args().data
    corpora = {
        name: [text for text, _ in sentences_with_classes(data, name, "val")]
        for name in ("refcoco", "refcocog")
    }
    corpora["clevr_ref"] = [item["refexp"] for item in clevr_expressions(data / "clevr_ref")][::5]
    start_ups = [
        float(subprocess.check_output([sys.executable, "-c", _START_UP])) for _ in range(3)
    ]
    results = {
        "start_up_seconds": round(statistics.median(start_ups), 3),
        "sentences_per_second": {
            name: round(len(texts) / seconds_to_parse(texts)) for name, texts in corpora.items()
        },
        "microseconds_per_token": {
            name: {size: microseconds_per_token(phrase, size) for size in (16, 128, 512)}
            for name, phrase in _REPEATED.items()
        },
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
