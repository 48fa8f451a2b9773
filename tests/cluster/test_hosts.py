"""Three hosts on a bridge, each with a network namespace and a scratch folder of its own. The test
and the driver run in a fourth namespace, so the machine's own network is never touched."""

import os
import subprocess
import sys
import unittest

from cluster import QUICK_TIMEOUT, STAGECUE, ClusterTest, as_flags, until

HOSTS = {"one": "10.9.0.11", "two": "10.9.0.12", "three": "10.9.0.13"}
DRIVER_HOST = "10.9.0.1"
ISOLATED = ["unshare", "--user", "--map-root-user", "--net", "--mount"]


def run(*commands, prefix=()):
    for command in commands:
        subprocess.run([*prefix, *command.split()], check=True)


class Hosts(ClusterTest):
    def setUp(self):
        self.assertIn("CLUSTER_ISOLATED", os.environ, "run this file as a program")
        super().setUp()
        self.address = f"{DRIVER_HOST}:7077"
        run("ip link add name bridge0 type bridge", "ip link set lo up")
        self.addCleanup(run, "ip link delete bridge0")
        run(f"ip address add {DRIVER_HOST}/24 dev bridge0", "ip link set bridge0 up")
        self.inside = {name: self.make_host(name) for name in HOSTS}

    def make_host(self, name):
        """Returns the words that run a command there."""
        keeper = self.spawn("unshare", "--net", "--mount", "sh", "-c", "echo >&2; exec sleep 900")
        until(keeper.said, "the namespaces")
        inside = ("nsenter", "--target", str(keeper.pid), "--net", "--mount")
        cable = f"cable{keeper.pid}"
        run(
            f"ip link add name {cable} type veth peer name eth0 netns {keeper.pid}",
            f"ip link set {cable} master bridge0 up",
        )
        run(
            f"ip address add {HOSTS[name]}/24 dev eth0",
            "ip link set eth0 up",
            "ip link set lo up",
            f"mount -t tmpfs scratch {self.scratch}",
            prefix=inside,
        )
        return inside

    def start(self, settings=None):
        driver = self.tcp_driver({"stagecue.storage.memory": "0", **(settings or {})})
        executors = {name: self.executor(name, prefix=self.inside[name]) for name in HOSTS}
        driver.expect("joined", 3)
        return driver, executors

    def start_reducers(self, driver):
        """Every host has map output and holds a reducer."""
        job = driver.start_job(width=200, map="hold", reduce="hold")
        job.await_starts("map", 3)
        job.release(["map"])
        job.await_starts("reduce", 3)
        return job

    def cut(self, name):
        run(
            "nft add table inet cut",
            "nft add chain inet cut in { type filter hook input priority 0 ; }",
            "nft add chain inet cut out { type filter hook output priority 0 ; }",
            "nft add rule inet cut in ip saddr 10.9.0.0/24 counter drop",
            "nft add rule inet cut out ip daddr 10.9.0.0/24 counter drop",
            prefix=self.inside[name],
        )

    def heal(self, name):
        run("nft delete table inet cut", prefix=self.inside[name])

    def test_a_shuffle_crosses_hosts_that_share_no_scratch(self):
        driver, _ = self.start()
        job = self.start_reducers(driver)
        self.assertEqual(list(self.scratch.glob("**/shuffle-*")), [])
        for inside in self.inside.values():
            found = subprocess.check_output([*inside, "find", self.scratch, "-name", "shuffle-*"])
            self.assertIn(len(found.split()), range(1, 5))
        job.release()
        self.assert_right(job)
        self.assertEqual(job.partitions("map"), list(range(6)))
        self.assert_right(driver.start_job(share=3_000_000, width=2000, reduces=2))

    def test_listeners_may_bind_every_interface(self):
        everywhere = {"spark.driver.bindAddress": "*", "stagecue.executor.bindAddress": "0.0.0.0"}
        driver, _ = self.start(everywhere)
        job = self.start_reducers(driver)
        job.release()
        self.assert_right(job)
        self.assert_right(driver.start_job(share=100_000))

    def test_actors_may_live_on_other_hosts(self):
        homes = {"dag": "one", "tasks": "two", "backend": "three"}
        settings = {f"stagecue.endpoint.{a}": f"tcp://{HOSTS[h]}:7100" for a, h in homes.items()}
        for actor, host in homes.items():
            self.spawn(*self.inside[host], STAGECUE, "actor", actor, *as_flags(self.key | settings))
        self.address = f"{HOSTS['three']}:7077"
        driver, _ = self.start(
            {**settings, "spark.driver.host": DRIVER_HOST, "spark.driver.bindAddress": "*"}
        )
        self.assert_right(driver.start_job(share=100_000))

    def test_a_host_that_is_cut_off_is_given_up_and_returns_when_that_heals(self):
        driver, executors = self.start(QUICK_TIMEOUT)
        job = self.start_reducers(driver)
        self.cut("two")
        job.release()
        self.assert_right(job)
        self.assertIn("silent", driver.expect("lost", host="two").message)

        self.heal("two")
        self.assertGreater(driver.expect("joined", 2, host="two").executor, 3)
        job = self.start_reducers(driver)
        job.release()
        self.assert_right(job)
        self.assertIn(executors["two"].pid, {start.pid for start in job.starts("map")})
        self.assertEqual(len(driver.seen("lost")), 1)

    def test_a_cut_that_heals_within_the_timeout_loses_nothing(self):
        driver, _ = self.start()
        job = self.start_reducers(driver)
        self.cut("two")
        job.release()
        rules = [*self.inside["two"], "nft", "list", "ruleset"]
        until(lambda: b"counter packets 0" not in subprocess.check_output(rules), "packets to drop")
        self.heal("two")
        self.assert_right(job)
        self.assertEqual(job.partitions("map"), list(range(6)))
        self.assertEqual(driver.seen("lost"), [])


def enter_namespaces():
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    trial = "ip link add name bridge0 type bridge && ip link add type veth && nft add table inet t"
    tried = subprocess.run([*ISOLATED, "sh", "-c", trial], capture_output=True, text=True)
    if tried.returncode != 0:
        sys.exit(f"NOT RUN: network namespaces cannot be made here: {tried.stderr.strip()}")
    os.environ["CLUSTER_ISOLATED"] = "1"
    os.execvp(ISOLATED[0], [*ISOLATED, sys.executable, "-B", *sys.argv])


if __name__ == "__main__":
    if "CLUSTER_ISOLATED" not in os.environ:
        enter_namespaces()
    unittest.main()
