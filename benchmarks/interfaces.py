"""Times all that users wait for, through the command line and through Python.

    python -m benchmarks.interfaces [--sizes small large] [--models mganet sgmn logic] [--seed=41]
        [--exports onnx torch]

`large` is ten times the size of the built-in `shapes`, and `small` a twentieth of it. Each size
starts with an empty cache. The bundled model gets one photograph of 640 x 480 pixels, or ten of
4,000 x 3,000. Prints one JSON line for each wait. Linux only.
"""

import argparse
import dataclasses
import json
import multiprocessing
import os
import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

import refexp
from benchmarks import photo_waits
from benchmarks.waits import Wait, of_call, of_command

SIZES = {"small": 0.05, "large": 10}
PHOTOGRAPHS = {"small": (1, (640, 480)), "large": (10, (4000, 3000))}
RESNET = "timm/resnet50.a1_in1k"
_STEPS = 200
_NOUNS = ("cup", "table", "man", "dog", "lamp", "chair", "tree", "car", "window", "bag")
_COLOURS = ("red", "white", "black", "green")
_RELATIONS = ("on", "near", "behind", "to the left of", "holding")


@dataclasses.dataclass
class Bench:
    folder: Path
    size: str
    seed: int

    def count(self, usual: int) -> int:
        return round(usual * SIZES[self.size])

    def report(self, what: str, wait: Wait, model: str = "", interface: str = "command") -> None:
        names = {"size": self.size, "interface": interface, "model": model, "what": what}
        print(json.dumps(names | wait), flush=True)

    def fields(self, scenes: int = 2000) -> dict[str, str]:
        shapes = {"seed": self.seed, "max_objects": 12, "train_scenes": self.count(scenes)}
        shapes["val_scenes"] = self.count(scenes // 10) or 1
        fields = {f"data.shapes.{name}": value for name, value in shapes.items()}
        fields |= {"seed": self.seed, "train.steps": _STEPS, "train.log_every": 1}
        return {name: str(value) for name, value in fields.items()}

    def flags(self, model: str, scenes: int = 2000) -> list[str]:
        overrides = (f"--config.{name}={value}" for name, value in self.fields(scenes).items())
        return [f"--config={model}:shapes,small", *overrides]


def write_inputs(bench: Bench) -> None:
    from PIL import Image

    chance = random.Random(bench.seed)

    def phrase() -> str:
        return f"the {chance.choice(_COLOURS)} {chance.choice(_NOUNS)}"

    def sentence() -> str:
        hops = (f"{chance.choice(_RELATIONS)} {phrase()}" for _ in range(chance.randrange(5)))
        return " ".join([phrase(), *hops])

    def box() -> dict[str, int]:
        return {"x": chance.randrange(400), "y": chance.randrange(240), "w": 70, "h": 60}

    def described(others: int) -> dict[str, Any]:
        ends = map(str, chance.sample(range(others), 2))
        relations = [{"name": chance.choice(_RELATIONS), "object": end} for end in ends]
        looks = {"name": chance.choice(_NOUNS), "attributes": [chance.choice(_COLOURS)]}
        return box() | looks | {"relations": relations}

    graphs = {
        image: {"width": 480, "height": 320, "objects": {i: described(17) for i in range(17)}}
        for image in range(bench.count(500))
    }
    boxes = [list(box().values()) for _ in range(max(3, bench.count(10)))]
    (bench.folder / "graphs.json").write_text(json.dumps(graphs))
    (bench.folder / "boxes.json").write_text(json.dumps(boxes))
    lines = (sentence() + "\n" for _ in range(bench.count(10_000)))
    (bench.folder / "sentences.txt").write_text("".join(lines))
    Image.effect_noise((480, 320), 64).convert("RGB").save(bench.folder / "image.jpg")
    photo_waits.write_photographs(bench.folder / "photographs", *PHOTOGRAPHS[bench.size])


def time_data_commands(bench: Bench) -> None:
    folder, few = bench.folder, bench.flags("mganet", scenes=40)
    resnet = [f"--config.data.features={RESNET}", "--config.data.resnet.size=64"]
    commands = {
        "--help": ["--help"],
        "parse one": ["parse", "the cup on a table"],
        "parse a file": ["parse", f"--input={folder}/sentences.txt"],
        "generate": ["generate", f"--scene_graphs={folder}/graphs.json", f"--output={folder}/set"],
        "prepare": ["prepare", *bench.flags("mganet")],
        "prepare with a ResNet": ["prepare", *few, *resnet],
    }
    for what, arguments in commands.items():
        bench.report(what, of_command(*arguments))


def time_model_commands(bench: Bench, model: str) -> None:
    for cache in ("cold", "cached"):
        run = bench.folder / f"{model}-{cache}"
        metrics = run / "metrics.jsonl"
        wait = of_command("train", *bench.flags(model), f"--workdir={run}", first_output=metrics)
        lines = map(json.loads, metrics.read_text().splitlines())
        rates = [line["train/steps_per_second"] for line in lines if "train/loss" in line]
        wait["steps_per_second"] = round(statistics.median(rates), 1)
        bench.report(f"train, {cache}", wait, model)
    image = [f"--image={bench.folder}/image.jpg", f"--boxes={bench.folder}/boxes.json"]
    predict = ["predict", *image, "--expression=the cube left of the red ball"]
    commands = {
        "eval": ["eval", f"--predictions={run}.json"],
        "score": ["score", f"--predictions={run}.json"],
        "predict, cold": predict,
        "predict, cached": predict,
        "export": ["export", "--format=safetensors", f"--output={run}-export"],
    }
    for what, arguments in commands.items():
        bench.report(what, of_command(*arguments, f"--workdir={run}"), model)


def time_calls(bench: Bench, models: list[str]) -> None:
    """One session, as in a notebook, with the caches that the commands have filled."""
    from refexp.config_files import load_config
    from refexp_core.text.parser import parse

    folder = bench.folder
    sentences = (folder / "sentences.txt").read_text().splitlines()
    bench.report(
        "parse a file", of_call(lambda: sum(1 for _ in map(parse, sentences))), "", "python"
    )

    def time_model(model: str) -> None:
        def report(what: str, call: Any) -> None:
            bench.report(what, of_call(call), model, "python")

        run, config = folder / model, load_config(f"{model}:shapes,small", bench.fields())
        report("train, cached", lambda: refexp.train(config, run))
        report("eval", lambda: refexp.evaluate(run))
        predictor = refexp.load(run)
        image = predictor.encode(folder / "image.jpg", folder / "boxes.json")
        report("predict, cached", lambda: predictor.predict(image, "the cube left of the ball"))
        report("predict, warm", lambda: predictor.predict(image, "the ball behind the red cube"))
        output = folder / f"{model}-export"
        report("export", lambda: refexp.export_run(run, format="safetensors", output=output))

    for model in models:
        time_model(model)


def time_bundled(bench: Bench, formats: list[str]) -> None:
    for what, wait in photo_waits.of_commands(bench.folder / "photographs", bench.folder, formats):
        bench.report(what, wait, "bundled")
    for format in ("", *formats):
        in_new_process(time_bundled_calls, bench, format)


def time_bundled_calls(bench: Bench, format: str) -> None:
    export = bench.folder / format if format else None
    for what, wait in photo_waits.of_calls(bench.folder / "photographs", export):
        bench.report(what, wait, "bundled", format or "python")


def in_new_process(function: Any, *arguments: Any) -> None:
    """Keeps this one small: a command's peak memory counts that of the process that starts it."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(function, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--models", nargs="*", default=["mganet", "sgmn", "logic"])
    parser.add_argument("--exports", nargs="*", default=["onnx", "torch"])
    parser.add_argument("--seed", type=int, default=41)
    flags = parser.parse_args()
    downloads = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "huggingface").expanduser()
    os.environ.setdefault("HF_HOME", str(downloads))
    for size in flags.sizes:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_CACHE_HOME"] = folder
            bench = Bench(Path(folder), size, flags.seed)
            in_new_process(write_inputs, bench)
            time_data_commands(bench)
            for model in flags.models:
                time_model_commands(bench, model)
            in_new_process(time_calls, bench, flags.models)
            time_bundled(bench, flags.exports)


if __name__ == "__main__":
    main()
