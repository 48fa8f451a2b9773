"""Failures, and the end of a command's processes."""

import os
import signal

from desk import CLUSTER, LOG, STUBBORN, Desk, is_alive

BRIEF_GRACE = "--conf=stagecue.task.killGrace=1s"


class Failures(Desk):
    def test_a_failure_names_stage_item_host_and_status_and_shows_the_end_of_stderr(self):
        self.job(fetch={"foreach": ["a b"], "run": f"{LOG}; seq 5000 >&2; echo half; exit 7"})
        result = self.go(master=CLUSTER, status=1)
        self.assertRegex(
            result.stderr, "stage 'fetch', item 'a b', failed on host[12]: it exited with status 7"
        )
        self.assertIn("    4999\n    5000\n", result.stderr)
        self.assertNotIn("    4900\n", result.stderr)
        log = self.folder / ".stagecue/job.yaml/logs/fetch/0.0.log"
        self.assertIn(str(log), result.stderr)
        self.assertEqual(len(log.read_text().split()), 5000)
        self.assertEqual((result.stdout, self.take_log()), ("", ["fetch a b"]))

    def test_a_signal_is_named_and_stderr_cannot_drive_the_terminal(self):
        self.job(crash={"run": "printf '\\033[2J\\377' >&2; kill -KILL $$"})
        errors = self.go(status=1).stderr
        self.assertIn("partition 0, failed on", errors)
        self.assertIn("killed by SIGKILL", errors)
        self.assertIn("\\x1b[2J\\xff", errors)

    def test_only_the_successful_attempt_counts(self):
        flaky = "seq 3000; echo $STAGECUE_ATTEMPT; [ $STAGECUE_ATTEMPT = 2 ]"
        self.job(
            flaky={"retries": 2, "run": flaky},
            piped={"retries": 2, "reads": "flaky", "run": f"{LOG}; tail -n +3000"},
        )
        result = self.go()
        self.assertEqual((result.stdout, self.take_log()), ("3000\n2\n", ["piped"]))
        self.job(flaky={"retries": 2, "run": flaky})
        self.assertEqual(len(self.go().stdout.split()), 3001)
        self.assertEqual(len(os.listdir(self.folder / ".stagecue/job.yaml/stages/flaky")), 2)
        self.job(flaky={"retries": 1, "run": flaky})
        self.assertIn("in attempt 2", self.go(status=1).stderr)
        self.job(flaky={"run": flaky})
        self.go(master="local[1,3]")
        self.environment["MASTER"] = "local[1,3]"
        self.go(master="${env:MASTER}")

    def test_keep_going_finishes_what_does_not_depend_on_the_failure(self):
        self.job(
            some={"foreach": [1, 2, 3, 4], "run": f"{LOG}; [ $ITEM != 2 ]", "output": "bad"},
            needs={"reads": "some", "run": LOG},
            prints={"foreach": [1, 2, 3], "run": "echo $ITEM; [ $ITEM != 1 ]"},
            apart={"run": LOG},
            later={"after": "apart", "run": LOG, "output": "good"},
        )
        result = self.go("--keep-going", master="local[1]", status=1)
        self.assertEqual(
            self.take_log(), ["apart", "later", "some 1", "some 2", "some 3", "some 4"]
        )
        self.assertEqual(result.stdout, "2\n3\n")
        self.assertIn("stage 'some': 1 of 4 items failed", result.stderr)
        self.assertIn("needs: skipped", result.stderr)
        self.assertEqual([(self.folder / n).exists() for n in ("bad", "good")], [False, True])

    def test_an_output_is_replaced_only_when_asked_and_only_by_a_success(self):
        self.write("out/mine", "precious")
        self.job(first={"run": LOG}, save={"after": "first", "run": "test -e ok", "output": "out/"})
        for flags in [], ["--resume"]:
            self.assertIn("--overwrite", self.go(*flags, status=2).stderr)
        self.assertEqual(self.take_log(), [])
        self.go("--overwrite", status=1)
        self.assertEqual(self.lines("out/mine"), ["precious"])
        self.write("ok", "")
        self.go("--overwrite")
        self.assertEqual(sorted(os.listdir(self.folder / "out")), ["_SUCCESS", "part-00000"])

    def test_an_output_cannot_take_the_place_of_other_files(self):
        (self.folder / "link").symlink_to(".")
        for output in ".", "new/..", "link", ".stagecue", "job.yaml", "job.yaml/x", "other/in":
            self.job(a={"run": LOG, "output": "other"}, b={"run": LOG, "output": output})
            self.assertIn("the output of stage 'b'", self.go("--overwrite", status=2).stderr)
        self.assertEqual(self.take_log(), [])

    def test_overwriting_never_deletes_what_the_job_reads(self):
        self.write("data/day/a", "precious\n")
        for source in {"input": "data/day"}, {"foreach": {"glob": "./data/*/a"}}:
            self.job(
                read={**source, "run": LOG}, save={"reads": "read", "run": "cat", "output": "data"}
            )
            errors = self.go("--overwrite", status=2).stderr
            self.assertIn("holds files that stage 'read' reads", errors)
        self.assertEqual((self.lines("data/day/a"), self.take_log()), (["precious"], []))
        self.job(
            save={"run": "echo new", "output": "data"},
            read={"after": "save", "input": "data", "run": "cat"},
        )
        self.assertEqual(self.go("--overwrite").stdout, "new\n")

    def test_a_command_that_writes_into_its_own_output_is_told_so(self):
        self.job(a={"run": "mkdir out; echo mine > out/file", "output": "out"})
        self.assertIn("appeared while the stage ran", self.go(status=2).stderr)
        self.assertEqual(self.lines("out/file"), ["mine"])

    def test_missing_input_is_an_error_and_never_an_empty_result(self):
        for source in {"input": "gone"}, {"input": "*.gone"}, {"foreach": {"glob": "*.gone"}}:
            self.job(other={"run": LOG}, read={**source, "run": "cat"})
            self.assertRegex(self.go(status=2).stderr, r"job.yaml:\d+: .* cannot read \S*gone")
        self.assertEqual(self.take_log(), [])

    def test_a_stage_that_fits_nowhere_says_what_it_lacks(self):
        self.job(wide={"cpus": 64, "run": LOG})
        self.assertRegex(self.go(status=1).stderr, "stage 'wide': each task .* needs 64 cores")

    def test_output_that_cannot_be_written_is_a_failure(self):
        self.job(say={"run": "echo lost"})
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", self.finish(self.begin(stdout=full), 1).stderr)

    def test_a_lost_executor_costs_no_line_and_repeats_no_committed_item(self):
        self.job(
            items={"foreach": {"range": 4}, "run": f"{LOG}; echo $ITEM"},
            count={
                "reads": "items",
                "shuffle": 2,
                "run": "cat; if mkdir once; then kill -KILL $PPID; sleep 300; fi",
            },
        )
        self.assertCountEqual(self.go(master=CLUSTER).stdout.split(), "0123")
        self.assertEqual(len(self.take_log()), 4)

    def test_an_item_that_kills_its_executors_is_named(self):
        fatal = "[ $ITEM = dud ] || { kill -KILL $PPID; sleep 300; }"
        self.job(fatal={"foreach": ["dud", "bomb"], "retries": 0, "run": fatal})
        for flags in [], ["--keep-going"], ["--resume"]:
            errors = self.go(*flags, master="local-cluster[1,1,256]", status=1).stderr
            self.assertRegex(errors, "item 'bomb'.*executor was lost")


class Processes(Desk):
    def test_a_time_limit_ends_the_whole_tree_after_a_warning(self):
        polite = "(trap 'echo tidied >&2; exit' TERM; while :; do sleep 1; done) &\n"
        self.job(hang={"run": polite + STUBBORN, "timeout": "1500ms"})
        run = self.begin(BRIEF_GRACE)
        pids = self.await_stubborn()
        errors = self.finish(run, 1).stderr
        self.assertIn("ran past its time limit", errors)
        self.assertIn("tidied", errors)
        self.await_death(pids)

    def test_an_interrupt_ends_the_whole_tree_and_starts_nothing_more(self):
        self.job(hang={"run": STUBBORN}, later={"after": "hang", "run": LOG})
        url, key, _ = self.tcp_master()
        for master, number in (
            ("local", signal.SIGTERM),
            (CLUSTER, signal.SIGINT),
            (url, signal.SIGINT),
        ):
            with self.subTest(master):
                run = self.begin(key, BRIEF_GRACE, master=master)
                pids = self.await_stubborn()
                run.send_signal(number)
                self.assertIn("was cancelled", self.finish(run, 128 + number).stderr)
                self.await_death(pids)
        self.assertEqual(self.take_log(), [])

    def test_an_interrupt_does_not_wait_for_a_reader_that_has_stalled(self):
        self.job(flood={"run": "seq 300000"})
        run = self.begin()
        self.assertEqual(run.stdout.readline(), "1\n")
        run.send_signal(signal.SIGINT)
        self.assertEqual(run.wait(60), 130)

    def test_the_tree_ends_when_the_driver_and_its_group_are_killed_outright(self):
        self.job(hang={"run": STUBBORN})
        url, key, _ = self.tcp_master()
        slots = "--conf=stagecue.executor.slots=processes"
        for master, *flags in ["local"], ["local", slots], [CLUSTER], [url, key]:
            with self.subTest(master):
                run = self.begin(BRIEF_GRACE, *flags, master=master, start_new_session=True)
                pids = self.await_stubborn()
                os.killpg(run.pid, signal.SIGKILL)
                self.await_death(pids)

    def test_the_tree_ends_when_its_executor_is_killed_outright(self):
        self.job(hang={"run": STUBBORN})
        url, key, executor = self.tcp_master()
        run = self.begin(key, master=url)
        pids = self.await_stubborn()
        executor.kill()
        self.await_death(pids)
        self.assertTrue(is_alive(run.pid))

    def test_what_a_command_leaves_in_the_background_ends_with_it(self):
        self.job(
            leave={
                "foreach": ["/dev/null", "/dev/stdout"],
                "run": "sleep 300 >$ITEM 2>&1 & echo $!",
            }
        )
        pids = [int(pid) for pid in self.go().stdout.split()]
        self.assertEqual(len(pids), 2)
        self.await_death(pids)
