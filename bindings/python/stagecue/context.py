from __future__ import annotations

import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

from stagecue import _added, _running, _settings
from stagecue._paths import Path, local_path
from stagecue._session import GROUP, Session
from stagecue._sources import Sources
from stagecue.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from stagecue.broadcast import Broadcast
from stagecue.conf import SparkConf, _system_properties
from stagecue.status import StatusTracker

if TYPE_CHECKING:
    from stagecue._rdd.lineage import Lineage
    from stagecue.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")

SPARK_VERSION = "4.1.2"
_TAGS = "spark.job.tags"


class SparkContext(Sources):
    """Starts an engine and makes RDDs on it. One can be running at a time."""

    PACKAGE_EXTENSIONS = _added.PACKAGE_EXTENSIONS
    _active_spark_context: ClassVar[SparkContext | None] = None
    _lock = threading.RLock()

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Sequence[str] | None = None,
        environment: Mapping[str, Any] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
        gateway: object = None,
        jsc: object = None,
        profiler_cls: object = None,
        udf_profiler_cls: object = None,
        memory_profiler_cls: object = None,
    ) -> None:
        if _running.task is not None:
            raise RuntimeError("a SparkContext can be made only on the driver, not in a task")
        if isinstance(pyFiles, str):
            raise TypeError(f"pyFiles must be a list of paths, such as [{pyFiles!r}]")
        self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        given = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        self._conf.setAll((key, value) for key, value in given.items() if value)
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", "stagecue")
        self.startTime = int(time.time() * 1000)
        self._conf.setIfMissing("spark.app.id", f"local-{self.startTime}")
        settings = dict(self._conf.getAll())

        self.master = settings["spark.master"]
        self.appName = settings["spark.app.name"]
        self.applicationId = settings["spark.app.id"]
        self.sparkHome = settings.get("spark.home")
        self.version = SPARK_VERSION
        """The version of PySpark whose API this is."""
        self.pythonVer = "{}.{}".format(*sys.version_info)
        self.environment = dict(_settings.with_prefix(settings, "spark.executorEnv."))
        self.resources: dict[str, Any] = {}
        self._batch_size = batchSize
        self._rdd_ids = count()
        self._checkpoint_folder: str | None = None
        self._to_checkpoint: weakref.WeakValueDictionary[int, Lineage[Any]]
        self._to_checkpoint = weakref.WeakValueDictionary()

        with SparkContext._lock:
            if (active := self._active()) is not None:
                raise ValueError(
                    f"Cannot run multiple SparkContexts at once; stop {active!r}, "
                    "or use SparkContext.getOrCreate"
                )
            self._session = Session(settings)
            SparkContext._active_spark_context = self
        page = self._session.engine.page_url()
        self.uiWebUrl = page and page.removesuffix("/")
        try:
            for path in pyFiles or ():
                self.addPyFile(path)
            if "spark.checkpoint.dir" in settings:
                self.setCheckpointDir(settings["spark.checkpoint.dir"])
        except BaseException:
            self.stop()
            raise

    @classmethod
    def _active(cls) -> SparkContext | None:
        active = SparkContext._active_spark_context
        return active if active is not None and active._session.engine.is_running() else None

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        with SparkContext._lock:
            return cls._active() or cls(conf=conf)

    def stop(self) -> None:
        """Cancel the running jobs, end the workers and remove all scratch files."""
        self._session.stop()
        with SparkContext._lock:
            if SparkContext._active_spark_context is self:
                SparkContext._active_spark_context = None

    def __enter__(self) -> SparkContext:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a SparkContext can be used only on the driver")

    # ---- Settings ----

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        """A key that begins `spark.` or `stagecue.` becomes a default of later contexts."""
        _system_properties[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return _system_properties.get(key)

    def setLogLevel(self, logLevel: str) -> None:
        """INFO tells of each job's end, and WARN, the default, of what needs mending."""
        self._session.tracker._set_log_level(logLevel)

    def sparkUser(self) -> str:
        import getpass

        return os.environ.get("SPARK_USER") or getpass.getuser()

    def setCheckpointDir(self, dirName: Path) -> None:
        """It must be the same folder on every host. What is saved there is never removed."""
        self._checkpoint_folder = os.path.join(local_path(dirName), os.urandom(16).hex())
        os.makedirs(self._checkpoint_folder)

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_folder and f"file:{self._checkpoint_folder}"

    # ---- What tasks share ----

    def broadcast(self, value: T) -> Broadcast[T]:
        return Broadcast(self, value)

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        """A value that is not an int, float or complex needs an AccumulatorParam."""
        if accum_param is None:
            kinds = [kind for kind in (int, float, complex) if isinstance(value, kind)]
            if not kinds:
                raise TypeError(f"No default accumulator param for type {type(value)}")
            accum_param = AddingAccumulatorParam(kinds[0]())
        made = Accumulator(next(self._session.accumulator_ids), value, accum_param)
        self._session.accumulators[made.aid] = made
        return made

    def addFile(self, path: Path, recursive: bool = False) -> None:
        """Copy a file, or with `recursive` a folder, to every executor. See SparkFiles.get."""
        self._session.added.add_file(path, recursive)

    def addPyFile(self, path: Path) -> None:
        """Make a .py file, or the packages in a zip file, importable here and in every worker."""
        self._session.added.add_module(path)

    def addArchive(self, path: Path) -> None:
        """Unpack a zip or tar file on every executor, under its name or the one after a `#`."""
        self._session.added.add_archive(path)

    @property
    def listFiles(self) -> list[str]:
        return self._session.added.urls(_added.FILE, _added.MODULE)

    @property
    def listArchives(self) -> list[str]:
        return self._session.added.urls(_added.ARCHIVE)

    # ---- Jobs. Properties belong to the calling thread, and go with the jobs that it starts. ----

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterator[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        """What the function gives for each of these partitions, or of all, joined in one list."""
        chosen = None if partitions is None else list(partitions)
        return rdd.mapPartitions(partitionFunc)._run(None, chosen)

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """None removes it. `spark.scheduler.pool` chooses this thread's pool."""
        if value is None:
            self._session.local.values.pop(key, None)
        elif isinstance(key, str) and isinstance(value, str):
            self._session.local.values[key] = value
        else:
            raise TypeError(f"a local property's key and value must be strings: {key!r}, {value!r}")

    def getLocalProperty(self, key: str) -> str | None:
        return self._session.local.values.get(key)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty(GROUP, groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        """Only recorded: the tasks of a cancelled job are always interrupted."""
        self.setLocalProperty("spark.job.interruptOnCancel", str(bool(interruptOnCancel)).lower())

    def getJobTags(self) -> set[str]:
        return set(filter(None, (self.getLocalProperty(_TAGS) or "").split(",")))

    def addJobTag(self, tag: str) -> None:
        self._set_tags(self.getJobTags() | {_checked_tag(tag)})

    def removeJobTag(self, tag: str) -> None:
        self._set_tags(self.getJobTags() - {_checked_tag(tag)})

    def clearJobTags(self) -> None:
        self._set_tags(set())

    def _set_tags(self, tags: set[str]) -> None:
        self.setLocalProperty(_TAGS, ",".join(sorted(tags)) or None)

    def cancelJobGroup(self, groupId: str) -> None:
        self._session.engine.cancel(group=groupId)

    def cancelJobsWithTag(self, tag: str) -> None:
        self._session.engine.cancel(tag=_checked_tag(tag))

    def cancelAllJobs(self) -> None:
        self._session.engine.cancel()

    def statusTracker(self) -> StatusTracker:
        return self._session.tracker

    def show_profiles(self) -> None:
        """Print what cProfile has measured in each stage, under spark.python.profile=true."""
        for stage, stats in self._session.profiles.items():
            print(f"Profile of stage {stage}")
            stats.stream = sys.stdout
            stats.sort_stats("time", "cumulative").print_stats()

    def dump_profiles(self, path: Path) -> None:
        """Write those profiles into a folder, for pstats, and forget them."""
        os.makedirs(path, exist_ok=True)
        while self._session.profiles:
            stage, stats = self._session.profiles.popitem()
            stats.dump_stats(os.path.join(path, f"stage_{stage}.pstats"))


def _checked_tag(tag: str) -> str:
    if not tag or "," in tag:
        raise ValueError(f"a job tag must not be empty, nor have a comma: {tag!r}")
    return tag
