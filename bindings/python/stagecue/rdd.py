from __future__ import annotations

from typing import TypeVar

from stagecue._native import portable_hash
from stagecue._rdd.lineage import Partitioner
from stagecue._rdd.statistics import BoundedFloat, Statistics
from stagecue._unsupported import BARRIER, HADOOP, SQL, method

__all__ = ["RDD", "BoundedFloat", "Partitioner", "portable_hash"]

T_co = TypeVar("T_co", covariant=True)


class RDD(Statistics[T_co]):
    """Records in partitions, as a recipe. Nothing is computed until an action asks for a result."""

    barrier = method("barrier", BARRIER)
    toDF = method("toDF", SQL)
    saveAsHadoopDataset = method("saveAsHadoopDataset", HADOOP)
    saveAsHadoopFile = method("saveAsHadoopFile", HADOOP)
    saveAsNewAPIHadoopDataset = method("saveAsNewAPIHadoopDataset", HADOOP)
    saveAsNewAPIHadoopFile = method("saveAsNewAPIHadoopFile", HADOOP)
    saveAsSequenceFile = method("saveAsSequenceFile", HADOOP)
