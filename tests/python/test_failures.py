import os
import pickle
import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import blocks, eventually, hang, is_alive, pid_in
from stagecue import Executor, TaskContext
from stagecue.errors import JobCancelled, JobFailed


class Awkward(Exception):
    def __init__(self, code, *, hint):
        super().__init__(f"code {code}")
        self.hint = hint


def raising(error):
    def fail(number):
        if number == 3:
            raise error()

    return fail


def test_a_task_raises_its_own_exception_with_its_traceback(start):
    sc = start("local[2,2]")
    with pytest.raises(KeyError) as caught:
        sc.range(4, numSlices=4).keyBy(raising(lambda: KeyError("k" * 9000))).groupByKey().count()
    assert caught.value.args == ("k" * 9000,)
    cause = str(caught.value.__cause__)
    assert "stage 0, partition 3, attempt 1" in cause and "failed 2 times" in cause
    assert "raise error()" in cause


def test_exceptions_that_pickle_badly_still_arrive(sc):
    def attempt(error):
        sc.range(4).foreach(raising(error))

    with pytest.raises(Awkward, match="code 7") as caught:
        attempt(lambda: Awkward(7, hint="h"))
    assert caught.value.hint == "h"
    with pytest.raises(ValueError, match="lock"):
        attempt(lambda: ValueError(threading.Lock()))
    with pytest.raises(JobFailed, match="SystemExit: 2"):
        attempt(lambda: SystemExit(2))
    with pytest.raises(RuntimeError, match="StopIteration"):
        attempt(StopIteration)


def test_records_of_the_wrong_shape_are_shown(sc):
    with pytest.raises(TypeError, match="pair, not 0"):
        sc.range(1).groupByKey().count()
    with pytest.raises(ValueError, match=r"pair, not \(1, 2, 3\)"):
        sc.parallelize([(1, 2, 3)]).partitionBy(1).count()
    with pytest.raises(TypeError, match="unhashable"):
        sc.parallelize([([], 1)]).partitionBy(2).count()
    with pytest.raises(ValueError, match="same number of records"):
        sc.range(2).zip(sc.range(3)).count()
    with pytest.raises(RuntimeError, match="status 1"):
        sc.range(2).pipe("false", checkCode=True).count()


def test_a_job_never_gets_the_results_of_a_cancelled_one(sc):
    with Executor(context=sc) as executor:
        for turn in range(60):
            for future in [executor.submit(str, "stale") for _ in range(turn % 4)]:
                future.cancel()
            assert sc.range(turn, turn + 2).collect() == [turn, turn + 1]


class Service:
    def __init__(self):
        self.links = {"main": threading.Lock()}

    def handle(self, record):
        return record


def test_an_unpicklable_closure_names_the_variable(sc):
    rdd, lock = sc.range(2), threading.Lock()
    for function, name in (
        (lambda _: lock, "'lock', of type lock"),
        (lambda _: rdd.count(), "'rdd'.*only on the driver"),
        (lambda _: sc.range(1), "'sc'.*only on the driver"),
        (Service().handle, r"self\.links\['main'\]"),
    ):
        with pytest.raises(pickle.PicklingError, match=rf"test_failures\.py.*{name}"):
            rdd.keyBy(function).count()


@pytest.mark.parametrize("master", ["local[2]", "local-cluster[2,1,512]"])
def test_a_workers_death_is_retried_three_times(start, master):
    sc = start(master)

    def dying(times):
        def survive(number):
            if number == 5 and TaskContext.get().attemptNumber() < times:
                os.kill(os.getpid(), signal.SIGKILL)
            return number

        return sc.range(8, numSlices=8).map(survive)

    with pytest.raises(JobFailed, match=r"task 5 .* 4 times.*SIGKILL"):
        dying(4).collect()
    assert dying(3).collect() == list(range(8))


def test_workers_that_cannot_start_say_why(start):
    sc = start(settings={"stagecue.worker.program": "python3 -c 'import no_such_module'"})
    with pytest.raises(JobFailed, match="No module named 'no_such_module'"):
        sc.range(2).count()


def test_exclusion_that_leaves_nowhere_to_run_fails_the_job(start):
    settings = {
        "spark.excludeOnFailure.enabled": "true",
        "spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout": "0s",
    }
    with pytest.raises(JobFailed, match=r"(?s)exclu.*ZeroDivisionError"):
        start("local-cluster[2,1,512]", settings).range(1, numSlices=1).foreach(lambda x: 1 / x)


@pytest.mark.parametrize("by_chance", [False, True])
def test_lost_map_output_never_loses_or_doubles_a_record(start, by_chance):
    sc = start("local")
    numbers = sc.range(1000, numSlices=3).keyBy(int).partitionBy(3).values()
    if by_chance:
        dealt = numbers.keyBy(lambda _: random.randrange(4)).partitionBy(4).values()
    else:
        dealt = numbers.repartition(4)
    folder = Path(sc._session.engine.folder())

    def lose_output(index, records):
        held = list(records)
        if index == 1 and not (folder / "lost.once").exists():
            (folder / "lost.once").touch()
            for block in folder.glob("shuffle-*"):
                block.unlink()
        return held

    found = dealt.mapPartitionsWithIndex(lose_output).keyBy(int).partitionBy(2).keys().collect()
    assert sorted(found) == list(range(1000))
    assert blocks(sc, "shuffle")


def test_cancelling_runs_finally_clauses_and_ends_the_tasks_children(start, tmp_path):
    sc = start("local")

    def stubborn(_):
        child = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 1000"])
        (tmp_path / "child").write_text(str(child.pid))
        try:
            hang(tmp_path / "worker")
        finally:
            (tmp_path / "tidied").touch()

    with ThreadPoolExecutor() as threads:
        future = threads.submit(sc.range(1).foreach, stubborn)
        pid_in(tmp_path / "worker")
        sc.cancelAllJobs()
        assert isinstance(future.exception(), JobCancelled)
    assert sc.range(3).count() == 3
    assert (tmp_path / "tidied").exists()
    eventually(lambda: not is_alive(pid_in(tmp_path / "child")))
