"""Trains the runs behind the tables of docs/results.md, records them, and rewrites the pages.

    python -m benchmarks.results [TABLE...] --data=EXCERPTS --workdir=runs/results --jobs=8

Without a table it takes all. Without a workdir it trains nothing, and only rewrites the pages.
"""

import argparse
import concurrent.futures
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.results import pages
from benchmarks.results.measure import measure
from benchmarks.results.recipes import RECIPES, ROOT
from benchmarks.results.record import RECORD, Job, Record, Run
from benchmarks.results.tables import TABLES, Table
from refexp import files
from refexp.cli.process import run_process, tune_memory
from refexp_core.errors import InputError


def current_commit() -> str:
    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()

    if changed := git("status", "--porcelain", "--", "*.py", "*.toml"):
        raise InputError(f"a figure names its commit, so first commit these: {changed}")
    return git("rev-parse", "--short", "HEAD")


def train_missing(
    tables: Sequence[Table], record: Record, data: Path, workdir: Path, jobs: int, keep: bool
) -> None:
    """Each run has a process of its own, and is in the record's file as soon as it ends."""
    commit = current_commit()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the runs may share a GPU
    running: dict[concurrent.futures.Future[Run], Job] = {}

    def is_due(job: Job) -> bool:
        done = job in record.runs and (keep or record.runs[job]["commit"] == commit)
        return not done and job not in running.values()

    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(
        jobs, spawn, tune_memory, max_tasks_per_child=1
    ) as pool:
        while True:
            wanted = dict.fromkeys(job for table in tables for job in pages.needed(table, record))
            for job in list(filter(is_due, wanted))[: jobs - len(running)]:
                running[pool.submit(measure, job, data, workdir / commit)] = job
            if not running:
                return
            for ended in concurrent.futures.wait(running, return_when="FIRST_COMPLETED").done:
                job = running.pop(ended)
                record.add(
                    job.name, RECIPES[job.name].settings(), ended.result() | {"commit": commit}
                )
                record.save(RECORD)
                print(f"recorded {job.folder}", file=sys.stderr)


def regenerate(flags: argparse.Namespace) -> None:
    if unknown := set(flags.tables) - TABLES.keys():
        raise InputError(f"unknown table {min(unknown)}; the tables are {', '.join(TABLES)}")
    if missing := [path for path in flags.merge if not path.is_file()]:
        raise InputError(f"the record {missing[0]} does not exist")
    if flags.jobs < 1:
        raise InputError("--jobs must be 1 or more")
    tables = {name: TABLES[name] for name in flags.tables or TABLES}
    record = Record(RECORD, *flags.merge)
    if flags.workdir:
        for name in record.outdated():
            record.forget(name)
        data, workdir = flags.data.absolute(), flags.workdir.absolute()
        train_missing(list(tables.values()), record, data, workdir, flags.jobs, flags.keep)
    record.save(RECORD)
    for page in {table.page for table in TABLES.values()}:
        files.write_text(ROOT / page, pages.updated(page, (ROOT / page).read_text(), record))
    if lacking := [name for name, table in TABLES.items() if not pages.is_complete(table, record)]:
        print(
            f"these tables lack runs, and are as they were: {', '.join(lacking)}", file=sys.stderr
        )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(TABLES))
    parser.add_argument("--data", type=Path, default=Path("data"), help="the excerpts' folder")
    parser.add_argument("--workdir", type=Path, help="for the runs; the same command resumes")
    parser.add_argument("--jobs", type=int, default=1, help="how many runs train at once")
    parser.add_argument("--keep", action="store_true", help="keep the runs of earlier commits")
    parser.add_argument(
        "--merge", type=Path, action="append", default=[], help="another machine's runs.jsonl"
    )
    flags = parser.parse_args()
    run_process(lambda: regenerate(flags))


if __name__ == "__main__":
    main()
