"""The driver's actors, each hosted by a process of its own."""

import signal
import unittest

from cluster import DRIVER, QUICK_TIMEOUT, STAGECUE, ClusterTest, as_flags

NAMES = "dag", "tasks", "health", "speculation", "backend"
ALL_AT_WORK = {"spark.speculation": "true", "spark.excludeOnFailure.enabled": "true"}


class HostedActors(ClusterTest):
    def host(self, names, scheme="tcp"):
        """Returns the processes, and the settings that lead a driver to them."""
        actors, settings = {}, {**self.key, **ALL_AT_WORK}
        for name in names:
            place = self.new_address() if scheme == "tcp" else self.folder / name
            endpoint = {f"stagecue.endpoint.{name}": f"{scheme}://{place}"}
            actors[name] = self.spawn(STAGECUE, "actor", name, *as_flags({**self.key, **endpoint}))
            settings |= endpoint
        return actors, settings

    def test_all_five_run_a_shuffle_and_end_with_the_driver(self):
        actors, settings = self.host(NAMES)
        driver, executors = self.tcp_cluster("ab", settings)
        self.assert_right(driver.start_job(share=100_000))
        straggling = driver.start_job(maps=12, map_1="hold-once")
        self.assert_right(straggling)
        self.assertGreater(len(straggling.starts("map", 1)), 1)
        self.assertEqual(driver.stop(), 0)
        self.assertEqual([p.status() for p in [*actors.values(), *executors]], [0] * 7)

    def test_they_serve_launched_executors_and_a_local_one_over_ipc(self):
        for master in "local-cluster[2,1,1024]", "local[2]":
            with self.subTest(master):
                actors, settings = self.host(NAMES, "ipc")
                driver = self.driver(master, settings)
                self.assert_right(driver.start_job())
                self.assertEqual(driver.stop(), 0)
                self.assertEqual([actor.status() for actor in actors.values()], [0] * 5)

    def assert_loss_is_named(self, name, hosted, how, more_settings=None):
        actors, settings = self.host(hosted)
        driver = self.driver("local-cluster[1,1,1024]", {**settings, **(more_settings or {})})
        job = driver.start_job(map="hold")
        (start,) = job.await_starts("map")
        actors[name].send_signal(how)
        self.assert_fails(job, rf"\b{name}\b")
        self.assert_fails(driver.start_job(), rf"\b{name}\b")
        self.assertEqual(driver.stop(), 0)
        self.assert_all_end([start.pid] + [a.pid for a in actors.values() if a is not actors[name]])

    def test_the_death_of_any_fails_jobs_by_its_name(self):
        for name in NAMES:
            with self.subTest(name):
                self.assert_loss_is_named(name, NAMES, signal.SIGKILL)

    def test_one_that_is_frozen_fails_jobs_by_its_name(self):
        self.assert_loss_is_named("tasks", ["tasks"], signal.SIGSTOP, QUICK_TIMEOUT)

    def test_they_end_when_the_driver_is_killed(self):
        actors, settings = self.host(["dag", "backend"])
        self.driver("local[1]", settings).kill()
        self.assert_all_end([actor.pid for actor in actors.values()])

    def test_a_driver_with_the_wrong_key_is_refused(self):
        actors, settings = self.host(["dag"])
        driver = self.spawn(
            DRIVER, *as_flags({**settings, "stagecue.keyFile": self.new_key("other")})
        )
        self.assertEqual(driver.status(), 2)
        self.assertRegex(driver.said(), "dag.*refused the key")
        self.assert_right(self.driver("local[1]", settings).start_job())
        self.assertIn("key", actors["dag"].said())


if __name__ == "__main__":
    unittest.main()
