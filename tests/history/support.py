"""Programs to run, pages to ask, and logs to make up."""

import contextlib
import csv
import http.client
import json
import os
import re
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

HERE = Path(__file__).resolve().parent
REAL_LOGS = HERE.parents[2] / "shared" / "eventlogs"
POOLS = HERE / "spark" / "pools.xml"
FAIR = {"spark.scheduler.mode": "FAIR", "spark.scheduler.allocation.file": str(POOLS)}
HOSTILE = '<img src=x onerror="document.title=\'run\'">"\\\t\ufffd\xe9'  # as in workloads.c
EPOCH_MS = 1_700_000_000_000
PATIENCE_S = 120

Json = dict[str, Any]
T = TypeVar("T")


def flags(settings: Json) -> list[str]:
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


def run(program: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    command = [os.environ[program], *map(str, arguments)]
    return subprocess.run(
        command, input="", capture_output=True, errors="replace", timeout=PATIENCE_S
    )


def replay(log: Path, *arguments: object) -> list[dict[str, str]]:
    done = run("STAGECUE", "replay", log, "--tsv", *arguments)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(done.stdout.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


def eventually(look: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE_S
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return seen


def events_of(log: Path) -> list[Json]:
    return [json.loads(line) for line in log.read_bytes().splitlines()]


class Page:
    def __init__(self, process: "subprocess.Popen[str]", announcement: str) -> None:
        found = re.search(r"http://127\.0\.0\.1:(\d+)/", announcement)
        assert found, announcement
        self.process, self.url, self.port = process, found[0], int(found[1])

    def fetch(self, path: str, method: str = "GET", **headers: str) -> tuple[int, Json, bytes]:
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        with contextlib.closing(link):
            link.request(method, path, headers=headers)
            response = link.getresponse()
            return response.status, dict(response.headers), response.read()

    def api(self, path: str) -> Any:
        status, _, body = self.fetch(f"/api/{path}")
        assert status == 200, (status, body)
        return json.loads(body)


@contextlib.contextmanager
def serving(program: str, *arguments: object) -> Iterator[Page]:
    """The page of `stagecue ui`, or of a workload that is ready. Either must end cleanly."""
    command = [os.environ[program], *map(str, arguments)]
    if not any("spark.ui.port=" in word for word in command):
        command += flags({"spark.ui.port": 0})
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        assert process.stdout and process.stderr
        try:
            line = process.stdout.readline()
            yield Page(process, line if "http" in line else process.stderr.readline())
        finally:
            if program == "STAGECUE":
                process.terminate()
            complaints = process.communicate(timeout=PATIENCE_S)[1]
        assert process.returncode == 0, complaints


def showing(log: Path, **settings: object) -> contextlib.AbstractContextManager[Page]:
    return serving("STAGECUE", "ui", log, *flags(settings))


def watching(*workload: object, **settings: object) -> contextlib.AbstractContextManager[Page]:
    settings = {"spark.master": "local[2]", "spark.ui.enabled": "true", **settings}
    return serving("WORKLOADS", *workload, *flags(settings))


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.logs = self.folder / "logs"
        self.logging = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": self.logs}

    def record(self, *workload: object, **settings: object) -> tuple[Path, list[list[str]]]:
        """The log of a workload, and its listener's account."""
        before = set(self.logs.glob("*"))
        done = run("WORKLOADS", *workload, *flags({**self.logging, **settings}))
        self.assertEqual(done.returncode, 0, done.stderr)
        [log] = set(self.logs.glob("*")) - before
        return log, [line.split() for line in done.stdout.splitlines()]

    def save(self, log: "Log | bytes", name: str = "log") -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(log if isinstance(log, bytes) else log.text())
        return path


class Log:
    """A log as Spark 3.2 would write it. Times are milliseconds from the application's start."""

    def __init__(self, cores: int = 2, **properties: str) -> None:
        self.events: list[tuple[float, Json]] = []
        self.stages: dict[int, Json] = {}
        self.tasks = 0
        self.add(0, "LogStart", {"Spark Version": "3.2.0"})
        self.add(0, "EnvironmentUpdate", {"Spark Properties": properties})
        self.add(0, "ApplicationStart", {"App Name": "made", "App ID": "a", "Timestamp": EPOCH_MS})
        if cores:
            self.executor("1", cores)

    def add(self, at: float, name: str, fields: Json) -> None:
        self.events.append(
            (at, {"Event": name if "." in name else f"SparkListener{name}", **fields})
        )

    def executor(self, name: str, cores: int, start: int = 0, end: int | None = None) -> None:
        info = {"Executor Info": {"Host": f"host-{name}", "Total Cores": cores}}
        self.add(
            start, "ExecutorAdded", {"Timestamp": EPOCH_MS + start, "Executor ID": name, **info}
        )
        if end is not None:
            loss = {"Timestamp": EPOCH_MS + end, "Executor ID": name, "Removed Reason": "gone"}
            self.add(end, "ExecutorRemoved", loss)

    def define(self, stage: int, *parents: int, rdd: int | None = None, size: int = 1) -> int:
        self.stages[stage] = {
            "Stage ID": stage,
            "Stage Name": f"stage {stage}",
            "Number of Tasks": size,
            "Parent IDs": parents,
            "RDD Info": [{"RDD ID": stage if rdd is None else rdd}],
        }
        return stage

    def job(
        self, job: int, start: int, end: int | None, *stages: int, pool: str = "", error: str = ""
    ) -> None:
        infos = [self.stages.get(stage) or self.stages[self.define(stage)] for stage in stages]
        times = {"Submission Time": EPOCH_MS + start, "Stage Infos": infos}
        properties = {"Properties": {"spark.scheduler.pool": pool} if pool else {}}
        self.add(start, "JobStart", {"Job ID": job, **times, **properties})
        result = {
            "Result": "JobFailed" if error else "JobSucceeded",
            "Exception": {"Message": error},
        }
        if end is not None:
            ending = {"Job ID": job, "Completion Time": EPOCH_MS + end, "Job Result": result}
            self.add(end + 0.5, "JobEnd", ending)

    def run(
        self,
        stage: int,
        *tasks: tuple[Any, ...],
        attempt: int = 0,
        error: str = "",
        is_map: bool = False,
    ) -> None:
        """Each task is its index, start and end, and perhaps a reason, an executor and True if it
        is speculative."""
        start, end = min(task[1] for task in tasks), max(task[2] for task in tasks)
        info = {**self.stages[stage], "Stage Attempt ID": attempt}
        info["Submission Time"] = EPOCH_MS + start
        self.add(start, "StageSubmitted", {"Stage Info": info})
        kind = "ShuffleMapTask" if is_map else "ResultTask"
        for task in tasks:
            self.task({"Stage ID": stage, "Stage Attempt ID": attempt, "Task Type": kind}, *task)
        ending = {"Completion Time": EPOCH_MS + end, **({"Failure Reason": error} if error else {})}
        self.add(end, "StageCompleted", {"Stage Info": {**info, **ending}})

    def task(
        self,
        stage: Json,
        index: int,
        start: int,
        end: int,
        reason: str = "Success",
        executor: str = "1",
        speculative: bool = False,
    ) -> None:
        self.tasks += 1
        info = {"Task ID": self.tasks, "Index": index, "Launch Time": EPOCH_MS + start}
        more = {"Executor ID": executor, "Locality": "NODE_LOCAL", "Speculative": speculative}
        self.add(start, "TaskStart", {**stage, "Task Info": {**info, **more}})
        ended = {**info, **more, "Finish Time": EPOCH_MS + end}
        why = {"Reason": reason, "Description": "it broke"}
        self.add(end, "TaskEnd", {**stage, "Task End Reason": why, "Task Info": ended})

    def named(self, name: str) -> list[Json]:
        return [event for _, event in self.events if event["Event"] == f"SparkListener{name}"]

    def drop(self, event: Json) -> None:
        self.events = [timed for timed in self.events if timed[1] is not event]

    def text(self) -> bytes:
        events = [event for _, event in sorted(self.events, key=lambda timed: timed[0])]
        return b"".join(
            json.dumps(event, separators=(",", ":")).encode() + b"\n" for event in events
        )
