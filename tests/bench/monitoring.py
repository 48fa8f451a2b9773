"""What the event log and the page cost, and how they bear a very large log."""

import contextlib
import http.client
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from engines import PROGRAMS, WORK, environment

VIEWS = ["application", "jobs", "executors", "failures", "timeline", "pools", "jobs/0"]
Verdict = Callable[[bool, str], str]


def start(program: str, *arguments: object) -> "subprocess.Popen[str]":
    command, pipe = [str(word) for word in (PROGRAMS / program, *arguments)], subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, env=environment())


def look_at_page(announcement: str) -> float:
    """Asks for all that a browser does, and gives the seconds that took."""
    began = time.perf_counter()
    address = announcement.split("//")[1].strip("/\n")
    with contextlib.closing(http.client.HTTPConnection(address)) as link:
        for view in VIEWS:
            link.request("GET", f"/api/{view}")
            link.getresponse().read()
    return time.perf_counter() - began


def spin(tasks: int, micros: int, logs: str | None = None, page: bool = False) -> float:
    settings = [f"spark.eventLog.enabled={bool(logs)}", f"spark.eventLog.dir={logs}"]
    settings += [f"spark.ui.enabled={page}", "spark.ui.port=0", "spark.master=local[2]"]
    with start("spin", tasks, micros, *(f"--conf={each}" for each in settings)) as process:
        assert process.stderr is not None
        announcement = process.stderr.readline() if page else ""
        while page and process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
            with contextlib.suppress(OSError, http.client.HTTPException):  # It may just have ended.
                look_at_page(announcement)
        seconds, complaints = process.communicate()
    if process.returncode != 0 or complaints:
        raise SystemExit(f"spin gave status {process.returncode}: {complaints}")
    return float(seconds)


def peak_mb(process: "subprocess.Popen[str]") -> float:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{process.args!r} gave status {process.returncode}")
    return usage.ru_maxrss * 1024 / 1e6


def rate_lost(tasks: int, runs: int, verdict: Verdict) -> None:
    with tempfile.TemporaryDirectory(dir=WORK) as logs:
        pairs = [(spin(tasks, 1000), spin(tasks, 1000, logs, page=True)) for _ in range(runs)]
    off, on = (tasks / statistics.median(seconds) for seconds in zip(*pairs, strict=True))
    lost = 1 - on / off
    figures = f"{off:,.0f} /s; with log and page on, and watched, {on:,.0f} /s: {lost:.1%} lost"
    print(f"1 ms tasks: {figures}; {verdict(lost <= 0.1, 'at most 10 %')}")


def large_log(tasks: int, verdict: Verdict) -> None:
    with tempfile.TemporaryDirectory(dir=WORK) as logs:
        spin(tasks, 0, logs)
        [log] = Path(logs).iterdir()
        print(f"a log of {tasks:,} tasks, {log.stat().st_size / 1e6:,.0f} MB:")
        for command in ("ui", "--conf=spark.ui.port=0"), ("replay", "--tsv"):
            began = time.perf_counter()
            with start("stagecue", *command, log) as process:
                assert process.stdout is not None
                line = process.stdout.readline()
                figures = f"{time.perf_counter() - began:.1f} s"
                if "http" in line:
                    figures += f" to load, {1000 * look_at_page(line):.0f} ms for the whole page"
                    process.terminate()
                peak = peak_mb(process)
            outcome = verdict(peak < 500, "under 500 MB")
            print(f"  stagecue {command[0]}: {figures}, peak {peak:.0f} MB; {outcome}")
