"""The package beside PySpark itself, which runs once, where there is only a loopback network."""

import os
import pickle
import subprocess
import sys
from collections import Counter
from itertools import chain
from pathlib import Path

import known
import programs
import pytest
from helpers import documented_methods

HERE = Path(__file__).parent
ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

pytestmark = pytest.mark.timeout(3600)


def ask(engine, folder):
    path = os.pathsep.join(filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")]))
    env = {"PYTHONPATH": path, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [*ISOLATED, "nice", sys.executable, HERE / "oracle.py", engine, folder / engine]
    subprocess.run(command, env=os.environ | env, cwd=folder, check=True)
    return pickle.loads((folder / engine).read_bytes())


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return ask("stagecue", tmp_path_factory.mktemp("ours"))


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    return ask("pyspark", tmp_path_factory.mktemp("theirs"))


def test_every_public_method_is_in_the_manual_with_the_same_arguments(ours, theirs):
    for kind, states in documented_methods().items():
        assert states.keys() == theirs["members"][kind].keys()
        for name, signature in theirs["members"][kind].items():
            if signature is not None and states[name] != "raises":
                assert ours["members"][kind][name] == signature, f"{kind}.{name}"


def test_the_known_values_are_pysparks(theirs):
    assert theirs["known"] == known.VALUES


def test_random_programs_give_the_same_partitions(ours, theirs):
    for seed, (mine, expected) in enumerate(zip(ours["programs"], theirs["programs"], strict=True)):
        program = programs.generate(seed)
        arrange = list if program.is_ordered else Counter
        assert len(mine) == len(expected), program.text
        assert arrange(chain(*mine)) == arrange(chain(*expected)), program.text
        if program.is_placed:
            assert [*map(arrange, mine)] == [*map(arrange, expected)], program.text
