"""Hadoop's own MiniYARNCluster: a real ResourceManager, and two NodeManagers of 2 GiB."""

import json
import os
import time
import urllib.request
from pathlib import Path

import managers
from managers import CACHE, HERE, command_lines, slowly_until, write_program

LIVENESS_S = 30
SETTINGS = {
    "yarn.minicluster.fixed.ports": "true",
    "yarn.minicluster.use-rpc": "true",
    "yarn.resourcemanager.hostname": "localhost",
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": 2048,
    "yarn.nodemanager.vmem-check-enabled": "false",
    "yarn.nodemanager.disk-health-checker.enable": "false",
    "yarn.am.liveness-monitor.expiry-interval-ms": LIVENESS_S * 1000,
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
}
# As in Hadoop's own configuration.
LOGGING = """
hadoop.root.logger=INFO,console
log4j.rootLogger=${hadoop.root.logger}
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
"""


def ask(path, method="GET"):
    request = urllib.request.Request(f"http://127.0.0.1:8088/ws/v1/cluster/{path}", method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return answer.read()


class Yarn(managers.Everywhere, managers.Submitting, managers.ManagerTest):
    master = "yarn"
    more_than_fit = (
        ("spark.executor.instances", 5),
        ("spark.scheduler.minRegisteredResourcesRatio", 0),
    )
    sign_of_being_inside = "CONTAINER_ID="

    @classmethod
    def start_daemons(cls):
        conf, jars = cls.home / "conf", f"{CACHE}/hadoop/*"
        conf.mkdir()
        (conf / "log4j.properties").write_text(LOGGING)
        settings = {**SETTINGS, "yarn.application.classpath": f"{conf},{jars}"}
        cls.daemon(
            "yarn",
            *(
                "java",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                f"{conf}:{jars}",
                HERE / "yarn/Cluster.java",
                cls.home,
            ),
            *(f"{key}={value}" for key, value in settings.items()),
        )
        # Maven has Hadoop's jars, but not its scripts.
        write_program(conf / "yarn", f"echo '{conf}:{jars}'")
        os.environ["PATH"] = f"{conf}:{os.environ['PATH']}"
        ready = conf / "yarn-site.xml"
        slowly_until(lambda: ready.exists() or cls.daemons["yarn"].poll(), "the cluster")
        assert ready.exists()

    def settings(self):
        return {}

    def applications(self):
        return (json.loads(ask("apps"))["apps"] or {}).get("app", [])

    def what_is_left(self):
        over = ("FINISHED", "FAILED", "KILLED")
        return [app["id"] for app in self.applications() if app["state"] not in over]

    def kill_executor(self, job):
        environment = Path(f"/proc/{job.starts('reduce')[0].pid}/environ").read_text()
        container = environment.split("CONTAINER_ID=")[1].split("\0")[0]
        ask(f"containers/{container}/signal/FORCEFUL_SHUTDOWN", "POST")

    def test_an_unknown_queue_fails_the_job_with_the_words_of_yarn(self):
        self.assert_cannot_start("unknown queue: none", {"spark.yarn.queue": "none"})

    def test_an_impossible_request_fails_the_job_with_the_words_of_yarn(self):
        self.assert_cannot_start("Invalid resource request", {"spark.executor.memory": "64g"})

    def test_a_job_outlives_the_liveness_interval_and_its_key_is_in_no_log(self):
        driver = self.start()
        job = self.hold_reducers(driver)
        key = managers.key_in(next(self.scratch.glob("*/yarn/*.wanted")).read_text())
        logs = [path for path in self.home.glob("**/*logDir*/**/*") if path.is_file()]
        self.assertIn("launch_container.sh", [path.name for path in logs])
        self.assertNotIn(key, "".join([*(path.read_text() for path in logs), *command_lines()]))
        time.sleep(1.5 * LIVENESS_S)
        (application,) = self.what_is_left()
        job.release()
        self.assert_right(job)
        self.assertEqual(driver.seen("lost"), [])
        self.assertEqual(driver.stop(), 0)
        self.assert_nothing_is_left()
        self.assertEqual(json.loads(ask(f"apps/{application}"))["app"]["finalStatus"], "SUCCEEDED")


if __name__ == "__main__":
    managers.main()
