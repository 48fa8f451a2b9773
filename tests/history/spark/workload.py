"""Records one PySpark workload: queries that arrive while a long batch job runs.

usage: workload.py FIFO|FAIR LOG-FOLDER

Its tasks sleep, so that a busy machine disturbs their times little.
"""

import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyspark import SparkConf, SparkContext

SLOTS = 4
POOLS = Path(__file__).resolve().with_name("pools.xml")
# Name, pool, arrival, and the tasks and seconds a task of each of its two stages.
JOBS = [
    ("nightly", "batch", 0.0, (20, 4.0), (8, 3.0)),
    ("query-1", "interactive", 2.0, (4, 2.0), (2, 1.0)),
    ("query-2", "interactive", 11.0, (6, 2.0), (2, 1.0)),
    ("report", "default", 6.0, (6, 3.0), (3, 2.0)),
]


def run(
    context: SparkContext,
    name: str,
    pool: str,
    arrival: float,
    first: tuple[int, float],
    second: tuple[int, float],
) -> None:
    def pause(seconds: float, partition: int, records: Iterable[object]) -> list[tuple[int, int]]:
        list(records)  # Spark starts a new Python process after a task that leaves any unread.
        time.sleep(seconds * (0.8 + 0.1 * (partition * 3 % 5)))
        return [(partition, 1)]

    time.sleep(arrival)
    context.setLocalProperty("spark.scheduler.pool", pool)
    context.setJobDescription(name)
    items = context.parallelize(range(first[0]), first[0])
    pairs = items.mapPartitionsWithIndex(lambda index, part: pause(first[1], index, part))
    shuffled = pairs.partitionBy(second[0])
    shuffled.mapPartitionsWithIndex(lambda index, part: pause(second[1], index, part)).collect()


def main(mode: str, folder: str) -> None:
    settings = {
        "spark.master": f"local[{SLOTS}]",
        "spark.app.name": f"queries-{mode}",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.scheduler.mode": mode,
        "spark.scheduler.allocation.file": POOLS.as_uri(),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": Path(folder).resolve().as_uri(),
    }
    with SparkContext(conf=SparkConf().setAll(list(settings.items()))) as context:
        run(context, "warm-up", "default", 0, (SLOTS, 1.0), (SLOTS, 0.5))
        time.sleep(1)
        with ThreadPoolExecutor(len(JOBS)) as threads:
            for job in [threads.submit(run, context, *job) for job in JOBS]:
                job.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
