"""Real drivers, executors and actors for a test to steer. driver.c and functions.c give the words
that describe a job. Every wait is for a condition, and running out of patience is a failure."""

import contextlib
import functools
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path
from types import SimpleNamespace

STAGECUE, DRIVER, PLUGIN = (os.environ[n] for n in ("STAGECUE", "CLUSTER_DRIVER", "CLUSTER_PLUGIN"))
PATIENCE_S = float(os.environ.get("CLUSTER_PATIENCE_S", "60"))

# For tests in which silence must be noticed. The others keep the default of two minutes, which is
# longer than their patience, and so show that they do not depend on it.
QUICK_TIMEOUT = {"spark.network.timeout": "3s", "spark.executor.heartbeatInterval": "200ms"}

# What a test starts dies with it, even if the test is killed.
MORTAL = ("setpriv", "--pdeathsig", "KILL")

# The words that decide a job's output. Any other is an order or a hint.
SHAPING = ("maps", "reduces", "gather", "records", "width", "share", "text")


def until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.005)
    return value


def parent_of(pid):
    """None if the process has ended."""
    try:
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return int(parent) if state != "Z" else None


def is_running(pid):
    return parent_of(pid) is not None


def as_flags(settings):
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


def as_line(words):
    return " ".join(f"{key.replace('_', '.')}={value}" for key, value in words.items()) + "\n"


def parse_notice(line):
    fields = dict(field.split("=", 1) for field in line.rstrip("\n").split("\t"))
    return SimpleNamespace(
        **{k: int(v) if v.lstrip("-").isdigit() else v for k, v in fields.items()}
    )


@functools.cache
def run_without_faults(line):
    with tempfile.TemporaryDirectory() as folder:
        command = [DRIVER, "--master", "local[2]"]
        output = subprocess.check_output(command, input=f"folder={folder} {line}", text=True)
    (result,) = [n for n in map(parse_notice, output.splitlines()) if n.kind == "result"]
    assert result.code == 0, result
    return result


class Process(subprocess.Popen):
    """Its standard error goes to a file, to be searched while it runs."""

    def __init__(self, command, errors, **options):
        self.error_file = errors
        with errors.open("w") as file:
            super().__init__([*MORTAL, *map(str, command)], stderr=file, text=True, **options)

    def said(self):
        return self.error_file.read_text(errors="replace")

    def status(self):
        return self.wait(PATIENCE_S)


class Driver(Process):
    def __init__(self, command, errors, **options):
        super().__init__(command, errors, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.notices = []
        self.jobs = []
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        with self.stdout:
            for line in self.stdout:
                self.notices.append(parse_notice(line))

    def seen(self, kind, **fields):
        wanted = {"kind": kind, **fields}.items()
        return [notice for notice in self.notices[:] if wanted <= vars(notice).items()]

    def expect(self, kind, times=1, **fields):
        def enough():
            assert self.poll() is None, f"the driver ended with status {self.returncode}"
            return len(self.seen(kind, **fields)) >= times

        until(enough, f"{times} of {kind} {fields}")
        return self.seen(kind, **fields)[times - 1]

    def start_job(self, **words):
        job = Job(self, words)
        self.jobs.append(job)
        self.stdin.write(as_line({"folder": job.folder, **words}))
        self.stdin.flush()
        return job

    def stop(self):
        self.stdin.close()
        return self.status()


class Job:
    def __init__(self, driver, words):
        self.driver, self.words, self.number = driver, words, len(driver.jobs) + 1
        self.folder = Path(tempfile.mkdtemp(dir=driver.error_file.parent))
        (self.folder / "log").touch()

    def starts(self, phase, partition=None):
        """The attempts that have begun, as the tasks themselves tell it."""
        rows = [line.split() for line in (self.folder / "log").read_text().split("\n")[:-1]]
        return [
            SimpleNamespace(partition=int(row[1]), task=int(row[2]), pid=int(row[3]))
            for row in rows
            if row[0] == phase and partition in (None, int(row[1]))
        ]

    def await_starts(self, phase, count=1, partition=None):
        until(lambda: len(self.starts(phase, partition)) >= count, f"{count} of {phase} to start")
        return self.starts(phase, partition)

    def partitions(self, phase):
        return sorted(start.partition for start in self.starts(phase))

    def release(self, phases=("map", "reduce")):
        for phase in phases:
            (self.folder / phase).touch()

    def cancel(self):
        (self.folder / "cancel").touch()

    def result(self):
        return self.driver.expect("result", self.number)


class ClusterTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="stagecue-cluster-"))
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.processes = []
        self.addCleanup(self.clear_up)

    def run(self, result=None):
        """Shows what every process said if the test fails."""
        before = len(result.failures + result.errors)
        self.transcript = ""
        super().run(result)
        if len(result.failures + result.errors) > before:
            print(self.transcript, flush=True)

    def clear_up(self):
        for process in reversed(self.processes):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self.transcript += f"---- {' '.join(process.args)}\n{process.said()}"
            if isinstance(process, Driver):
                self.transcript += "".join(f"{vars(n)}\n" for n in process.notices[-60:])
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.close()
        subprocess.run(["rm", "-rf", self.folder], check=False)
        self.assertNotRegex(self.transcript, "Sanitizer|runtime error:|Assertion ")

    def spawn(self, *command, kind=Process, variables=None, **options):
        errors = self.folder / f"errors-{len(self.processes)}"
        environment = {**os.environ, "TMPDIR": str(self.scratch), **(variables or {})}
        process = kind(command, errors, env=environment, start_new_session=True, **options)
        self.processes.append(process)
        return process

    def driver(self, master, settings=None, prefix=()):
        flags = as_flags(settings or {})
        driver = self.spawn(*prefix, DRIVER, "--master", master, *flags, kind=Driver)
        driver.expect("ready")
        return driver

    def local_cluster(self, executors, settings=None, cores=1):
        driver = self.driver(f"local-cluster[{executors},{cores},1024]", settings)
        driver.expect("joined", executors)
        return driver

    # ---- Executors that are started by hand ----

    def new_key(self, name):
        self.assertEqual(self.spawn(STAGECUE, "keygen", self.folder / name).status(), 0)
        return self.folder / name

    @functools.cached_property
    def key(self):
        return {"stagecue.keyFile": self.new_key("key")}

    def hold_port(self, host):
        """It stays bound, so that only a listener that is told of it can have it."""
        holder = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self.addCleanup(holder.close)
        holder.bind((host, 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return holder

    def new_address(self, host="127.0.0.1"):
        port = self.hold_port(host).getsockname()[1]
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    @functools.cached_property
    def address(self):
        return self.new_address()

    def tcp_driver(self, settings=None, **options):
        return self.driver(f"tcp://{self.address}", {**self.key, **(settings or {})}, **options)

    def executor(
        self, host, *flags, settings=None, code=("--plugin", PLUGIN), prefix=(), **options
    ):
        flags = ("--driver", self.address, "--cores", "1", "--host", host, *flags)
        settings = as_flags({**self.key, **(settings or {})})
        return self.spawn(*prefix, STAGECUE, "executor", *flags, *settings, *code, **options)

    def tcp_cluster(self, hosts, settings=None):
        driver = self.tcp_driver(settings)
        executors = [self.executor(host) for host in hosts]
        driver.expect("joined", len(hosts))
        return driver, executors

    # ---- Verdicts ----

    def assert_right(self, job):
        """The job gives what it gives in one process, with nothing going wrong."""
        shape = {key: value for key, value in job.words.items() if key in SHAPING}
        result, wanted = job.result(), run_without_faults(as_line(shape))
        self.assertEqual((result.code, result.message), (0, ""))
        self.assertGreater(wanted.count, 0)
        self.assertEqual((result.count, result.digest), (wanted.count, wanted.digest))

    def assert_fails(self, job, pattern):
        self.assertLess(job.result().code, 0)
        self.assertRegex(job.result().message, pattern)

    def assert_all_end(self, pids):
        self.assertTrue(pids)
        until(lambda: not any(map(is_running, pids)), f"processes {pids} to end")
