"""Runs one workload on stagecue or on JVM Spark, and checks its answer."""

import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build" / "bin"
WORK = ROOT / "build" / "bench"
REFERENCE = ROOT.parent / "shared" / "bench"
SPARK = REFERENCE / "jvm" / "run.sh"
PYSPARK = "pyspark==4.1.2"


@dataclass(frozen=True)
class Workload:
    name: str
    checksum: int
    count: int | None = None
    corpus: Path | None = None
    master: str = "local[2]"
    conf: str | None = None


@dataclass(frozen=True)
class Run:
    seconds: float  # of the work, as the program timed it
    wall_seconds: float  # from start to exit
    peak_mb: float  # resident, of the largest process; never below this script's own


def stagecue_command(work: Workload) -> list[str]:
    command = [str(PROGRAMS / "bench"), work.name, "--master", work.master]
    for flag, value in ("--count", work.count), ("--corpus", work.corpus), ("--conf", work.conf):
        if value is not None:
            command += [flag, str(value)]
    return command


def floor_command(work: Workload) -> list[str]:
    return [str(PROGRAMS / "floor"), work.master, str(work.count)]


def spark_command(work: Workload) -> list[str]:
    arguments = [str(value) for value in (work.count, work.corpus) if value is not None]
    return [str(SPARK), work.master, work.name, *arguments]


def environment() -> dict[str, str]:
    """This process's, without the user's own Spark settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_")}
    return {**kept, "BUILD_DIR": str(WORK), "PYTHON": str(WORK / "venv" / "bin" / "python")}


def install_spark() -> None:
    if (WORK / "bench.jar").exists():
        return
    print(f"installing {PYSPARK} for its jars", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", WORK / "venv"], check=True)
    subprocess.run([WORK / "venv" / "bin" / "pip", "install", "--quiet", PYSPARK], check=True)
    subprocess.run([SPARK, "build"], env=environment(), check=True)


def run(command: list[str], checksum: int) -> Run:
    """Exits if the command fails or its checksum is wrong: such a run has no figure."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(), cwd=WORK) as process:
        assert process.stdout is not None
        lines = [line for line in process.stdout if line.startswith(b"{")]
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0 or not lines:
        sys.exit(f"{shlex.join(command)} gave no result, and status {process.returncode}")
    result = json.loads(lines[-1])
    if result["checksum"] != checksum:
        sys.exit(f"{shlex.join(command)} gave the checksum {result['checksum']}, not {checksum}")
    return Run(result["seconds"], wall_seconds, usage.ru_maxrss * 1024 / 1e6)
