"""One driver with many executors."""

import unittest

from cluster import ClusterTest

EXECUTORS = 200


class Crowd(ClusterTest):
    def test_200_executors_stay_connected_through_a_shuffle(self):
        driver, executors = self.tcp_cluster([f"host-{n}" for n in range(EXECUTORS)])
        job = driver.start_job(maps=EXECUTORS, reduces=8, records=200, map="hold")
        starts = job.await_starts("map", EXECUTORS)
        self.assertEqual({start.pid for start in starts}, {e.pid for e in executors})
        job.release()
        self.assert_right(job)
        self.assertEqual(len(job.starts("map")), EXECUTORS)
        self.assertEqual(driver.seen("lost"), [])
        self.assertEqual(driver.stop(), 0)
        self.assertEqual({executor.status() for executor in executors}, {0})


if __name__ == "__main__":
    unittest.main()
