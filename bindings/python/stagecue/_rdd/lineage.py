"""How an RDD comes from others, how it becomes a dataset of the engine, and how it is kept.

An RDD has an origin, which is a plan of its own, or else is one step on from its only parent.
Steps run as one program, back to an origin or to an RDD that is fenced: persisted, or the end of a
very long chain. Functions are pickled when something is built on them: at an action, a shuffle, a
union or a persist.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, TypeVar, cast

from stagecue import _formats, _plans
from stagecue._plans import READ_BLOCKS, WRITE_BLOCKS, Built, Plan
from stagecue._programs import FILTER, MAP_VALUES, PARTITION, Call, Step
from stagecue.storagelevel import StorageLevel

if TYPE_CHECKING:
    from stagecue.context import SparkContext
    from stagecue.rdd import RDD
    from stagecue.resource import ResourceProfile

T_co = TypeVar("T_co", covariant=True)

# Steps over whole partitions nest as calls do.
DEEPEST = 48

# As cue_cache_level_t has them, by use of memory and of disk.
CACHE_LEVELS = {(False, False): 0, (True, False): 1, (True, True): 2, (False, True): 3}


class Partitioner(NamedTuple):
    numPartitions: int
    partitionFunc: Callable[[Any], int]

    def __call__(self, key: Any) -> int:
        return self.partitionFunc(key) % self.numPartitions


class Lineage(Generic[T_co]):
    # Most RDDs never change these.
    _step: Step | None = None
    _depth = 0
    _is_order_sensitive = False
    _has_each_key_once = False
    _partitions: int | None = None
    _built: Built | None = None
    _is_fenced = False
    _level = StorageLevel.NONE
    _name: str | None = None
    _profile: ResourceProfile | None = None
    _checkpoint_folder: str | None = None
    _is_checkpointed = False
    _is_locally_checkpointed = False

    def __init__(
        self,
        ctx: SparkContext,
        label: str,
        origin: Plan | Callable[[], Plan] | None,
        parents: Sequence[Lineage[Any]] = (),
        partitioner: Partitioner | None = None,
    ) -> None:
        """RDDs come from a SparkContext and from each other; do not call this."""
        self.ctx = ctx
        self.partitioner = partitioner
        self._id = next(ctx._rdd_ids)
        self._label = label
        self._origin = origin
        self._parents = parents

    def __reduce__(self) -> NoReturn:
        raise TypeError("an RDD can be used only on the driver; collect or join it instead")

    # ---- Deriving ----

    def _made(
        self,
        label: str,
        origin: Plan | None,
        others: Sequence[Lineage[Any]] = (),
        partitioner: Partitioner | None = None,
    ) -> RDD[Any]:
        return cast("RDD[Any]", type(self)(self.ctx, label, origin, (self, *others), partitioner))

    def _then(
        self, label: str, kind: int, function: Callable[..., Any], keeps_keys: bool = False
    ) -> RDD[Any]:
        if not callable(function):
            raise TypeError(f"{label} needs a function, not {type(function).__name__}")
        if self._depth >= DEEPEST:
            self._fence()
        child = self._made(label, None, (), self.partitioner if keeps_keys else None)
        child._step = kind, function
        child._depth = (0 if self._is_fenced else self._depth) + (kind == PARTITION)
        child._partitions = self._partitions
        child._has_each_key_once = self._has_each_key_once and kind in (FILTER, MAP_VALUES)
        return child

    def _by_position(self, label: str, step: Callable[..., Any], keeps_keys: bool) -> RDD[Any]:
        """A step whose output depends on the order of its input."""
        child = self._then(label, PARTITION, step, keeps_keys)
        child._is_order_sensitive = True
        return child

    def _check_peers(self, others: Iterable[Any]) -> None:
        for other in others:
            if not isinstance(other, Lineage):
                raise TypeError(f"expected an RDD, not {type(other).__name__}")
            if other.ctx is not self.ctx:
                raise ValueError("RDDs of different SparkContexts cannot be combined")

    # ---- Building ----

    def _plan(self, *further: Step) -> Plan:
        steps = list(reversed(further))
        needs: dict[str, int] = {}
        is_order_sensitive = False
        at: Lineage[Any] = self
        while True:
            if at._is_fenced and at._built is not None:
                origin = _plans.reading(at._built)
                break
            for name, request in at._profile.taskResources.items() if at._profile else ():
                needs[name] = max(needs.get(name, 0), int(request.amount))
            if at._step is None:
                origin = at._resolved()
                break
            steps.append(at._step)
            is_order_sensitive |= at._is_order_sensitive
            at = at._parents[0]
        return Plan(
            origin.inputs,
            origin.partitions,
            origin.reader,
            (*origin.steps, *reversed(steps)),
            tuple(needs.items()),
            is_order_sensitive or origin.is_order_sensitive,
        )

    def _resolved(self) -> Plan:
        if callable(self._origin):
            self._origin = self._origin()
        assert self._origin is not None
        return self._origin

    def _blocks(self) -> Built:
        """A dataset of this RDD's records."""
        if self._built is None:
            plan = self._plan()
            if plan.reader == READ_BLOCKS and not plan.steps and not plan.needs:
                self._built = plan.inputs[0]
            else:
                self._built = _plans.build(self.ctx._session, plan, WRITE_BLOCKS)
        return self._built

    def _fence(self) -> Built:
        built = self._blocks()
        self._is_fenced = True
        return built

    # ---- Running ----

    @contextmanager
    def _action(self, writer: Call = WRITE_BLOCKS, *steps: Step) -> Iterator[Built]:
        built = _plans.build(self.ctx._session, self._plan(*steps), writer, is_last=True)
        yield built
        if self.ctx._to_checkpoint:
            self._write_checkpoints()

    def _run(
        self,
        function: Callable[[int, Iterator[T_co]], Iterable[Any]] | None = None,
        partitions: list[int] | None = None,
    ) -> list[Any]:
        """Collect what the function makes of each partition."""
        session = self.ctx._session
        steps = [(PARTITION, function)] if function else []
        with self._action(WRITE_BLOCKS, *steps) as built:
            session.finish(job := session.start(built, partitions))
            return list(chain.from_iterable(session.results(job)))

    def _save(self, writer: Call, folder: str, suffix: str = "") -> None:
        session = self.ctx._session
        with self._action(writer) as built:
            session.finish(session.start(built, folder=os.fsencode(folder), suffix=suffix))

    # ---- Facts ----

    @property
    def context(self) -> SparkContext:
        return self.ctx

    def id(self) -> int:
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> RDD[T_co]:
        self._name = name
        return cast("RDD[T_co]", self)

    def getNumPartitions(self) -> int:
        at: Lineage[Any] = self
        while at._partitions is None and at._step is not None:
            at = at._parents[0]
        self._partitions = at._resolved().partitions if at._partitions is None else at._partitions
        return self._partitions

    def __repr__(self) -> str:
        return f"{self._name + ' ' if self._name else ''}RDD[{self._id}] at {self._label}"

    def _ancestry(self) -> Iterator[tuple[int, Lineage[Any]]]:
        """This RDD and each that it comes from, once, with the forks on the way to it."""
        seen: set[int] = set()
        pending: list[tuple[int, Lineage[Any]]] = [(0, self)]
        while pending:
            forks, rdd = pending.pop()
            if rdd._id not in seen:
                seen.add(rdd._id)
                yield forks, rdd
                pending += [(forks + (len(rdd._parents) > 1), p) for p in reversed(rdd._parents)]

    def toDebugString(self) -> bytes:
        """The lineage, a line for each RDD, with its number of partitions and storage level."""
        lines = []
        for forks, rdd in self._ancestry():
            level = rdd._level if rdd.is_cached else ""
            lines.append(f"{'  ' * forks}({rdd.getNumPartitions()}) {rdd!r} [{level}]")
        return "\n".join(lines).encode()

    def withResources(self, profile: ResourceProfile) -> RDD[T_co]:
        """Say what each task that computes this RDD needs."""
        self._profile = profile
        for name, request in profile.taskResources.items() if self._built else ():
            self._blocks().handle.require(name, int(request.amount))
        return cast("RDD[T_co]", self)

    def getResourceProfile(self) -> ResourceProfile | None:
        return self._profile

    # ---- Keeping ----

    @property
    def is_cached(self) -> bool:
        return self._level != StorageLevel.NONE

    def getStorageLevel(self) -> StorageLevel:
        return self._level

    def cache(self) -> RDD[T_co]:
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> RDD[T_co]:
        """Keep each partition once it has been computed."""
        if self.is_cached and storageLevel != self._level:
            raise ValueError("Cannot change the storage level of an RDD; unpersist it first")
        self._keep(storageLevel)
        return cast("RDD[T_co]", self)

    def unpersist(self, blocking: bool = False) -> RDD[T_co]:
        if self.is_cached and self.ctx._session.engine.is_running():
            self._keep(StorageLevel.NONE)
        return cast("RDD[T_co]", self)

    def _keep(self, level: StorageLevel) -> None:
        self._fence().handle.cache(CACHE_LEVELS[bool(level.useMemory), bool(level.useDisk)])
        self._level = level
        self._is_fenced = self.is_cached or self._depth >= DEEPEST

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Does nothing: a shuffle's files go when the last RDD that is built on it does."""

    def checkpoint(self) -> None:
        """After the next action on it, save this RDD and forget what it came from."""
        if (folder := self.ctx._checkpoint_folder) is None:
            raise RuntimeError("call SparkContext.setCheckpointDir before checkpoint")
        if self._checkpoint_folder is None:
            self._checkpoint_folder = os.path.join(folder, f"rdd-{self._id}")
            self.ctx._to_checkpoint[self._id] = self

    def _write_checkpoints(self) -> None:
        marked = self.ctx._to_checkpoint
        # Ancestors first, so that the others are computed from their files.
        for number in sorted(rdd._id for _, rdd in self._ancestry() if rdd._id in marked):
            if (rdd := marked.pop(number, None)) is not None:
                rdd._write_checkpoint()

    def _write_checkpoint(self) -> None:
        assert self._checkpoint_folder is not None
        self._save((_formats.write_pickles,), self._checkpoint_folder)
        count = self.getNumPartitions()
        paths = [os.path.join(self._checkpoint_folder, f"part-{n:05}") for n in range(count)]
        splits = [[(path, 0, os.path.getsize(path))] for path in paths]
        self._origin = self.ctx._reading_each(splits, _formats.pickled_records)
        self._step, self._parents, self._built, self._depth = None, (), None, 0
        self._is_checkpointed, self._is_fenced = True, False
        if self.is_cached:
            self._keep(self._level)

    def isCheckpointed(self) -> bool:
        return self._is_checkpointed

    def getCheckpointFile(self) -> str | None:
        return f"file:{self._checkpoint_folder}" if self._is_checkpointed else None

    def localCheckpoint(self) -> None:
        """Persist this RDD. Its lineage is kept too, so a lost executor loses nothing."""
        memory = self._level.useMemory or not self.is_cached
        self._keep(
            StorageLevel(True, memory, False, self._level.deserialized or not self.is_cached)
        )
        self._is_locally_checkpointed = True

    def isLocallyCheckpointed(self) -> bool:
        return self._is_locally_checkpointed
