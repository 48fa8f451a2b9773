"""Executors come and go, and only those with the key and the code are let in."""

import os
import signal
import stat
import subprocess
import unittest

from cluster import DRIVER, MORTAL, STAGECUE, ClusterTest, until


class Joining(ClusterTest):
    def test_executors_may_start_first_and_end_with_their_driver(self):
        executors = [self.executor("a"), self.executor("b", "--cores", "2")]
        until(
            lambda: all(self.address in e.said() for e in executors), "them to say that they wait"
        )
        driver = self.tcp_driver()
        self.assertEqual(driver.expect("joined", host="a").count, 1)
        self.assertEqual(driver.expect("joined", host="b").count, 2)
        self.assert_right(driver.start_job())
        self.assertEqual(driver.stop(), 0)
        self.assertEqual([executor.status() for executor in executors], [0, 0])
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_job_waits_for_executors_and_uses_one_that_joins_late(self):
        driver = self.tcp_driver()
        job = driver.start_job(map="hold")
        driver.expect("stage_started")
        self.executor("a")
        job.await_starts("map")
        late = self.executor("b")
        self.assertEqual(job.await_starts("map", 2)[1].pid, late.pid)
        job.release()
        self.assert_right(job)

    def test_one_that_could_never_join_does_not_wait(self):
        for flags, words in (
            (("--driver", "127.0.0.1:0"), "port, not 0"),
            (("--cores", "99999"), "at most 4096 cores"),
        ):
            refused = self.executor("a", *flags)
            self.assertEqual(refused.status(), 2)
            self.assertIn(words, refused.said())

    def test_sigterm_ends_one_that_waits_for_its_driver_with_success(self):
        waiting = self.executor("a")
        until(lambda: "waiting" in waiting.said(), "it to say that it waits")
        waiting.send_signal(signal.SIGTERM)
        self.assertEqual(waiting.status(), 0)

    def test_sigterm_lets_the_running_task_finish_and_takes_no_more(self):
        driver, (leaving, _) = self.tcp_cluster("ab")
        job = driver.start_job(reduces=0, maps=8, map="hold")
        job.await_starts("map", 2)
        leaving.send_signal(signal.SIGTERM)
        until(lambda: "finishing" in leaving.said(), "it to say that it drains")
        job.release()
        self.assertEqual(leaving.status(), 0)
        self.assert_right(job)
        self.assertEqual(job.partitions("map"), list(range(8)))
        self.assertEqual([start.pid for start in job.starts("map")].count(leaving.pid), 1)

    def test_the_map_output_of_one_that_has_left_is_made_again(self):
        driver, (leaving, _) = self.tcp_cluster("ab")
        job = driver.start_job(reduce="hold")
        job.await_starts("reduce", 2)
        leaving.send_signal(signal.SIGTERM)
        job.release()
        self.assert_right(job)
        self.assertEqual(leaving.status(), 0)

    def test_an_executor_that_lacks_a_function_is_told_which(self):
        driver = self.tcp_driver()
        executor = self.executor("a", code=("--plugin", os.environ["CLUSTER_EMPTY_PLUGIN"]))
        self.assertNotEqual(executor.status(), 0)
        self.assertRegex(executor.said(), r'lacks .*"test\.(map|reduce)"')
        self.assertRegex(driver.expect("warning").message, r'lacks .*"test\.(map|reduce)"')
        self.assertEqual(driver.seen("joined"), [])

    def test_a_plugin_that_is_missing_is_named(self):
        executor = self.executor("a", code=("--plugin", self.folder / "absent.so"))
        self.assertEqual(executor.status(), 2)
        self.assertIn("absent.so", executor.said())

    def test_ipv6_carries_tasks_and_blocks(self):
        try:
            self.address = self.new_address("::1")
        except OSError as error:
            self.skipTest(f"this host has no IPv6: {error}")
        driver, _ = self.tcp_cluster("ab")
        self.assert_right(driver.start_job(share=100_000, width=500))

    def test_the_address_bound_may_differ_from_the_one_advertised(self):
        driver = self.tcp_driver()
        bound = {"stagecue.executor.bindAddress": "127.0.0.2"}
        executor = self.executor("a", settings={**bound, "stagecue.executor.address": "127.0.0.2"})
        self.assert_right(driver.start_job(width=2000, maps=1, reduces=0))
        executor.terminate()
        driver.expect("lost")
        port = self.hold_port("127.0.0.3").getsockname()[1]
        wrong = {"stagecue.executor.address": "127.0.0.3", "spark.blockManager.port": port}
        self.executor("b", settings={**bound, **wrong})
        self.assert_fails(driver.start_job(width=2000, maps=1, reduces=0), f"127.0.0.3:{port}")


class Access(ClusterTest):
    def test_keygen_writes_a_private_file_once(self):
        path = self.new_key("once")
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
        before = path.read_text()
        self.assertEqual(self.spawn(STAGECUE, "keygen", path).status(), 2)
        self.assertEqual(path.read_text(), before)

    def test_with_no_key_the_error_gives_the_two_commands(self):
        driver = self.spawn(DRIVER, "--master", f"tcp://{self.address}")
        self.assertEqual(driver.status(), 2)
        self.assertRegex(driver.said(), r"(?s)stagecue keygen.*stagecue executor")
        executor = self.spawn(STAGECUE, "executor", "--driver", self.address)
        self.assertEqual(executor.status(), 2)
        self.assertIn("stagecue.keyFile", executor.said())

    def test_a_key_file_that_others_can_read_is_refused(self):
        self.key["stagecue.keyFile"].chmod(0o644)
        executor = self.executor("a")
        self.assertEqual(executor.status(), 2)
        self.assertIn("chmod 600", executor.said())

    def test_a_wrong_key_is_told_to_both_ends_and_gets_no_task(self):
        driver = self.tcp_driver()
        job = driver.start_job()
        stranger = self.executor("a", settings={"stagecue.keyFile": self.new_key("other")})
        self.assertNotEqual(stranger.status(), 0)
        self.assertIn("refused the key", stranger.said())
        self.assertIn("key", driver.expect("warning").message)
        self.assertEqual(driver.seen("joined") + job.starts("map"), [])
        self.executor("b")
        self.assert_right(job)

    def test_a_peer_that_breaks_the_protocol_loses_its_connection_and_nothing_else(self):
        driver, _ = self.tcp_cluster("a")
        job = driver.start_job(map_2="hold", prefer="a")
        job.await_starts("map", partition=2)
        command = os.environ["CLUSTER_ROGUE"], self.address, self.key["stagecue.keyFile"]
        rogue = self.spawn(*command, stdout=subprocess.PIPE)
        self.assertEqual(rogue.status(), 0)
        with rogue.stdout:
            last_words = dict(line.split(": ", 1) for line in rogue.stdout)
        self.assertEqual(len(last_words), 8)
        self.assertIn("stagecue/0.0.0/0", last_words["other_version"])
        self.assertIn("malformed", last_words["garbage_once_joined"])
        job.release()
        self.assert_right(job)
        self.assertEqual(driver.seen("lost", host="a"), [])
        self.assertEqual(job.partitions("map"), list(range(6)))

    def test_no_key_is_on_a_command_line_or_in_the_environment(self):
        driver = self.local_cluster(1)
        (start,) = driver.start_job(map="hold").await_starts("map")
        with open(f"/proc/{start.pid}/cmdline") as file:
            self.assertEqual(file.read().split("\0")[:-1], driver.args[len(MORTAL) :])
        with open(f"/proc/{start.pid}/environ") as file:
            added = dict(v.split("=", 1) for v in file.read().split("\0")[:-1])
        for name in added.keys() - os.environ.keys() - {"TMPDIR"}:
            self.assertLess(len(added[name]), 40, name)
        self.assertEqual({stat.S_IMODE(p.stat().st_mode) for p in self.scratch.iterdir()}, {0o700})


if __name__ == "__main__":
    unittest.main()
