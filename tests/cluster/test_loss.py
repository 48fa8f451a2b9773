"""Executors and their output go missing, and the job's result stays the same."""

import contextlib
import os
import random
import signal
import unittest
from collections import Counter

from cluster import PATIENCE_S, QUICK_TIMEOUT, ClusterTest, parent_of, until

ON_DISK = {"stagecue.storage.memory": "0"}


class LostExecutors(ClusterTest):
    def lose_one(self, phase, how, settings=None):
        """Signals an executor that has finished map tasks and is in a task of that phase."""
        driver = self.local_cluster(2, settings)
        orders = {"map_4": "hold", "map_5": "hold"} if phase == "map" else {"reduce": "hold"}
        job = driver.start_job(**orders)
        job.await_starts(phase, 6 if phase == "map" else 2)
        driver.expect("task_ended", 4 if phase == "map" else 6, code=0)
        before = job.starts("map")
        ((victim, _),) = Counter(start.pid for start in before).most_common(1)

        os.kill(victim, how)
        lost = driver.expect("lost")
        job.release()
        self.assert_right(job)

        again = sorted(start.partition for start in job.starts("map")[len(before) :])
        self.assertEqual(again, sorted(s.partition for s in before if s.pid == victim))
        self.assertNotIn(driver.expect("joined", 3).executor, (1, 2))
        self.assert_all_end([victim])
        self.assertEqual(len(driver.seen("lost")), 1)
        self.assertEqual(driver.stop(), 0)
        self.assertEqual(list(self.scratch.iterdir()), [])
        return lost.message

    def test_killed_in_the_map_phase(self):
        self.assertRegex(self.lose_one("map", signal.SIGKILL), "signal 9|SIGKILL")

    def test_killed_in_the_reduce_phase(self):
        self.assertRegex(self.lose_one("reduce", signal.SIGKILL), "signal 9|SIGKILL")

    def test_frozen_in_the_map_phase(self):
        self.assertIn("silent", self.lose_one("map", signal.SIGSTOP, QUICK_TIMEOUT))

    def test_frozen_in_the_reduce_phase(self):
        self.assertIn("silent", self.lose_one("reduce", signal.SIGSTOP, QUICK_TIMEOUT))

    def test_frozen_while_others_fetch_from_it_and_back_as_a_new_executor(self):
        driver, (frozen, _) = self.tcp_cluster("ab", QUICK_TIMEOUT)
        job = driver.start_job(reduce="hold")
        job.await_starts("reduce", 2)
        frozen.send_signal(signal.SIGSTOP)
        job.release()
        self.assert_right(job)
        driver.expect("lost", host="a")
        frozen.send_signal(signal.SIGCONT)
        self.assertGreater(driver.expect("joined", 2, host="a").executor, 2)
        self.assert_right(driver.start_job())

    def test_one_started_by_hand_is_missed_without_waiting_for_heartbeats(self):
        driver, (killed, _) = self.tcp_cluster("ab")
        killed.kill()
        self.assertEqual(driver.expect("lost").host, "a")
        self.assert_right(driver.start_job())

    def test_cancelling_does_not_wait_for_a_result_whose_holder_is_frozen(self):
        silent = self.hold_port("127.0.0.3")
        silent.listen()
        silent.settimeout(PATIENCE_S)
        address, port = silent.getsockname()
        driver = self.tcp_driver()
        wrong = {"stagecue.executor.address": address, "spark.blockManager.port": port}
        self.executor("a", settings={"stagecue.executor.bindAddress": "127.0.0.2", **wrong})
        job = driver.start_job(width=2000, maps=1, reduces=0)
        with silent.accept()[0]:
            job.cancel()
            self.assert_fails(job, "cancel")
            self.assertEqual(driver.stop(), 0)

    def test_signals_at_any_moment_change_no_result(self):
        """CLUSTER_ROUNDS makes it longer."""
        patient = {"spark.task.maxFailures": 20, "spark.stage.maxConsecutiveAttempts": 20}
        driver = self.local_cluster(3, {**patient, "spark.locality.wait": 0}, cores=2)
        for seed in range(int(os.environ.get("CLUSTER_ROUNDS", "3"))):
            dice = random.Random(seed)
            job = driver.start_job(maps=30, reduces=10, records=500, width=800, share=100_000)
            for phase, most in ("map", 30), ("reduce", 5), ("reduce", 10):
                victim = dice.choice(job.await_starts(phase, dice.randint(1, most))).pid
                how = dice.choice([signal.SIGKILL, signal.SIGTERM])
                with contextlib.suppress(ProcessLookupError):
                    if parent_of(victim) == driver.pid:
                        os.kill(victim, how)
            self.assert_right(job)
        driver.expect("lost")
        self.assertEqual(driver.stop(), 0)
        self.assertEqual(list(self.scratch.iterdir()), [])


class LostFiles(ClusterTest):
    def spoil_one(self, spoil, hosts):
        driver, _ = self.tcp_cluster(hosts, ON_DISK)
        job = driver.start_job(reduce="hold", records=4000)
        job.await_starts("reduce", 2)
        until(lambda: len(list(self.scratch.glob("**/shuffle-*"))) == 6, "the shuffle files")
        spoil(min(self.scratch.glob("**/shuffle-*")))
        job.release()
        self.assert_right(job)
        self.assertGreater(len(job.starts("map")), 6)
        self.assertRegex(str(driver.seen("task_ended")), "cannot fetch map output")
        self.assertEqual(driver.seen("lost"), [])

    @staticmethod
    def flip_a_bit(path):
        data = bytearray(path.read_bytes())
        data[len(data) // 3] ^= 1
        path.write_bytes(data)

    def test_a_deleted_shuffle_file_is_made_again(self):
        self.spoil_one(os.unlink, "ab")

    def test_a_corrupted_shuffle_file_is_made_again(self):
        self.spoil_one(self.flip_a_bit, "ab")

    def test_a_shuffle_file_cut_short_is_made_again_on_a_shared_host(self):
        self.spoil_one(lambda path: os.truncate(path, path.stat().st_size - 5), "aa")


if __name__ == "__main__":
    unittest.main()
