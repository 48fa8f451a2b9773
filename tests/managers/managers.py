"""What the tests of real cluster managers share. Each file runs as root, in namespaces of its own:
nothing that it starts can reach the machine's network or outlive it."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "cluster"))
os.environ.setdefault("CLUSTER_PATIENCE_S", "300")

from cluster import (  # noqa: E402
    DRIVER,
    PATIENCE_S,
    STAGECUE,
    ClusterTest,
    as_flags,
    until,
)

CACHE = Path(os.environ.get("STAGECUE_CACHE", Path.home() / ".cache/stagecue"))
ISOLATED = ["unshare", "--net", "--uts", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child"]

WORDS_JOB = """
name: words
stages:
  split: {foreach: [a b a, b c, a], run: "echo $ITEM | tr ' ' '\\\\n'"}
  count: {from: split, shuffle: 2, run: "uniq -c | tr -d ' '"}
"""
PYTHON_JOB = """
from stagecue import SparkContext
with SparkContext() as context:
    pairs = context.parallelize(range(1000), 4).map(lambda n: (n % 3, n))
    print(context.master, sorted(pairs.reduceByKey(lambda a, b: a + b).collect()))
"""


def run(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def succeeds(*command):
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def slowly_until(condition, what):
    """For conditions that cost a process each."""
    return until(lambda: condition() or time.sleep(0.5), what)


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            yield path.read_text(errors="replace")


def key_in(script):
    return shlex.split(re.search(r" cue_key=(\S+)", script)[1])[0]


def write_program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def main(surround=contextlib.nullcontext, flags=()):
    """Runs the calling file again, isolated, under a shell that reaps orphans."""
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if "MANAGERS_HOME" in os.environ:
        run("sh", "-ec", "ip link set lo up; hostname localhost; mount -t tmpfs run /run")
        run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # or names do not resolve
        unittest.main()
    if os.geteuid() != 0 or not succeeds(*ISOLATED, "true"):
        sys.exit("NOT RUN: this test needs root, and namespaces")
    with tempfile.TemporaryDirectory(prefix="stagecue-") as home, surround():
        command = [*ISOLATED, *flags, "sh", "-c", '"$@"; exit', "sh", sys.executable, "-B"]
        status = subprocess.call([*command, *sys.argv], env={**os.environ, "MANAGERS_HOME": home})
    sys.exit(status)


class ManagerTest(ClusterTest):
    """A subclass gives `master`, `settings`, start_daemons and what_is_left."""

    @classmethod
    def setUpClass(cls):
        cls.home = Path(os.environ["MANAGERS_HOME"])
        tempfile.tempdir = str(cls.home)
        cls.daemons = {}
        try:
            cls.start_daemons()
        except BaseException:
            for name in cls.daemons:
                print(f"---- {name}\n{(cls.home / f'{name}.log').read_text()[-3000:]}")
            raise

    @classmethod
    def daemon(cls, name, *command):
        with (cls.home / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        cls.daemons[name] = process
        cls.addClassCleanup(process.wait)
        cls.addClassCleanup(process.kill)

    def all_settings(self, more=None):
        return {"spark.driver.host": "127.0.0.1", **self.settings(), **dict(more or {})}

    def start(self, settings=None, master=None):
        with contextlib.chdir(self.folder):
            return self.driver(master or self.master, self.all_settings(settings))

    def finish(self, *command):
        process = self.spawn(*command, cwd=self.folder, stdout=subprocess.PIPE)
        output = process.communicate(timeout=PATIENCE_S)[0]
        self.assertEqual(process.returncode, 0)
        return output

    def assert_cannot_start(self, pattern, settings=None, master=None):
        driver = self.start({"spark.executor.instances": 1, **(settings or {})}, master)
        self.assert_fails(driver.start_job(), pattern)
        self.assertEqual(driver.stop(), 0)
        self.assert_nothing_is_left()

    def assert_nothing_is_left(self):
        def ours():
            return [line for line in command_lines() if DRIVER in line or str(self.folder) in line]

        slowly_until(lambda: not self.what_is_left(), "the manager to have nothing of ours")
        slowly_until(lambda: not ours(), "our processes to end")
        until(lambda: not any(self.scratch.iterdir()), "the scratch folders to go")
        self.assertEqual(list(self.folder.glob("stagecue-*")), [])

    def hold_reducers(self, driver):
        driver.expect("joined", 2)
        job = driver.start_job(reduce="hold")
        job.await_starts("reduce", 2)
        return job


class Everywhere:
    """The tests that every manager must pass. A subclass also gives kill_executor."""

    def test_a_shuffle_survives_an_executor_killed_through_the_manager(self):
        driver = self.start()
        job = self.hold_reducers(driver)
        self.kill_executor(job)
        driver.expect("lost")
        driver.expect("joined", 3)
        job.release()
        self.assert_right(job)
        self.assertGreater(len(job.starts("reduce")), 4)
        self.assertEqual(driver.stop(), 0)
        self.assert_nothing_is_left()

    def test_nothing_outlives_a_killed_driver(self):
        driver = self.start(self.more_than_fit)
        self.hold_reducers(driver)
        self.assertTrue(self.what_is_left())
        os.killpg(driver.pid, signal.SIGKILL)
        self.assert_nothing_is_left()

    def test_a_missing_program_fails_the_job_with_the_shells_words(self):
        self.assert_cannot_start(
            "failed to start 3 times.*/no/such/program: not found",
            {"stagecue.worker.program": "/no/such/program"},
        )

    def test_a_wrapped_program_runs_a_job_that_was_waiting(self):
        """Also shows how long that took, apart from the manager's own delay."""
        stamp = self.folder / "started"
        wrapper = write_program(self.folder / "wrapper", f": >{stamp}; exec {DRIVER}")
        driver = self.start({"spark.executor.instances": 1, "stagecue.worker.program": wrapper})
        job = driver.start_job(maps=1, reduces=0)
        self.assert_right(job)
        delay_s = (job.folder / "log").stat().st_mtime - stamp.stat().st_mtime
        print(f"(from process start to first task: {delay_s * 1000:.0f} ms) ", file=sys.stderr)
        self.assertEqual(driver.stop(), 0)
        self.assert_nothing_is_left()

    def test_a_job_file_runs(self):
        (self.folder / "job.yaml").write_text(WORDS_JOB)
        flags = as_flags(self.all_settings({"spark.master": self.master}))
        output = self.finish(STAGECUE, "run", "job.yaml", *flags)
        self.assertEqual(sorted(output.split()), ["1c", "2b", "3a"])
        self.assert_nothing_is_left()

    @unittest.skipUnless("STAGECUE_PYTHON" in os.environ, "the Python package was not built")
    def test_a_python_job_runs(self):
        (self.folder / "job.py").write_text(PYTHON_JOB)
        flags = as_flags(self.all_settings({"spark.master": self.master}))
        output = self.finish(os.environ["STAGECUE_PYTHON"], "-m", "stagecue", *flags, "job.py")
        self.assertEqual(output, f"{self.master} [(0, 166833), (1, 166167), (2, 166500)]\n")
        self.assert_nothing_is_left()


class Submitting:
    """The tests of a manager that can run the driver too."""

    def submit(self, *command):
        flags = as_flags(self.all_settings({"spark.executor.instances": 1}))
        return self.spawn(
            STAGECUE, "submit", "--master", self.master, *flags, "--", *command, cwd=self.folder
        )

    def test_a_submitted_driver_runs_inside_the_cluster(self):
        (self.folder / "job.yaml").write_text(WORDS_JOB)
        name = "it's $HOME; é"
        script = f'{STAGECUE} run job.yaml >"$1" && env >environment'
        self.assertEqual(self.submit("sh", "-c", script, "sh", name).status(), 0)
        self.assertEqual(sorted((self.folder / name).read_text().split()), ["1c", "2b", "3a"])
        self.assertIn(self.sign_of_being_inside, (self.folder / "environment").read_text())
        self.assert_nothing_is_left()

    def test_a_submitted_driver_that_fails_fails_its_submitter(self):
        self.assertEqual(self.submit("false").status(), 1)
