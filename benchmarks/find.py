"""Times the bundled model as users call it, with its downloads and compiled code cached.

    python -m benchmarks.find PICTURES    # a folder of JPEG files

It needs an idle Linux machine.
"""

import argparse
import json
import statistics
from pathlib import Path

import refexp
from benchmarks.waits import of_call, of_command
from refexp.cli.process import reuse_freed_memory

SENTENCE = "the man in the red shirt"
_NOUNS = ("dog", "cup", "woman", "chair", "bus", "lamp", "kite", "boat", "vase", "horse", "bench")
_PLACES = ("wall", "door", "tree", "road", "sofa", "fence", "river", "desk", "gate", "hill", "bed")


def time_calls(pictures: list[Path]) -> dict[str, float]:
    """Medians. Every sentence has new phrases, so that no embedding comes from a cache."""
    reuse_freed_memory()
    predictor, photographs, sentences = refexp.load(), [], []
    for picture, noun, place in zip(pictures, _NOUNS, _PLACES, strict=False):
        first, second = f"the small {noun} by the {place}", f"the {place} behind the old {noun}"
        photographs.append(of_call(lambda: predictor.predict(picture, first)))  # noqa: B023
        image = predictor.encode(picture)
        sentences.append(of_call(lambda: predictor.predict(image, second)))  # noqa: B023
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
