"""The page's server and its JSON API."""

import json
import socket

from support import FAIR, InFolder, Log, eventually, flags, run, showing, watching


def contended():
    """On two slots, a job waits for half a second behind another."""
    log = Log(**FAIR)
    log.job(0, 0, 1000, 0, pool="batch")
    log.run(0, (0, 0, 500), (1, 0, 1000))
    log.job(1, 100, 1000, log.define(1), log.define(2, 1), pool="interactive")
    log.run(2, (0, 500, 600, "ExceptionFailure"), (0, 600, 1000))
    for _, event in log.events:
        if event["Event"].endswith("StageSubmitted"):
            pool = "batch" if event["Stage Info"]["Stage ID"] == 0 else "interactive"
            event["Properties"] = {"spark.scheduler.pool": pool}
    return log


class OfALog(InFolder):
    def test_the_api_tells_what_happened(self):
        with showing(self.save(contended())) as page:
            application = page.api("application")
            self.assertEqual((application["slots"], application["tasks"]["busy"]), (2, 2000))
            job = page.api("jobs/1")
            self.assertEqual([stage["state"] for stage in job["stages"]], ["skipped", "succeeded"])
            self.assertEqual((job["tasks"]["failed"], job["stages"][1]["parents"]), (1, [1]))
            wait = job["firstWait"]
            self.assertEqual((wait["end"], wait["held"], wait["mostBy"]["pool"]), (500, 2, "batch"))
            spread = page.api("jobs/0")["stages"][0]["spread"]
            self.assertEqual(
                (spread["min"], spread["max"], spread["slowest"]["partition"]), (500, 1000, 1)
            )

            tasks = page.api("timeline?job=1")["tasks"]
            self.assertEqual(
                [(t["state"], t["start"]) for t in tasks], [("failed", 500), ("succeeded", 600)]
            )
            self.assertEqual({task["locality"] for task in tasks}, {"NODE_LOCAL"})
            self.assertEqual(page.api("timeline?start=700&end=800")["total"], 2)
            self.assertEqual(page.api("timeline?end=50")["jobs"], [{"id": 0, "pool": "batch"}])
            batch, interactive = page.api("pools?bins=2")["pools"]
            self.assertEqual((batch["held"], batch["due"]), ([2, 1], [2, 0.5]))
            self.assertEqual((interactive["held"], interactive["due"]), ([0, 1], [0, 1.5]))
            [failure] = page.api("failures")["failures"]
            self.assertEqual(
                (failure["job"], failure["stage"], failure["message"]), (1, 2, "it broke")
            )
            self.assertEqual(page.api("failures?job=0")["total"], 0)
            self.assertEqual([job["id"] for job in page.api("jobs?offset=1&limit=1")["jobs"]], [0])

    def test_an_attempt_that_outlasts_its_job_is_still_in_view(self):
        log = contended()
        log.task({"Stage ID": 0}, 0, 1100, 1200, "TaskKilled")
        with showing(self.save(log)) as page:
            self.assertEqual(page.api("timeline")["total"], 5)

    def test_slots_are_counted_on_each_executor(self):
        log = Log(cores=3, **{"spark.task.cpus": "2"})
        log.executor("2", 3)
        with showing(self.save(log)) as page:
            self.assertEqual(page.api("application")["slots"], 2)

    def test_a_pool_is_forgotten_with_its_jobs(self):
        log = Log()
        for job in range(5):
            log.job(job, 10 * job, 10 * job + 5, job, pool=f"user {job}")
        with showing(self.save(log), **{"spark.ui.retainedJobs": 2}) as page:
            self.assertEqual([p["name"] for p in page.api("pools")["pools"]], ["user 3", "user 4"])

    def test_a_bin_in_which_nothing_ran_has_no_job(self):
        log = Log()
        log.job(0, 0, 3000, 0)
        log.run(0, *((i, 0, 500) for i in range(4001)))
        with showing(self.save(log)) as page:
            self.assertEqual(page.api("timeline?bins=2")["executors"][0]["job"], [0, None])

    def test_an_unknown_option_is_named(self):
        done = run("STAGECUE", "ui", self.save(contended()), "--port=80")
        self.assertEqual(done.returncode, 2)
        self.assertIn("--port", done.stderr)

    def test_the_server_only_reads_and_only_for_its_own_names(self):
        with showing(
            self.save(contended()), **{"stagecue.ui.allowedHosts": "a.test, head"}
        ) as page:
            for host in (
                "localhost",
                f"LOCALHOST:{page.port}",
                "127.0.0.1:1",
                "[::1]:80",
                "head:4040",
            ):
                self.assertEqual(page.fetch("/api/jobs", Host=host)[0], 200, host)
            for host in (
                "",
                "other.test",
                "localhost.other.test",
                "127.0.0.1.other.test",
                "head:x",
                "[::1",
            ):
                self.assertEqual(
                    {page.fetch(p, Host=host)[0] for p in ("/", "/api/jobs")}, {403}, host
                )
            for method in "POST", "PUT", "DELETE":
                self.assertEqual(page.fetch("/api/jobs", method)[0], 405)
            for path in "/../CMakeLists.txt", "/api/none", "/api/jobs/7":
                self.assertEqual(page.fetch(path)[0], 404, path)
            for query in (
                "jobs/x",
                "jobs?limit=-1",
                "pools?bins=0",
                "pools?start=nan",
                "pools?start=2&end=1",
            ):
                status, _, body = page.fetch(f"/api/{query}")
                self.assertEqual((status, list(json.loads(body))), (400, ["error"]), query)
            status, headers, body = page.fetch("/")
            self.assertIn("default-src 'self'", headers["Content-Security-Policy"])
            self.assertIn(b"app.js", body)

    def test_a_port_in_use_gives_way_to_the_next_and_a_bad_address_is_refused(self):
        log = self.save(contended())
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            with showing(log, **{"spark.ui.port": port}) as page:
                self.assertIn(page.port - port, range(1, 17))
        for key, value in ("stagecue.ui.bindAddress", "localhost"), ("spark.ui.port", 70000):
            done = run("STAGECUE", "ui", log, *flags({key: value}))
            self.assertEqual(done.returncode, 2)
            self.assertIn(key, done.stderr)


class Live(InFolder):
    def test_a_waiting_job_says_why(self):
        with watching("crowd") as page:
            eventually(lambda: page.api("application")["tasks"]["running"] == 2)
            eventually(lambda: page.api("jobs")["total"] == 2)
            self.assertEqual(page.api("application")["state"], "live")
            self.assertRegex(page.api("jobs/1")["why"], "slot")
            self.assertEqual([task["end"] for task in page.api("timeline")["tasks"]], [None, None])

    def test_many_tasks_come_in_bins_and_caps_keep_the_counts(self):
        caps = {"spark.ui.retainedJobs": 2, "stagecue.ui.retainedTasks": 4500}
        with watching("tasks", 10, 20, 5000, **caps, **{"stagecue.lookahead": 0}) as page:
            eventually(lambda: page.api("application")["jobs"]["forgotten"] == 1)
            application = page.api("application")
            self.assertEqual(
                (application["tasks"]["succeeded"], application["tasksForgotten"]), (5030, 530)
            )
            self.assertEqual(
                [job["tasks"]["succeeded"] for job in page.api("jobs")["jobs"]], [5000, 20]
            )
            timeline = page.api("timeline?bins=10")
            self.assertEqual(
                (timeline["total"], timeline["bins"], timeline["tasks"]), (4500, 10, [])
            )
            self.assertTrue(0 < max(timeline["executors"][0]["busy"]) <= 2)
