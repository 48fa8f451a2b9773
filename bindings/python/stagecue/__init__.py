"""PySpark's RDD API, and a concurrent.futures executor, on the stagecue engine."""

from __future__ import annotations

# Every worker imports this file, so names are loaded on first use; even `typing` is left out.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from stagecue._unsupported import BarrierTaskContext as BarrierTaskContext
    from stagecue.accumulators import Accumulator as Accumulator
    from stagecue.accumulators import AccumulatorParam as AccumulatorParam
    from stagecue.broadcast import Broadcast as Broadcast
    from stagecue.conf import SparkConf as SparkConf
    from stagecue.context import SparkContext as SparkContext
    from stagecue.executor import Executor as Executor
    from stagecue.files import SparkFiles as SparkFiles
    from stagecue.rdd import RDD as RDD
    from stagecue.serializers import CPickleSerializer as CPickleSerializer
    from stagecue.serializers import MarshalSerializer as MarshalSerializer
    from stagecue.statcounter import StatCounter as StatCounter
    from stagecue.status import SparkJobInfo as SparkJobInfo
    from stagecue.status import SparkStageInfo as SparkStageInfo
    from stagecue.status import StatusTracker as StatusTracker
    from stagecue.storagelevel import StorageLevel as StorageLevel
    from stagecue.taskcontext import TaskContext as TaskContext
    from stagecue.util import InheritableThread as InheritableThread
    from stagecue.util import inheritable_thread_target as inheritable_thread_target

    __version__: str
else:
    _MODULES = {
        "Accumulator": "accumulators",
        "AccumulatorParam": "accumulators",
        "BarrierTaskContext": "_unsupported",
        "Broadcast": "broadcast",
        "CPickleSerializer": "serializers",
        "Executor": "executor",
        "InheritableThread": "util",
        "MarshalSerializer": "serializers",
        "RDD": "rdd",
        "SparkConf": "conf",
        "SparkContext": "context",
        "SparkFiles": "files",
        "SparkJobInfo": "status",
        "SparkStageInfo": "status",
        "StatCounter": "statcounter",
        "StatusTracker": "status",
        "StorageLevel": "storagelevel",
        "TaskContext": "taskcontext",
        "inheritable_thread_target": "util",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "__version__":
            return import_module("stagecue._native").VERSION
        if name not in _MODULES:
            raise AttributeError(f"module 'stagecue' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"stagecue.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
