"""The event log that an engine writes."""

import os
import subprocess
from pathlib import Path

from support import FAIR, HOSTILE, InFolder, events_of, eventually, flags, run, showing, watching


def named(events, name):
    return [event for event in events if event["Event"] == f"SparkListener{name}"]


class Writing(InFolder):
    def assert_causal(self, events):
        """The History Server loses an event that comes before its cause."""
        planned, submitted, started = set(), set(), set()
        for event in events:
            name = event["Event"].removeprefix("SparkListener")
            stage = event.get("Stage Info", event)
            attempt = stage.get("Stage ID"), stage.get("Stage Attempt ID")
            if name == "JobStart":
                planned.update(event["Stage IDs"])
                self.assertEqual(event["Stage IDs"], [s["Stage ID"] for s in event["Stage Infos"]])
            elif name == "StageSubmitted":
                self.assertIn(attempt[0], planned)
                submitted.add(attempt)
            elif name == "TaskStart":
                self.assertIn(attempt, submitted)
                started.add(event["Task Info"]["Task ID"])
            elif name == "TaskEnd":
                started.remove(event["Task Info"]["Task ID"])

    def test_the_log_has_what_the_listener_heard_in_causal_order_under_each_master(self):
        faults = {"stagecue.faults.seed": 3}
        for master, more in ("local[3,2]", {}), ("local-cluster[2,2,64]", {}), ("sim[3,2]", faults):
            with self.subTest(master):
                log, heard = self.record("mixed", 0, **{"spark.master": master, **FAIR, **more})
                self.assertNotIn(".", log.name)
                self.assertTrue(
                    all(x.startswith('{"Event":"') for x in log.read_text().splitlines())
                )
                events = events_of(log)
                self.assertEqual(events[-1]["Event"], "SparkListenerApplicationEnd")
                self.assert_causal(events)
                tasks = [
                    (e["Task Info"]["Task ID"], e["Task End Reason"]["Reason"] == "Success")
                    for e in named(events, "TaskEnd")
                ]
                self.assertEqual(tasks, [(int(w[3]), w[5] == "0") for w in heard if w[0] == "task"])
                names = {"job": "JobEnd", "stage": "StageCompleted", "executor": "ExecutorAdded"}
                for word, name in names.items():
                    self.assertEqual(len(named(events, name)), sum(w[0] == word for w in heard))

    def test_a_packed_log_reads_back_with_its_pools_and_hostile_names(self):
        settings = {"spark.master": "sim[2,2]", "spark.eventLog.compress": "true", **FAIR}
        log, _ = self.record("mixed", 0, **settings)
        self.assertEqual((log.suffix, log.read_bytes()[:4]), (".zstd", b"\x28\xb5\x2f\xfd"))
        with showing(log) as page:
            last, export, *_ = page.api("jobs")["jobs"]
            self.assertEqual(
                (last["name"], last["pool"], last["state"]), (HOSTILE, HOSTILE, "failed")
            )
            self.assertEqual((export["stageCount"], export["skippedStages"]), (4, 3))
            weights = {pool["name"]: pool["weight"] for pool in page.api("pools")["pools"]}
            self.assertEqual(weights, {"batch": 1, "interactive": 3, HOSTILE: 1})

    def test_secrets_among_the_settings_stay_out_of_log_and_page(self):
        with watching("tasks", **self.logging, **{"spark.db.Password": "hunter2"}) as page:
            self.assertIn("redacted", page.api("application")["settings"]["spark.db.Password"])
        self.assertNotIn("hunter2", next(self.logs.iterdir()).read_text())

    def test_a_running_engine_keeps_its_log_up_to_date_under_another_name(self):
        with watching("tasks", 3, **{**self.logging, "spark.eventLog.dir": self.logs.as_uri()}):
            [log] = self.logs.iterdir()
            self.assertEqual(log.suffix, ".inprogress")
            eventually(lambda: "JobEnd" in log.read_text())
        self.assertEqual(list(self.logs.iterdir()), [log.with_suffix("")])

    def test_the_url_of_a_folder_is_decoded(self):
        folder = self.folder / "50% of Zoë's"
        run(
            "WORKLOADS", "tasks", 1, *flags({**self.logging, "spark.eventLog.dir": folder.as_uri()})
        )
        self.assertEqual(list(self.folder.iterdir()), [folder])
        self.assertIn("JobEnd", next(folder.iterdir()).read_text())

    def test_a_folder_that_cannot_be_used_stops_the_start(self):
        for folder, cause in (
            ("hdfs://nn/logs", "a path or file:///PATH"),
            ("file://other/logs", "must be on this host"),
            (self.logs / "a/b", "No such"),
        ):
            done = run("WORKLOADS", "tasks", *flags({**self.logging, "spark.eventLog.dir": folder}))
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)

    def test_a_full_disk_fails_no_job_and_is_told_even_without_a_listener(self):
        command = [os.environ["WORKLOADS"], "tasks", "200", *flags(self.logging)]
        limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 20; exec "$@"', "sh", *command]
        done = subprocess.run(limited, input="", capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout), (0, "ready\n"))
        self.assertRegex(
            done.stderr, "warning: cannot write the event log .* the log is incomplete"
        )
        with showing(next(self.logs.glob("*.inprogress"))) as page:
            self.assertEqual(page.api("application")["state"], "unfinished")

    def test_an_engine_without_log_or_page_loads_none_of_their_libraries(self):
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [os.environ["WORKLOADS"], "tasks", "1"], stdin=pipe, stdout=pipe
        ) as engine:
            engine.stdout.readline()
            maps = Path(f"/proc/{engine.pid}/maps").read_text()
        self.assertIn("libzmq", maps)
        self.assertNotRegex(maps, "libjansson|libmicrohttpd")
