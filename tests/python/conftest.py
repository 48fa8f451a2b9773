import subprocess
import sys
import textwrap

import pytest
from helpers import Program
from stagecue import SparkConf, SparkContext

CONF = SparkConf().setMaster("local[2]").setAppName("tests")


@pytest.fixture
def sc():
    """One context serves test after test, unless a test needs its own."""
    return SparkContext.getOrCreate(CONF)


@pytest.fixture
def start():
    """Makes a context of the test's own."""

    def stop():
        if (active := SparkContext._active()) is not None:
            active.stop()

    def make(master="local[2]", settings=None):
        stop()
        return SparkContext(master, conf=SparkConf().setAll((settings or {}).items()))

    yield make
    stop()


@pytest.fixture
def launch(tmp_path):
    """Starts a script in a process group of its own, with its scratch folders in tmp_path."""
    started = []

    def begin(source, *before, **options):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source))
        started.append(Program([sys.executable, *before, script], tmp_path, **options))
        return started[-1]

    yield begin
    for program in started:
        program.kill()
        program.wait()


@pytest.fixture
def run(launch):
    """Runs a script to its end, which must be quiet and clean, and gives what it printed."""

    def finish(source, *before):
        program = launch(source, *before)
        printed, complaints = program.communicate()
        if program.returncode != 0 or complaints:
            raise subprocess.SubprocessError(f"status {program.returncode}: {complaints}")
        assert program.leftovers() == []
        return printed

    return finish
