"""A folder to work in, and the stagecue program to run there."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
STAGECUE = os.environ.get("STAGECUE", "")
PATIENCE_S = 60
CLUSTER = "local-cluster[2,1,256]"

# Shell text. A gate holds a command until the test opens it.
LOG = 'echo "$STAGECUE_STAGE $ITEM" >> ran'
GATE = "until [ -e open ]; do sleep 0.02; done"
# Three processes that shrug off SIGTERM: a child, one in a session of its own, and an orphan.
STUBBORN = """trap '' TERM
linger='echo $$ >> pids; exec sleep 300'
sh -c "$linger" &
setsid sh -c "$linger" &
(setsid sh -c "$linger" &)
echo $$ >> pids
wait
"""

Process = subprocess.Popen[str]
Result = subprocess.CompletedProcess[str]


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def kill_survivors(pids: list[int]) -> None:
    for pid in filter(is_alive, pids):
        os.kill(pid, signal.SIGKILL)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Desk(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="run-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("SPARK_", "STAGECUE_"))}
        self.environment = {**kept, "XDG_RUNTIME_DIR": str(self.folder), "TMPDIR": str(self.folder)}

    def write(self, name: str, text: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def job(self, file: str = "job.yaml", **stages: dict[str, Any]) -> None:
        """JSON is YAML too. `reads` stands for `from`, which Python keeps for itself."""
        text = json.dumps({"stages": stages}, indent=1, ensure_ascii=False)
        self.write(file, text.replace('"reads":', '"from":'))

    def lines(self, name: str) -> list[str]:
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def take_log(self) -> list[str]:
        """What has run since the last call."""
        ran = sorted(line.strip() for line in self.lines("ran"))
        (self.folder / "ran").unlink(missing_ok=True)
        return ran

    def start(self, *arguments: str, **options: Any) -> Process:
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        settings: dict[str, Any] = {"stdin": subprocess.DEVNULL, **piped, **options}
        process = subprocess.Popen(
            [STAGECUE, *arguments],
            cwd=self.folder,
            env=self.environment,
            encoding="utf-8",
            errors="surrogateescape",
            **settings,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: Process, status: int = 0) -> Result:
        out, errors = process.communicate(timeout=PATIENCE_S)
        self.assertEqual(process.returncode, status, errors)
        return subprocess.CompletedProcess(process.args, status, out, errors)

    def stagecue(self, *arguments: str, status: int = 0) -> Result:
        return self.finish(self.start(*arguments), status)

    def begin(self, *arguments: str, master: str = "local[2]", **options: Any) -> Process:
        return self.start("run", "job.yaml", "--master", master, *arguments, **options)

    def go(self, *arguments: str, master: str = "local[2]", status: int = 0) -> Result:
        return self.finish(self.begin(*arguments, master=master), status)

    def until(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not holds():
            self.assertLess(time.monotonic(), deadline, "what was waited for never came")
            time.sleep(0.01)

    def await_stubborn(self) -> list[int]:
        self.until(lambda: len(self.lines("pids")) == 4)
        pids = [int(line) for line in self.lines("pids")]
        (self.folder / "pids").unlink()
        self.addCleanup(kill_survivors, pids)
        return pids

    def await_death(self, pids: list[int]) -> None:
        self.until(lambda: not any(map(is_alive, pids)))

    def tcp_master(self, *executor_flags: str) -> tuple[str, str, Process]:
        """The master's URL, the flag for its key, and an executor that waits for it."""
        address, key = f"127.0.0.1:{free_port()}", "--conf=stagecue.keyFile=key"
        if not (self.folder / "key").exists():
            self.stagecue("keygen", "key")
        executor = self.start("executor", "--driver", address, key, "--cores=2", *executor_flags)
        return f"tcp://{address}", key, executor
