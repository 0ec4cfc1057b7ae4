"""The generator's rate and peak memory, on growing numbers of copies of some scene graphs.

python -m benchmarks.generate SCENE_GRAPHS.json... [--copies 1 10 100] [--workers 1]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def write_copies(sources: list[Path], copies: int, path: Path) -> None:
    """Each copy has other image ids, and so gets other expressions."""
    scenes = [item for source in sources for item in json.loads(source.read_bytes()).items()]
    with path.open("w") as file:
        separator = "{"
        for copy in range(copies):
            for image, scene in scenes:
                file.write(f"{separator}{json.dumps(f'{copy}_{image}')}:{json.dumps(scene)}")
                separator = ","
        file.write("}")


def measure(graphs: Path, output: Path, workers: int) -> dict[str, Any]:
    """Runs the command as a user would, start-up included."""
    flags = [f"--scene_graphs={graphs}", f"--output={output}", f"--workers={workers}"]
    start = time.perf_counter()
    command = [sys.executable, "-m", "refexp", "generate", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit("refexp generate failed")
    statistics = json.loads(printed)
    return {
        "workers": workers,
        "scenes": statistics["scenes"],
        "expressions": statistics["expressions"],
        "seconds": round(seconds, 1),
        "per_second_and_worker": round(statistics["expressions"] / seconds / workers),
        "largest_process_mb": round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)),
        "output_mb": round(sum(path.stat().st_size for path in output.rglob("*.*")) / 1e6),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10, 100])
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    for copies in arguments.copies:
        with tempfile.TemporaryDirectory() as folder:
            graphs = Path(folder, "graphs.json")
            write_copies(arguments.sources, copies, graphs)
            print(
                json.dumps(measure(graphs, Path(folder, "output"), arguments.workers)), flush=True
            )


if __name__ == "__main__":
    main()
