import asyncio
import concurrent.futures as futures
import itertools
import os
import pickle
import subprocess
import sys
import threading
import time

import pytest
from helpers import eventually, hang, is_alive, pid_in
from stagecue import Executor, TaskContext
from stagecue.errors import JobFailed


@pytest.fixture(scope="module")
def executor():
    with Executor(2) as made:
        yield made


def attempt():
    return TaskContext.get().attemptNumber()


def test_calls_and_maps_give_results_in_order(executor):
    assert executor.submit(lambda a, fn: a - fn, 5, fn=2).result() == 3
    calls = [executor.submit(pow, n, 2) for n in range(200)]
    assert sorted(f.result() for f in futures.as_completed(calls)) == [n * n for n in range(200)]
    for options in {}, {"chunksize": 7}, {"chunksize": 3, "buffersize": 2}:
        found = executor.map(divmod, range(50), itertools.repeat(3), **options)
        assert list(found) == [divmod(n, 3) for n in range(50)]
    assert list(executor.map(abs, [])) == []
    assert next(executor.map(abs, itertools.count(-5), buffersize=2)) == 5


def test_an_exception_comes_in_its_turn(executor):
    error = executor.submit(int, "x").exception()
    assert isinstance(error, ValueError) and "attempt 0" in str(error.__cause__)
    results = executor.map(lambda x: 6 // x, [3, 2, 0, 1])
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert isinstance(executor.submit(id, threading.Lock()).exception(), TypeError)
    assert isinstance(executor.submit(threading.Lock).exception(), TypeError)
    lock = threading.Lock()
    assert isinstance(executor.submit(lambda: lock).exception(), pickle.PicklingError)


def test_retries(executor):
    assert executor.options(retries=2).submit(lambda: 1 // (attempt() == 2)).result() == 1
    error = executor.options(retries=1).submit(lambda: 1 // (attempt() == 2)).exception()
    assert isinstance(error, ZeroDivisionError) and "attempt 1" in str(error.__cause__)


def test_a_dead_worker_fails_at_most_its_own_call(executor):
    assert executor.submit(lambda: attempt() or os._exit(1)).result() == 1
    results = executor.map(lambda n: os._exit(3) if n == 1 else n, range(3))
    assert next(results) == 0
    with pytest.raises(JobFailed, match="status 3"):
        next(results)


def test_a_running_call_can_be_stopped(executor, tmp_path):
    future = executor.submit(hang, tmp_path / "pid")
    pid = pid_in(tmp_path / "pid")
    eventually(future.running)
    assert future.cancel() and futures.wait([future]).done == {future}
    eventually(lambda: not is_alive(pid))


def test_a_time_limit_spares_the_workers_start_but_not_the_calls_children(tmp_path):
    def wait_for_child():
        (tmp_path / "pid").write_text(str((child := subprocess.Popen(["sleep", "1000"])).pid))
        child.wait()

    slow_start = {"initializer": time.sleep, "initargs": [0.6]}
    with Executor(1, time_limit=0.5, **slow_start) as executor:
        assert executor.submit(abs, -1).result() == 1
        error = executor.submit(wait_for_child).exception()
        assert isinstance(error, TimeoutError) and "child.wait()" in str(error.__cause__)
        eventually(lambda: not is_alive(pid_in(tmp_path / "pid")))
        assert executor.submit(lambda: os.getpgid(0) == os.getpid()).result()


def test_time_limits_stop_even_a_loop_in_c(executor):
    limited = executor.options(time_limit=0.2)
    with pytest.raises(TimeoutError, match="time limit"):
        limited.submit(sum, range(10**15)).result()
    with pytest.raises(futures.TimeoutError):
        next(executor.map(time.sleep, [1000], timeout=0.05))


def test_asyncio(executor, tmp_path):
    async def main():
        run = asyncio.get_running_loop().run_in_executor
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(run(executor, time.sleep, 1000), 0.05)
        return await asyncio.gather(*(run(executor, abs, -n) for n in range(5)))

    assert asyncio.run(main()) == [0, 1, 2, 3, 4]


def test_shutdown_finishes_the_work_and_keeps_its_results():
    with Executor(2) as executor:
        large, call = executor.map(bytes, [3 << 20] * 3), executor.submit(bytes, 3 << 20)
    assert [*map(len, large), len(call.result())] == [3 << 20] * 4
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(abs, 1)


def test_shutdown_can_cancel_the_calls_that_have_not_begun(tmp_path):
    executor = Executor(1)
    gate = tmp_path / "open"
    first = executor.submit(lambda: eventually(gate.exists))
    others = [executor.submit(abs, n) for n in range(5)]
    eventually(first.running)
    executor.shutdown(wait=False, cancel_futures=True)
    gate.touch()
    executor.shutdown()
    assert first.result() and all(each.cancelled() for each in others)


def test_an_executor_can_share_a_context_in_a_pool(sc):
    with Executor(context=sc, pool="mine") as executor:
        pool = executor.submit(lambda: TaskContext.get().getLocalProperty("spark.scheduler.pool"))
    assert (pool.result(), sc.range(3).count()) == ("mine", 3)


def test_a_map_keeps_broadcasts_alive_though_its_input_runs_jobs(sc):
    sums = (sc.broadcast(sc.parallelize([n, 1]).sum()) for n in range(3))
    with Executor(context=sc) as executor:
        assert list(executor.map(lambda shared: shared.value, sums)) == [1, 2, 3]


def test_an_executor_takes_added_files_from_its_settings(tmp_path):
    for name in "first", "second":
        (tmp_path / f"{name}_given.py").write_text(f"NAME = {name!r}")
    before = list(sys.path)
    conf = {"spark.submit.pyFiles": f"{tmp_path}/first_given.py, {tmp_path}/second_given.py,"}
    with Executor(1, conf=conf) as executor:
        names = executor.map(lambda name: __import__(f"{name}_given").NAME, ["first", "second"])
    assert (list(names), sys.path) == (["first", "second"], before)
    with pytest.raises(FileNotFoundError, match="absent"):
        Executor(1, conf={"spark.files": tmp_path / "absent"})


def test_an_initializer_that_raises_is_run_again(tmp_path):
    with Executor(1, initializer=os.stat, initargs=[tmp_path / "needed"]) as executor:
        assert isinstance(executor.submit(abs, -1).exception(), FileNotFoundError)
        (tmp_path / "needed").touch()
        assert executor.submit(abs, -1).result() == 1


def test_bad_options_are_refused_at_once(executor):
    for bad in {"retries": 1.5}, {"retries": 2**40}, {"time_limit": 1e30}, {"pool": 3}:
        with pytest.raises((TypeError, ValueError)):
            executor.options(**bad)
    most = executor.options(retries=10**9, time_limit=10**9)
    assert list(most.map(abs, [-1], chunksize=1000)) == [1]


def test_a_callback_that_exits_holds_up_no_later_call(tmp_path):
    with Executor(1) as executor:
        first = executor.submit(eventually, (tmp_path / "go").exists)
        first.add_done_callback(lambda _: sys.exit(1))
        (tmp_path / "go").touch()
        assert executor.submit(abs, -1).result(30) == 1


def test_a_buffered_map_gives_what_it_had_begun_after_shutdown():
    with Executor(1) as executor:
        whole = executor.map(abs, range(2), buffersize=2)
        cut_short = executor.map(abs, range(3), buffersize=2)
    assert list(whole) == [0, 1]
    with pytest.raises(RuntimeError, match="after shutdown"):
        list(cut_short)
