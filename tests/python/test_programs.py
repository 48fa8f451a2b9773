from collections import Counter

import pytest
from programs import generate


def check(sc, seed):
    program = generate(seed)
    found = eval(program.text, {"sc": sc}).collect()
    arrange = list if program.is_ordered else Counter
    assert arrange(found) == arrange(program.records), f"seed {seed}: {program.text}"


def test_random_programs_give_what_plain_python_does(sc):
    for seed in range(400):
        check(sc, seed)


@pytest.mark.parametrize("master", ["local", "local-cluster[2,1,512]"])
def test_they_do_so_on_other_masters(start, master):
    sc = start(master, {"spark.python.worker.memory": "1k", "spark.default.parallelism": 3})
    for seed in range(1000, 1060):
        check(sc, seed)
