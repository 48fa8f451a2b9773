"""Processes that die in a task, cannot start, will not stop, or lose their parent."""

import os
import signal
import unittest

from cluster import DRIVER, QUICK_TIMEOUT, ClusterTest, is_running, until

PROCESS_SLOTS = {"stagecue.executor.slots": "processes"}


class Cases:
    """What holds whether the worker is a process slot or an executor."""

    def two_workers(self, settings=None):
        return self.driver(self.MASTER, {**self.SETTINGS, **(settings or {})})

    def assert_both_work(self, driver):
        job = driver.start_job(maps=2, reduces=0, map="hold")
        self.assertEqual(len({start.pid for start in job.await_starts("map", 2)}), 2)
        job.release()
        self.assert_right(job)

    def test_a_task_that_kills_its_worker_once_is_retried(self):
        job = self.two_workers().start_job(maps=8, reduces=0, map_5="die-once")
        self.assert_right(job)
        self.assertEqual(len(job.starts("map", 5)), 2)

    def test_tasks_cancelled_as_they_start_leave_no_answer_for_later_ones(self):
        driver = self.two_workers()
        self.assert_both_work(driver)
        self.assert_right(driver.start_job(abandon=300))

    def test_an_empty_broadcast_reaches_them(self):
        self.assert_right(self.two_workers().start_job(share=0))

    def test_a_task_that_always_kills_its_worker_fails_the_job_and_costs_no_slot(self):
        driver = self.two_workers()
        for order, cause in ("die", "signal 9|SIGKILL"), ("exit", "(status|code) 3"):
            job = driver.start_job(maps=8, reduces=0, map_5=order)
            self.assert_fails(job, cause)
            self.assert_fails(job, r"(?i)(task|partition) 5\b.*4 times")
            self.assert_both_work(driver)

    def test_a_worker_that_is_missing_fails_the_job(self):
        settings = {"stagecue.worker.program": self.folder / "absent"}
        driver = self.two_workers({**settings, "spark.deploy.maxExecutorRetries": 2})
        self.assert_fails(driver.start_job(), "absent.*(not found|No such file)")

    def test_a_worker_that_cannot_start_is_quoted_and_not_launched_for_ever(self):
        program, launches = self.folder / "worker", self.folder / "launches"
        program.write_text(f"#!/bin/sh\necho >>{launches}\necho No module named x >&2\nexit 1\n")
        program.chmod(0o700)
        settings = {"stagecue.worker.program": program, "spark.deploy.maxExecutorRetries": 2}
        driver = self.two_workers(settings)
        self.assert_fails(driver.start_job(maps=2), "No module named x")
        self.assertEqual(driver.stop(), 0)
        self.assertLessEqual(launches.stat().st_size, 2 * 5)

    def test_a_task_that_will_not_stop_loses_its_process(self):
        driver = self.two_workers({"stagecue.task.killGrace": "100ms"})
        self.assert_both_work(driver)
        job = driver.start_job(maps=2, reduces=0, limit=1500, map_1="stick-once")
        self.assert_right(job)
        self.assert_all_end([job.starts("map", 1)[0].pid])
        self.assert_both_work(driver)

    def test_a_cancelled_task_that_will_not_stop_loses_its_process(self):
        driver = self.two_workers({"stagecue.task.killGrace": "100ms"})
        job = driver.start_job(map="stick")
        starts = job.await_starts("map", 2)
        job.cancel()
        self.assert_fails(job, "cancel")
        self.assert_all_end([start.pid for start in starts])
        self.assert_both_work(driver)

    def test_workers_end_when_the_driver_is_killed(self):
        driver = self.two_workers()
        starts = driver.start_job(map="stick").await_starts("map", 2)
        driver.kill()
        self.assert_all_end([start.pid for start in starts])

    def test_a_task_s_child_ends_when_its_worker_is_killed(self):
        job = self.two_workers().start_job(map_0="orphan-once")
        (child,) = job.await_starts("orphan")
        os.kill(job.starts("map", 0)[0].pid, signal.SIGKILL)
        self.assert_all_end([child.pid])
        self.assert_right(job)

    def test_a_task_s_child_ends_when_the_driver_is_killed(self):
        driver = self.two_workers()
        (child,) = driver.start_job(map_0="orphan").await_starts("orphan")
        driver.kill()
        self.assert_all_end([child.pid])


class ProcessSlots(Cases, ClusterTest):
    MASTER, SETTINGS = "local[2,4]", PROCESS_SLOTS


class Executors(Cases, ClusterTest):
    MASTER, SETTINGS = "local-cluster[2,1,1024]", {}


class SlotsOfExecutors(ClusterTest):
    def test_a_slot_s_death_leaves_no_half_written_block(self):
        driver = self.driver("local", PROCESS_SLOTS)
        job = driver.start_job(maps=1, reduces=0, cache=1, records=50_000, crash=1)
        self.assert_fails(job, "SIGKILL")
        self.assertEqual(list(self.scratch.glob("*/*")), [])

    def test_a_slot_s_death_loses_no_block(self):
        driver = self.local_cluster(2, PROCESS_SLOTS)
        job = driver.start_job(reduce="die-once", share=100_000)
        self.assert_right(job)
        self.assertEqual(job.partitions("map"), list(range(6)))
        self.assertEqual(driver.seen("lost"), [])

    def test_a_program_can_be_the_code_of_an_executor_started_by_hand(self):
        driver = self.tcp_driver()
        self.executor("a", code=("--", DRIVER))
        self.assert_right(driver.start_job())


class LeftBehind(ClusterTest):
    def saving(self, master, name):
        driver = self.driver(master)
        job = driver.start_job(maps=1, reduces=0, map="hold", save=self.folder / name)
        job.await_starts("map")
        return driver, job

    def leftovers(self):
        return {*self.scratch.iterdir(), *self.folder.glob(".stagecue-*")}

    def test_the_next_engine_clears_up_after_a_killed_one_and_no_other(self):
        (self.scratch / "stagecue-source").mkdir()
        (self.scratch / "stagecue-remote-00000000").mkdir()
        _, living = self.saving("local", "living")
        kept = self.leftovers()
        killed, _ = self.saving("local", "killed")
        killed.kill()
        killed.status()
        self.assertEqual(len(self.leftovers() - kept), 2)
        self.assertEqual(self.driver("local").stop(), 0)
        self.assertEqual(self.leftovers(), kept)
        living.release()
        self.assertEqual(living.result().code, 0)

    def test_executors_remove_the_unfinished_output_of_a_killed_driver(self):
        killed, _ = self.saving("local-cluster[2,1,1024]", "out")
        self.assertEqual(len(self.leftovers()), 2)
        killed.kill()
        until(lambda: not self.leftovers(), "the folders to go")

    def test_of_a_list_of_scratch_places_the_first_is_used(self):
        driver = self.driver("local", {"spark.local.dir": f"{self.scratch}/a,{self.scratch}/b"})
        self.assertEqual(driver.stop(), 0)
        self.assertEqual(self.leftovers(), {self.scratch / "a"})


class ExecutorsStartedByHand(ClusterTest):
    def assert_tasks_are_dropped(self, how, settings=None):
        driver, _ = self.tcp_cluster("a", settings)
        job = driver.start_job(map="hold")
        (start,) = job.await_starts("map")
        driver.send_signal(how)
        until(lambda: job.starts("stopped") or not is_running(start.pid), "the task to be dropped")

    def test_one_whose_task_will_not_stop_starts_afresh(self):
        driver, _ = self.tcp_cluster("a", {"stagecue.task.killGrace": "100ms"})
        job = driver.start_job(map="stick")
        job.await_starts("map")
        job.cancel()
        driver.expect("joined", 2)
        self.assert_right(driver.start_job())

    def test_they_serve_the_next_driver_when_one_is_killed(self):
        driver, _ = self.tcp_cluster("ab")
        driver.start_job(reduce="stick").await_starts("reduce")
        driver.kill()
        driver.wait()
        driver = self.tcp_driver()
        driver.expect("joined", 2)
        self.assert_right(driver.start_job(maps=7))

    def test_they_drop_the_tasks_of_a_driver_that_is_killed(self):
        self.assert_tasks_are_dropped(signal.SIGKILL)

    def test_they_drop_the_tasks_of_a_driver_that_is_frozen(self):
        self.assert_tasks_are_dropped(signal.SIGSTOP, QUICK_TIMEOUT)


if __name__ == "__main__":
    unittest.main()
