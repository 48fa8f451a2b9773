"""The command line: shell commands beside xargs, GNU parallel and HyperQueue, and the server."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import engines
from engines import PROGRAMS, WORK

STAGECUE = str(PROGRAMS / "stagecue")
HYPERQUEUE = "hyperqueue==0.27.0"
HYPERQUEUE_PYTHON = WORK / "hyperqueue" / "bin" / "python"

# Timed from submitting to the end, with the worker warm and no output files: its best case. Its
# client notices the end only at whole seconds, so a last command reads the clock.
HYPERQUEUE_SCRIPT = """
import sys, tempfile, time
from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig

two_cores = WorkerConfig(cores=2)
with LocalCluster(worker_config=two_cores) as cluster, tempfile.NamedTemporaryFile() as clock:
    client = cluster.client()
    for count in 2, int(sys.argv[1]):
        job = Job()
        tasks = [job.program(["sh", "-c", "true"], stdout=None, stderr=None) for _ in range(count)]
        job.program(["date", "+%s%N"], stdout=clock.name, stderr=None, deps=tasks)
        start_ns = time.time_ns()
        assert client.wait_for_jobs([client.submit(job)])
    print((int(clock.read()) - start_ns) / 1e9)
"""


def install_hyperqueue() -> None:
    if not HYPERQUEUE_PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", WORK / "hyperqueue"], check=True)
    pip = [str(HYPERQUEUE_PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, HYPERQUEUE], check=True)


@contextmanager
def job_file(foreach: str, command: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        path = Path(folder) / "job.yaml"
        path.write_text(f"stages:\n  work:\n    foreach: {foreach}\n    run: '{command}'\n")
        yield str(path)


def timed(command: list[str], stdin: str = "") -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=engines.environment(), cwd=WORK
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return time.perf_counter() - start, done


def with_stagecue(count: int) -> float:
    with job_file(f"{{range: {count}}}", "true") as path:
        seconds, done = timed([STAGECUE, "run", path, "--master", "local[2]"])
    if f"succeeded, {count}/{count} done, in" not in done.stderr:
        sys.exit(f"stagecue did not run {count} commands: {done.stderr}")
    return seconds


def with_xargs(count: int) -> float:
    return timed(["xargs", "-P2", "-n1", "sh", "-c", "true"], "x\n" * count)[0]


def with_parallel(count: int) -> float:
    return timed(["parallel", "-j2", "true"], "x\n" * count)[0]


def with_hyperqueue(count: int) -> float:
    _, done = timed([str(HYPERQUEUE_PYTHON), "-c", HYPERQUEUE_SCRIPT, str(count)])
    return float(done.stdout.split()[-1])


# Each peer, with the most that our time may be as a multiple of its own.
PEERS: dict[str, tuple[Callable[[int], float], float]] = {
    "xargs": (with_xargs, 1.25),
    "GNU parallel": (with_parallel, 0.25),
    "HyperQueue": (with_hyperqueue, 1),
}


def rates(count: int, runs: int) -> dict[str, list[float]]:
    """Commands a second. The programs take turns, so that a change in load hits all alike."""
    programs = {"stagecue": with_stagecue, **{name: run for name, (run, _) in PEERS.items()}}
    rounds = [{name: count / run(count) for name, run in programs.items()} for _ in range(runs)]
    return {name: [each[name] for each in rounds] for name in programs}


def first_task_ms(foreach: str, runs: int) -> float:
    """From the program's start to the clock that its first command reads."""
    delays = []
    for _ in range(runs):
        with job_file(foreach, "date +%s%N") as path:
            start_ns = time.time_ns()
            command = [STAGECUE, "run", path, "--master", "local[2]", "--quiet"]
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, env=engines.environment()
            ) as run:
                assert run.stdout is not None
                delays.append((int(run.stdout.readline()) - start_ns) / 1e6)
    return statistics.median(delays)


def holdings(pid: int) -> tuple[float, int]:
    """Resident megabytes and open descriptors, once the last client has been seen off."""
    time.sleep(0.5)
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 1e6, len(os.listdir(f"/proc/{pid}/fd"))


def server_holdings(jobs: int) -> list[tuple[float, int]]:
    """After a tenth of the jobs and after all, each from a client of its own, four at a time."""
    with job_file("[a, b]", "echo $ITEM") as path, tempfile.TemporaryDirectory() as folder:
        endpoint = f"ipc://{folder}/server"

        def submit(number: int) -> None:
            _, done = timed(
                [STAGECUE, "run", path, f"--server={endpoint}", f"--pool=p{number % 4}"]
            )
            if done.stdout != "a\nb\n":
                sys.exit(f"a job on the server printed {done.stdout!r}")

        command = [STAGECUE, "serve", "--listen", endpoint, "--master", "local[2]"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, env=engines.environment()) as server:
            try:
                assert server.stderr is not None
                next(line for line in server.stderr if b"serving at" in line)
                samples = []
                for count in jobs // 10, jobs - jobs // 10:
                    with ThreadPoolExecutor(4) as clients:
                        list(clients.map(submit, range(count)))
                    samples.append(holdings(server.pid))
                return samples
            finally:
                server.terminate()
