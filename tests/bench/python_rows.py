"""The Python package beside PySpark, Ray, Dask and ProcessPoolExecutor, by the shared workloads."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import checksums
import engines
from engines import PYSPARK, REFERENCE, ROOT, WORK

VENV = WORK / "python"
INSTALLED = "STAGECUE_BENCH_INSTALLED"
PEERS = [PYSPARK, "ray", "dask[distributed]", "psutil"]

# For each of measure.py's figures: its unit, and what to multiply it by.
UNITS = {
    "wall_seconds": ("ms", 1000),
    "seconds": ("ms", 1000),
    "tasks_per_second": ("/s", 1),
    "idle_pss_mib": ("MiB", 1),
}


class Side(NamedTuple):
    script: str
    engine: str
    items: int | None = None


class Row(NamedTuple):
    title: str
    workload: str
    figure: str
    goal: float | None
    ours: Side
    theirs: Side


RDD, SPARK = Side("rdd", "stagecue"), Side("rdd", "pyspark")
EXECUTOR = Side("futures", "stagecue")
MANY_TASKS, MANY_CALLS = RDD._replace(items=100_000), EXECUTOR._replace(items=100_000)
RATE = "tasks_per_second"

ROWS = {
    "py-cold": [Row("start to exit", "cold", "wall_seconds", 25, RDD, SPARK)],
    "py-idle": [Row("idle memory", "idle", "idle_pss_mib", 8, RDD, SPARK)],
    "py-tasks": [
        Row("RDD tasks", "tasks", RATE, 25, MANY_TASKS, Side("futures", "ray", 8000)),
        Row("RDD tasks", "tasks", RATE, None, MANY_TASKS, Side("futures", "dask", 4000)),
    ],
    "py-executor": [
        Row("Executor", "tasks", RATE, 5, MANY_CALLS, Side("futures", "processpool", 20_000))
    ],
    "py-latency": [
        Row(
            "one call",
            "latency",
            "seconds",
            3,
            EXECUTOR._replace(items=2000),
            Side("futures", "ray", 2000),
        )
    ],
    "py-wordcount": [Row("word count", "wordcount", "seconds", 2.5, RDD, SPARK)],
    "py-sort": [Row("sort", "sort", "seconds", 2.5, RDD, SPARK)],
    "py-pagerank": [Row("PageRank", "pagerank", "seconds", 8, RDD, SPARK)],
}


def install() -> None:
    """The peers once, and this checkout's package for every run, which may restart itself."""
    if os.environ.get(INSTALLED):
        return
    os.environ[INSTALLED] = "1"
    pip = [str(VENV / "bin" / "pip"), "install", "--quiet", "--disable-pip-version-check"]
    if not VENV.exists():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    subprocess.run([*pip, "scikit-build-core", *PEERS], check=True)
    subprocess.run([*pip, "--no-build-isolation", ROOT], check=True)


@functools.cache
def measure(side: Side, workload: str, runs: int, corpus: Path | None) -> dict[str, Any]:
    python = str(VENV / "bin" / "python")
    command = [python, str(REFERENCE / "measure.py"), f"--runs={runs}", "--", python, "-B"]
    command += [str(REFERENCE / f"{side.script}_workloads.py"), "--engine", side.engine, workload]
    command += [f"--count={side.items}"] if side.items else []
    command += [f"--corpus={corpus}"] if corpus else []
    done = subprocess.run(command, env=engines.environment(), cwd=WORK, stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(f"{workload} on {side.engine} failed")
    result: dict[str, Any] = json.loads(done.stdout)
    if side.items and result["checksum"] != checksums.of_items(side.items):
        sys.exit(f"{workload} on {side.engine} gave the wrong checksum")
    return result


def compare(
    name: str, runs: int, scaled: Callable[[int], int], corpus: Callable[[], Path | None]
) -> Iterator[tuple[str, str, list[float], list[float], float, float | None]]:
    """For each row: its title and unit, the median and range of each side, ratio and goal."""
    for row in ROWS[name]:
        text = corpus() if row.workload == "wordcount" else None
        sides = [s._replace(items=s.items and scaled(s.items)) for s in (row.ours, row.theirs)]
        results = [measure(side, row.workload, runs, text) for side in sides]
        if row.ours.items is None and results[0]["checksum"] != results[1]["checksum"]:
            sys.exit(f"{row.title}: the checksums of stagecue and {row.theirs.engine} differ")
        unit, factor = UNITS[row.figure]
        ours, theirs = (
            [factor * each for each in (result[row.figure], *result[f"{row.figure}_range"])]
            for result in results
        )
        ratio = ours[0] / theirs[0] if row.figure == RATE else theirs[0] / ours[0]
        yield f"{row.title} / {row.theirs.engine}", unit, ours, theirs, ratio, row.goal
