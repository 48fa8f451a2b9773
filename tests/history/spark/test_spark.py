"""Against the real Spark, from the pyspark package in SPARK_VENV."""

import contextlib
import http.client
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from support import FAIR, HERE, PATIENCE_S, InFolder, eventually, flags, replay, showing

BIN = Path(os.environ["SPARK_VENV"]) / "bin"
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("SPARK_")},
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": str(BIN / "python"),
}
BATCH_TASK_MS = 4000  # as in workload.py
STAGE_STATES = {"succeeded": "COMPLETE", "skipped": "SKIPPED"}
TASK_STATES = {"succeeded": "SUCCESS", "killed": "KILLED"}


@contextlib.contextmanager
def history_server(logs, output):
    options = f"-Dspark.history.fs.logDirectory={logs.as_uri()} -Dspark.history.ui.port=0"
    command = [BIN / "spark-class", "org.apache.spark.deploy.history.HistoryServer"]
    environment = {**ENVIRONMENT, "SPARK_HISTORY_OPTS": options}
    with (
        output.open("w") as file,
        subprocess.Popen(command, env=environment, stdout=file, stderr=file) as server,
    ):
        try:
            found = eventually(
                lambda: re.search(r"started at http://\S+:(\d+)", output.read_text())
            )

            def fetch(path):
                link = http.client.HTTPConnection("127.0.0.1", int(found[1]), timeout=PATIENCE_S)
                with contextlib.closing(link):
                    link.request("GET", path)
                    response = link.getresponse()
                    assert response.status == 200, (path, response.status)
                    return response.read()

            yield fetch
        finally:
            server.terminate()


class HistoryServer(InFolder):
    def compare(self, page, api):
        jobs = [page.api(f"jobs/{job['id']}") for job in page.api("jobs")["jobs"]]
        self.assertEqual(
            {
                job["jobId"]: (job["status"] == "SUCCEEDED", job["description"])
                for job in api("jobs")
            },
            {job["id"]: (job["state"] == "succeeded", job["name"]) for job in jobs},
        )
        ours = {}
        for stage in (stage for job in reversed(jobs) for stage in job["stages"]):
            for attempt in stage["attempts"]:
                ours[stage["id"], attempt["number"]] = STAGE_STATES.get(attempt["state"], "FAILED")
        stages = [stage for stage in api("stages") if stage["status"] != "SKIPPED"]
        self.assertEqual({(s["stageId"], s["attemptId"]): s["status"] for s in stages}, ours)

        theirs = {
            task["taskId"]: (stage, task["partitionId"], task["executorId"], task["status"])
            for stage, attempt in ours
            for task in api(f"stages/{stage}/{attempt}/taskList?length=1000")
        }
        tasks = page.api("timeline?start=0&end=1e9")["tasks"]
        states = {t["id"]: TASK_STATES.get(t["state"], "FAILED") for t in tasks}
        self.assertEqual(
            theirs,
            {t["id"]: (t["stage"], t["partition"], t["executor"], states[t["id"]]) for t in tasks},
        )
        executors = page.api("executors")["executors"]
        self.assertEqual(
            {e["id"]: (e["totalCores"], e["isActive"]) for e in api("allexecutors")},
            {e["id"]: (e["cores"], e["end"] is None) for e in executors},
        )
        print(
            f"\nthe same: {len(jobs)} jobs, {len(ours)} stages, {len(executors)} executors,", end=""
        )
        print(f" tasks {dict(Counter(states.values()))}")

    def test_it_lists_our_logs_and_reports_the_same_jobs_stages_tasks_and_executors(self):
        common = {"stagecue.lookahead": 0, "spark.speculation": "true", **FAIR}
        cluster = {
            "spark.master": "local-cluster[2,2,64]",
            "spark.excludeOnFailure.enabled": "true",
            "spark.excludeOnFailure.application.maxFailedTasksPerExecutor": 1,
            "spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout": 1,
        }
        faults = {
            "spark.master": "sim[3,2]",
            "stagecue.faults.seed": 3,
            "spark.eventLog.compress": "true",
        }
        logs = [self.record("mixed", 30, **common, **cluster)[0]]
        logs.append(self.record("mixed", 0, **common, **faults)[0])
        with history_server(self.logs, self.folder / "server.txt") as fetch:
            eventually(lambda: len(json.loads(fetch("/api/v1/applications?status=completed"))) == 2)
            for log in logs:
                root = f"/api/v1/applications/{log.stem}"
                with self.subTest(log.name), showing(log) as page:
                    self.compare(page, lambda path, root=root: json.loads(fetch(f"{root}/{path}")))
                    for tab in (
                        "jobs/",
                        "jobs/job/?id=0",
                        "stages/stage/?id=0&attempt=0",
                        "environment/",
                    ):
                        fetch(f"/history/{log.stem}/{tab}")


class Prediction(InFolder):
    def test_a_fifo_log_and_a_fair_log_each_predict_the_other(self):
        """Within 15 %, or the length of one task: that of the batch job, which holds the slots."""
        logs = {}
        for mode in "FIFO", "FAIR":
            (folder := self.folder / mode).mkdir()
            command = [BIN / "python", HERE / "spark" / "workload.py", mode, folder]
            subprocess.run(command, env=ENVIRONMENT, check=True)
            [logs[mode]] = folder.iterdir()
        misses = []
        for source, target in ("FIFO", "FAIR"), ("FAIR", "FIFO"):
            # Its jobs come from threads of their own, and none waits for another.
            predicted = replay(logs[source], "--gap=0", *flags({"spark.scheduler.mode": target}))
            recorded = {row["description"]: row for row in replay(logs[target])}
            for row in predicted[1:]:  # The first job starts Python's workers.
                name, guess = row["description"], int(row["duration_ms"])
                truth = int(recorded[name]["recorded_duration_ms"])
                print(f"{name} under {target}: {truth} ms, and {guess} ms by the {source} log")
                if abs(guess - truth) > max(0.15 * truth, BATCH_TASK_MS):
                    misses.append((name, target))
        self.assertEqual(misses, [])
