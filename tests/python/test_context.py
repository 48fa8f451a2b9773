import gc
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import eventually, hang, is_alive, pid_in
from stagecue import AccumulatorParam, InheritableThread, SparkContext, TaskContext
from stagecue.errors import JobCancelled
from stagecue.resource import ResourceProfileBuilder, TaskResourceRequests


def test_one_context_runs_at_a_time(start):
    sc = start()
    rdd = sc.range(3)
    with pytest.raises(ValueError, match="multiple SparkContexts"):
        SparkContext()
    assert SparkContext.getOrCreate() is sc
    sc.stop()
    with pytest.raises(RuntimeError, match="stopped"):
        rdd.count()


@pytest.mark.parametrize(
    "key", ["spark.python.worker.memory", "spark.task.maxFailures", "stagecue.misspelt"]
)
def test_a_bad_setting_is_named(start, key):
    with pytest.raises(ValueError, match=key):
        start(settings={key: "lots"})


def test_a_setting_that_python_reads_is_not_said_to_have_no_effect(start, tmp_path, capfd):
    sc = start(settings={"spark.checkpoint.dir": tmp_path})
    assert sc.range(1).count() == 1 and sc.getCheckpointDir().startswith(f"file:{tmp_path}/")
    sc.stop()
    assert capfd.readouterr().err == ""


def test_a_task_knows_its_place_properties_and_environment(start):
    sc = start(settings={"spark.executorEnv.FLAVOUR": "plum"})
    sc.setLocalProperty("colour", "red")

    def look(_):
        task = TaskContext.get()
        return task.partitionId(), task.getLocalProperty("colour"), os.environ["FLAVOUR"]

    one = sc.range(1, numSlices=1).map(look)
    assert (one + one).collect() == [(0, "red", "plum"), (1, "red", "plum")]
    assert TaskContext.get() is None


def test_tasks_get_the_resources_that_they_ask_for(start):
    sc = start(settings={"stagecue.executor.resources": "gpu=7"})

    def asking(requests):
        profile = ResourceProfileBuilder().require(requests).build
        rdd = sc.range(2).withResources(profile)
        return rdd.map(lambda _: (TaskContext.get().cpus(), TaskContext.get().resources()))

    granted = asking(TaskResourceRequests().cpus(2).resource("gpu", 1)).collect()
    assert [(cpus, held["gpu"].addresses) for cpus, held in granted] == [(2, ["7"])] * 2
    with pytest.raises(RuntimeError, match="fpga"):
        asking(TaskResourceRequests().resource("fpga", 1)).count()


def test_workers_follow_the_import_path(sc, tmp_path, monkeypatch):
    sc.range(4).count()
    (tmp_path / "late_module.py").write_text("def triple(x): return 3 * x")
    monkeypatch.syspath_prepend(tmp_path)
    import late_module

    assert sc.range(3).map(late_module.triple).collect() == [0, 3, 6]


class Union(AccumulatorParam):
    def zero(self, value):
        return set()

    def addInPlace(self, value1, value2):
        value1 |= value2
        return value1


def test_accumulators_count_a_retried_task_once(start):
    sc = start("local[2,3]")
    total, seen = sc.accumulator(100), sc.accumulator({"driver"}, Union())

    def visit(number):
        total.add(number)
        seen.add({TaskContext.get().attemptNumber()})
        assert number < 9 or TaskContext.get().attemptNumber() == 2

    sc.range(10).foreach(visit)
    assert (total.value, seen.value) == (145, {"driver", 0, 2})
    with pytest.raises(RuntimeError, match="cannot be read in a task"):
        sc.range(1).foreach(lambda _: total.value)


def test_a_worker_keeps_a_broadcast_until_it_is_given_up(start):
    sc = start("local")
    shared = sc.broadcast([])
    sizes = sc.range(3, numSlices=3).map(lambda n: shared.value.append(n) or len(shared.value))
    assert sizes.collect() == [1, 2, 3]
    shared.unpersist()
    sc.range(1).count()
    assert sizes.collect() == [1, 2, 3]
    shared.destroy()
    with pytest.raises(Exception, match=r"'shared'.*destroyed"):
        sizes.collect()


@pytest.mark.parametrize("how", ["cancelJobGroup", "cancelJobsWithTag", "cancelAllJobs", "stop"])
def test_jobs_are_tracked_and_cancelled_from_another_thread(start, tmp_path, how):
    sc = start()
    tracker = sc.statusTracker()

    def work():
        sc.setJobGroup("mine", "hangs")
        sc.addJobTag("mine")
        sc.range(2, numSlices=2).foreach(lambda n: n and hang(tmp_path / "pid"))

    with ThreadPoolExecutor() as threads:
        future = threads.submit(work)
        pid = pid_in(tmp_path / "pid")
        eventually(lambda: (info := tracker.getStageInfo(0)) and info[3:] == (2, 1, 1, 0))
        assert tracker.getStageInfo(0).name.startswith("foreach at test_context.py:")
        assert tracker.getJobIdsForGroup("mine") == tracker.getActiveJobsIds() == [0]
        assert tracker.getActiveStageIds() == [0]
        getattr(sc, how)(*["mine"] * (how in ("cancelJobGroup", "cancelJobsWithTag")))
        assert isinstance(future.exception(), JobCancelled)
    assert tracker.getJobInfo(0) == (0, [0], "FAILED")
    eventually(lambda: not is_alive(pid))


def test_a_short_job_in_another_pool_overtakes_a_long_one(start):
    sc = start(settings={"spark.scheduler.mode": "FAIR"})
    long_job = sc.range(100_000, numSlices=100_000).map(lambda _: time.sleep(0.02))
    with ThreadPoolExecutor() as threads:
        future = threads.submit(long_job.count)
        eventually(sc.statusTracker().getActiveStageIds)
        sc.setLocalProperty("spark.scheduler.pool", "short")
        assert sc.range(4, numSlices=4).count() == 4
        assert not future.done()
        sc.cancelAllJobs()


def test_only_an_inheritable_thread_inherits_properties(start):
    sc, seen = start(), []
    sc.addJobTag("tag")
    for kind in threading.Thread, InheritableThread:
        thread = kind(target=lambda: seen.append(sc.getJobTags()))
        thread.start()
        thread.join()
    assert seen == [set(), {"tag"}]


def test_many_threads_share_a_context(sc):
    total = sc.accumulator(0)

    def work(n):
        return sc.range(n).map(lambda x: total.add(1) or (x % 3, 1)).groupByKey().count()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(3, 60))) == [3] * 57
    assert total.value == sum(range(3, 60))


def test_a_driver_that_runs_for_long_stays_level(start):
    sc = start()

    def holdings_after(jobs):
        for _ in range(jobs):
            shared = sc.broadcast(1)
            sc.range(2).keyBy(lambda _, s=shared: s.value).groupByKey(1).count()
        sc.statusTracker().getActiveJobsIds()
        gc.collect()
        sys._clear_type_cache()
        in_worker = sc.range(2).map(lambda _: gc.collect() * 0 + sys.getallocatedblocks()).max()
        return sys.getallocatedblocks(), in_worker, len(os.listdir("/proc/self/fd"))

    before, after = holdings_after(1300), holdings_after(600)
    assert after[0] - before[0] < 600 and after[2] <= before[2]
    assert after[1] - before[1] < 5000  # Its caches come and go.
    eventually(lambda: len(os.listdir(sc._session.engine.folder())) < 5)


def test_profiles_name_the_users_functions(start, capsys, tmp_path):
    sc = start(settings={"spark.python.profile": "true"})
    sc.range(9).foreach(lambda x: x)
    sc.show_profiles()
    assert "test_context.py" in capsys.readouterr().out
    sc.dump_profiles(tmp_path)
    assert os.listdir(tmp_path) == ["stage_0.pstats"]
