"""`stagecue replay`, on logs whose answers can be worked out by hand."""

import csv
import re
import unittest

from support import EPOCH_MS, FAIR, POOLS, REAL_LOGS, InFolder, Log, flags, replay, run, showing


class Replay(InFolder):
    def assert_times(self, log, expected, *arguments, column="duration_ms"):
        times = [float(row[column]) for row in replay(self.save(log), *arguments)]
        self.assertEqual(len(times), len(expected))
        for time, wanted in zip(times, expected, strict=True):
            self.assertAlmostEqual(time, wanted, delta=10, msg=times)

    def waves(self):
        """Eight tasks of a second on two slots, then one."""
        log = Log()
        log.job(0, 0, 5000, log.define(0), log.define(1, 0))
        log.run(0, *((i, i // 2 * 1000, i // 2 * 1000 + 1000) for i in range(8)))
        log.run(1, (0, 4000, 5000))
        return log

    def test_slots_are_swept_and_a_master_gives_a_shape(self):
        self.assert_times(self.waves(), [9000, 5000, 4000, 2000], "--slots", "1,2,3,16")
        self.assert_times(self.waves(), [3000], "--master", "sim[2,2]")
        self.assert_times(self.waves(), [9000], "--conf", "spark.task.cpus=2")

    def test_the_table_has_slot_use_the_critical_path_and_the_assumptions(self):
        text = run("STAGECUE", "replay", self.save(self.waves()), "--slots", 4).stdout
        self.assertRegex(text, r"5\.000 s +3\.00\d s +-40%")
        self.assertRegex(text, r"slot use +90 % +75 %")
        self.assertRegex(
            text, r"Critical path on 4 slots:\n.*\n +0 +0 +8 .* 2\.00\d s .*\n +0 +1 +1 "
        )
        self.assertIn("locality", text)

    def test_a_job_that_came_as_another_ended_waits_for_it_and_others_keep_their_time(self):
        log = self.waves()
        for job, start in (1, 5100), (2, 7000):
            log.job(job, start, start + 100, job + 1)
            log.run(job + 1, (0, start, start + 100))
        self.assert_times(log, [0, 2100, 7000], "--slots=8", column="start_ms")
        self.assert_times(log, [0, 2100, 4000], "--slots=8", "--gap=2s", column="start_ms")
        self.assert_times(log, [0, 5100, 7000], "--slots=8", "--gap=0", column="start_ms")

    def test_fair_pools_let_a_short_job_past_a_long_one(self):
        log = Log(cores=1)
        log.job(0, 0, 3000, 0, pool="batch")
        log.run(0, (0, 0, 1000), (1, 1000, 2000), (2, 2000, 3000))
        log.job(1, 500, 3100, 1, pool="a")
        log.run(1, (0, 3000, 3100))
        self.assert_times(log, [3000, 2600])
        self.assert_times(log, [3100, 600], *flags(FAIR))

    def test_the_pools_file_of_a_log_is_sought_where_it_says_and_beside_it(self):
        pools = self.save(POOLS.read_bytes(), "conf/my pools.xml")
        for named, folder, is_found in (
            (pools.as_uri(), "logs", True),
            ("file:///gone/my%20pools.xml", "conf", True),
            ("hdfs://nn/my pools.xml", "conf", True),
            (f"file://other{pools}", "logs", False),
        ):
            log = Log(**{**FAIR, "spark.scheduler.allocation.file": named})
            log.job(0, 0, 100, 0, pool="batch")
            log.run(0, (0, 0, 100))
            done = run("STAGECUE", "replay", self.save(log, f"{folder}/log"))
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertEqual("does not define its pools" not in done.stderr, is_found, named)

    def test_a_skipped_stage_costs_nothing_unless_its_output_is_not_there_yet(self):
        log = self.waves()
        log.job(1, 6000, 6500, log.define(2, rdd=0), log.define(3, 2))
        log.run(3, (0, 6000, 6500))
        self.assert_times(log, [5000, 500])
        self.assert_times(log, [9000, 3500], "--slots=1")
        log.executor("2", 1, start=6000)
        log.events = [timed for timed in log.events if timed[1].get("Executor ID") != "1"]
        self.assert_times(log, [15000, 9500])

    def test_a_failed_attempt_fails_again_and_counts(self):
        log = Log()
        log.job(0, 0, 1000, 0)
        log.run(0, (0, 0, 300, "ExceptionFailure"), (0, 300, 1000))
        self.assert_times(log, [1000])
        [row] = replay(self.save(log), "--conf", "spark.task.maxFailures=1")
        self.assertEqual(row["result"], "failed")

    def test_stages_that_ran_again_after_a_failed_fetch_run_again(self):
        log = Log()
        log.job(0, 0, 2900, log.define(0), log.define(1, 0))
        log.run(0, (0, 0, 1000), (1, 0, 1000))
        log.run(1, (0, 1000, 1200, "FetchFailed"), error="fetch failed")
        log.run(0, (0, 1400, 2400), attempt=1)
        log.run(1, (0, 2400, 2900), attempt=1)
        self.assert_times(log, [2900, 3900], "--slots=4,1")

    def test_output_is_computed_again_only_once_its_loss_has_shown(self):
        log = Log()
        log.job(0, 0, 4000, log.define(0), log.define(1, 0), log.define(2, 1))
        log.run(0, (0, 0, 1000))
        log.run(1, (0, 1000, 1500, "TaskKilled"), (0, 1500, 2000))
        log.run(0, (0, 2000, 3000), attempt=1)
        log.run(1, (0, 3000, 3500), attempt=1)
        log.run(2, (0, 3500, 4000))
        self.assert_times(log, [4000])

    def test_executors_come_and_go_as_recorded(self):
        log = Log(cores=0)
        log.executor("1", 1, end=1500)
        log.executor("2", 1, start=2000, end=3000)
        log.job(0, 0, 3000, 0)
        log.run(
            0, (0, 0, 1000), (1, 1000, 1500, "ExecutorLostFailure"), (1, 2000, 3000, "Success", "2")
        )
        self.assert_times(log, [3000])
        self.assert_times(log, [2000], "--slots=1")

    def test_speculation_gives_a_copy_the_median_time_or_its_own(self):
        log = Log()
        log.executor("2", 2)
        log.job(0, 0, 9000, 0)
        log.run(0, (0, 0, 9000), *((i, 0, 1000, "Success", "12"[i // 2]) for i in (1, 2, 3)))
        copying = flags({"spark.speculation": "true"})
        [row] = replay(self.save(log), *copying)  # by Spark 3's quantile and multiplier
        self.assertAlmostEqual(float(row["duration_ms"]), 2550, delta=100)
        log.named("LogStart")[0]["Spark Version"] = "4.0.0"
        copying += flags({"spark.speculation.quantile": 0.75})
        [row] = replay(self.save(log), *copying)
        self.assertAlmostEqual(float(row["duration_ms"]), 4050, delta=100)
        log.task({"Stage ID": 0}, 0, 8000, 8500, "Success", "2", True)
        [row] = replay(self.save(log), *copying)
        self.assertAlmostEqual(float(row["duration_ms"]), 3550, delta=100)

    def test_a_job_waits_for_every_map_stage_that_ran_as_a_job_of_its_own(self):
        """As Spark SQL runs a join. With more slots, the other side is the last to end."""
        for is_map, start in (True, 3500), (False, 4500):
            log = Log()
            log.job(0, 0, 3000, 0)
            log.run(0, (0, 0, 3000), is_map=is_map)
            log.job(1, 0, 4000, 1)
            log.run(1, *((i, i * 1000, i * 1000 + 1000) for i in range(4)), is_map=is_map)
            log.job(2, 4500, 5000, log.define(2, rdd=0), log.define(3, rdd=1), log.define(4, 2, 3))
            log.run(4, (0, 4500, 5000))
            self.assert_times(log, [0, 0, start], "--slots=8", column="start_ms")
            self.assert_times(log, [0, 0, 4500], column="start_ms")
            text = run("STAGECUE", "replay", self.save(log), "--slots=8").stdout
            self.assertEqual(bool(re.search(r"longest task\n +0 +0 .*\n +2 +4 ", text)), is_map)

    def test_a_job_that_is_stopped_does_not_wait_for_its_tasks_to_die(self):
        log = Log()
        log.job(0, 0, 700, 0, error="Job 0 cancelled because it was")
        log.run(0, (0, 0, 700, "ExceptionFailure"), error="Job 0 cancelled because it was")
        log.task({"Stage ID": 0}, 1, 0, 4000, "TaskKilled")
        self.assert_times(log, [700])
        self.assertRegex(run("STAGECUE", "replay", self.save(log)).stdout, r"all jobs +0\.700 s")

    def test_events_that_a_log_lacks_are_made_up_for_or_told(self):
        log = Log()
        log.job(0, 0, 1000, log.define(0, size=2))
        log.run(0, (0, 0, 1000), (1, 0, 1000))
        log.add(9000, "ApplicationEnd", {"Timestamp": EPOCH_MS + 9000})
        log.drop(log.named("TaskEnd")[0])
        self.assert_times(log, [1000])
        self.assertNotRegex(run("STAGECUE", "replay", self.save(log)).stdout, "The log")
        log.drop(log.named("TaskStart")[0])
        log.drop(log.named("ApplicationEnd")[0])
        text = run("STAGECUE", "replay", self.save(log)).stdout
        self.assertRegex(text, "log stops before .*\n.* log lacks 1 task ")

    def test_a_setting_that_changes_nothing_is_warned_of(self):
        log = self.save(self.waves())
        plain = run("STAGECUE", "replay", log)
        self.assertEqual(plain.stderr, "")
        for key in "spark.locality.wait", "spark.executor.instances", "stagecue.faults.seed":
            done = run("STAGECUE", "replay", log, *flags({key: 1}))
            self.assertEqual(done.stderr, f"stagecue: warning: {key} has no effect in a replay\n")
            self.assertEqual(done.stdout, plain.stdout)
        done = run("STAGECUE", "replay", log, *flags({"spark.scheduler.allocation.file": POOLS}))
        self.assertIn("no effect without spark.scheduler.mode=FAIR", done.stderr)

    def test_the_predicted_log_does_not_replace_one_that_is_unfinished(self):
        log = self.save(self.waves(), "app.inprogress")
        done = run("STAGECUE", "replay", log, "--out", log.with_suffix(""))
        self.assertEqual((done.returncode, log.read_bytes()), (2, self.waves().text()))

    def test_jobs_that_failed_or_ran_nothing_keep_their_work_and_their_ending(self):
        log = Log()
        log.job(0, 0, 700, log.define(0), log.define(1), log.define(2, 0, 1), error="aborted")
        log.run(0, (0, 0, 700, "ExceptionFailure"), error="aborted")
        log.run(1, (0, 0, 700, "TaskKilled"), error="aborted")
        log.job(1, 2000, 2050)
        log.job(2, 3000, 3010, 3, error="Job 2 cancelled because it was")
        self.assert_times(log, [1400, 50, 10], "--slots=1")
        results = [row["result"] for row in replay(self.save(log))]
        self.assertEqual(results, ["failed", "succeeded", "cancelled"])

    def test_the_predicted_log_can_be_shown_and_replayed(self):
        out = self.folder / "predicted"
        replay(self.save(self.waves()), "--slots=4", "--out", out)
        self.assert_times(out.read_bytes(), [3000])
        with showing(out) as page:
            application = page.api("application")
        self.assertEqual((application["slots"], application["tasks"]["succeeded"]), (4, 9))
        self.assertNotIn("spark.master", application["settings"])

    def test_our_own_log_replays_to_its_own_times(self):
        settings = {"spark.master": "sim[2,3]", "stagecue.sim.taskTime": "1s", **FAIR}
        settings["spark.shuffle.reduceLocality.enabled"] = "false"  # which no log records
        for row in replay(self.record("mixed", 0, **settings)[0]):
            recorded = float(row["recorded_duration_ms"])
            self.assertAlmostEqual(float(row["duration_ms"]), recorded, delta=recorded / 100)

    def test_bad_usage_is_refused(self):
        log = self.save(self.waves())
        for arguments in [
            ["--slots=0"],
            ["--slots=4,"],
            ["--gap=soon"],
            ["--gap=5"],
            ["--slot=5"],
            ["--slots=1,2", "--out", self.folder / "out"],
            ["--out", log],
            ["--conf", "spark.scheduler.mode=LIFO"],
            ["--conf", "spark.task.cpus=3"],
            ["--master", "tcp://head:1"],
        ]:
            self.assertEqual(run("STAGECUE", "replay", log, *arguments).returncode, 2, arguments)

    @unittest.skipUnless(REAL_LOGS.is_dir(), "the recorded logs are not beside the repository")
    def test_real_spark_logs_replay_within_a_tenth_or_300_ms(self):
        for log in next(REAL_LOGS.glob("multistage/local-*")), next(REAL_LOGS.glob("pools/event*")):
            jobs = csv.DictReader(
                (log.parent / "jobs.tsv").read_text().splitlines(), delimiter="\t"
            )
            for row, job in zip(replay(log), jobs, strict=True):
                self.assertEqual(row["recorded_duration_ms"], job["duration_ms"])
                recorded = float(job["duration_ms"])
                self.assertAlmostEqual(
                    float(row["duration_ms"]), recorded, delta=max(300, recorded / 10)
                )
