"""Where tasks run, and data that crosses between processes."""

import unittest

from cluster import ClusterTest, as_line, run_without_faults

SPECULATION = {
    "spark.speculation": "true",
    "spark.speculation.quantile": "0.5",
    "stagecue.task.killGrace": "10m",
}


def saved_lines(folder):
    return {path.name: sorted(path.read_text().splitlines()) for path in folder.iterdir()}


class Placement(ClusterTest):
    def test_a_straggler_is_beaten_by_its_copy_and_one_of_them_commits(self):
        driver = self.local_cluster(2, SPECULATION)
        job = driver.start_job(save=self.folder / "out", reduce_1="stick-once")
        self.assertEqual(job.result().code, 0)
        driver.expect("task_ended", speculative=1, partition=1, code=0)
        straggler = job.starts("reduce", 1)[0]
        job.release()
        self.assertLess(driver.expect("task_ended", task=straggler.task).code, 0)
        self.assert_saved_once()

    def test_f05_a_copy_that_ends_with_its_original_is_saved_once(self):
        driver = self.local_cluster(2, SPECULATION, cores=2)
        job = driver.start_job(save=self.folder / "out", reduce_1="stick")
        attempts = job.await_starts("reduce", 2, partition=1)
        job.release()
        self.assertEqual(job.result().code, 0)
        ends = [driver.expect("task_ended", task=attempt.task) for attempt in attempts]
        self.assertEqual(sorted(end.speculative for end in ends), [0, 1])
        self.assertEqual([end.code for end in ends].count(0), 1)
        self.assert_saved_once()

    def assert_saved_once(self):
        run_without_faults(as_line({"save": self.folder / "wanted"}))
        saved = saved_lines(self.folder / "out")
        self.assertEqual(saved, saved_lines(self.folder / "wanted"))
        self.assertEqual(sorted(saved), ["_SUCCESS", *(f"part-{n:05}" for n in range(4))])
        lines = sorted(line for part in saved.values() for line in part)
        self.assertEqual(lines, sorted(f"{n % 1009}\t{n:020}" for n in range(6 * 2000)))
        self.assertEqual(list(self.folder.glob(".*")), [])

    def test_a_host_where_tasks_fail_is_excluded(self):
        driver = self.tcp_driver({"spark.excludeOnFailure.enabled": "true"})
        bad = [self.executor("bad", variables={"CLUSTER_BAD_HOST": "1"}) for _ in range(2)]
        self.executor("good")
        driver.expect("joined", 3)
        first = driver.start_job(maps=12, reduces=0, map="hold")
        driver.expect("task_ended", 4, host="bad")
        first.release()
        self.assert_right(first)
        driver.expect("excluded", host="bad", executor=-1)
        second = driver.start_job()
        self.assert_right(second)
        pids = {start.pid for start in second.starts("map") + second.starts("reduce")}
        self.assertFalse(pids & {executor.pid for executor in bad})

    def cache_on_two_executors(self):
        driver = self.local_cluster(2, {"spark.locality.wait": "10m"})
        job = driver.start_job(cache=1, reduces=0, width=200, map="hold")
        job.await_starts("map", 2)
        job.release()
        self.assert_right(job)
        driver.expect("job_ended")
        return driver

    def test_a_cached_rerun_is_process_local(self):
        driver = self.cache_on_two_executors()
        job = driver.start_job(cache=1, reduces=0, width=200)
        self.assert_right(job)
        driver.expect("job_ended", 2)
        ends = driver.seen("task_ended")
        first, second = ({n.partition: n.executor for n in run} for run in (ends[:6], ends[6:]))
        self.assertEqual(first, second)
        self.assertEqual([notice.locality for notice in ends[6:]], ["PROCESS_LOCAL"] * 6)
        self.assertEqual(job.starts("map"), [])

    def test_a_partition_cached_elsewhere_is_fetched_and_not_computed(self):
        job = self.cache_on_two_executors().start_job(cache=1, gather=1, width=200)
        self.assert_right(job)
        self.assertEqual(job.starts("map"), [])

    def test_the_topology_file_and_the_rack_flag_make_tasks_rack_local(self):
        racks = self.folder / "racks"
        racks.write_text("absent /one\na /one\nc /two\n")
        driver = self.tcp_driver({"stagecue.topology.file": racks, "spark.locality.wait": "10m"})
        near = [self.executor("a"), self.executor("b", "--rack", "/one")]
        self.executor("c")
        driver.expect("joined", 3)
        job = driver.start_job(prefer="absent", reduces=0, map="hold")
        job.await_starts("map", 2)
        job.release()
        self.assert_right(job)
        driver.expect("task_ended", 6, locality="RACK_LOCAL")
        self.assertEqual({start.pid for start in job.starts("map")}, {e.pid for e in near})


class LargeData(ClusterTest):
    def test_large_shuffles_results_and_broadcasts_cross_whole(self):
        driver = self.local_cluster(2)
        self.assert_right(driver.start_job(maps=4, reduces=2, width=3000))
        self.assert_right(driver.start_job(maps=2, reduces=0, records=2, width=3_000_000))
        self.assert_right(driver.start_job(maps=4, reduces=0, share=5_000_000))
        self.assertEqual(driver.stop(), 0)
        self.assertEqual(list(self.scratch.iterdir()), [])


class Paths(ClusterTest):
    """/proc/self/cwd is one path that leads elsewhere in each process, as on separate hosts."""

    def setUp(self):
        super().setUp()
        (self.folder / "here").mkdir()
        self.steering = self.tcp_driver(prefix=("env", "-C", self.folder / "here"))
        self.executor("blind", cwd=self.scratch)

    def test_a_host_that_cannot_see_the_input_is_named(self):
        (self.folder / "here" / "input").write_text("a line\n")
        job = self.steering.start_job(text="/proc/self/cwd/input", reduces=0)
        self.assert_fails(job, "/proc/self/cwd/input")
        self.assert_fails(job, "blind")

    def test_a_host_that_cannot_see_the_output_is_named(self):
        job = self.steering.start_job(save="/proc/self/cwd/out", reduces=0)
        self.assert_fails(job, "cannot create /proc/self/cwd/")
        self.assert_fails(job, "blind")
        self.assertEqual(list((self.folder / "here").iterdir()), [])


if __name__ == "__main__":
    unittest.main()
