"""Times the bundled model as users call it, with its downloads and compiled code cached.

    python -m benchmarks.find PICTURES    # a folder of JPEG files

It needs an idle Linux machine.
"""

import argparse
import itertools
import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import refexp
from benchmarks.waits import of_call, of_command
from refexp.cli.process import reuse_freed_memory

SENTENCE = "the man in the red shirt"


def new_sentences() -> Iterator[str]:
    """Like `SENTENCE`, with made-up words so that none of its three phrases is in a cache."""
    for letters in itertools.product("bdgkpt", "aeiou", "lmn"):
        yield "the {0}ker in the red {0}t".format("".join(letters))


def time_calls(pictures: list[Path]) -> dict[str, float]:
    """Medians."""
    reuse_freed_memory()
    predictor, photographs, sentences, texts = refexp.load(), [], [], new_sentences()
    for picture in pictures[:11]:
        photographs.append(of_call(lambda: predictor.predict(picture, next(texts))))  # noqa: B023
        image = predictor.encode(picture)
        sentences.append(of_call(lambda: predictor.predict(image, next(texts))))  # noqa: B023
    waits = {"a photograph and a sentence": photographs, "a further sentence": sentences}
    return {name: statistics.median(w["seconds"] for w in each) for name, each in waits.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    pictures = sorted(folder.glob("*.jpg"))
    of_command("find", SENTENCE, str(pictures[0]))  # fills the caches
    result = {
        "find, one picture": of_command("find", SENTENCE, str(pictures[0])),
        f"find, {len(pictures)} pictures": of_command("find", SENTENCE, str(folder)),
        "Python": time_calls(pictures),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
