"""What has become of jobs and stages. It can lag a moment behind the jobs themselves."""

from __future__ import annotations

import sys
import threading
from typing import TYPE_CHECKING, NamedTuple

from stagecue.errors import _CANCELLED

if TYPE_CHECKING:
    from stagecue._native import Engine

MOST_ENDED_JOBS = 1000
LOG_LEVELS = ("ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF")


class SparkJobInfo(NamedTuple):
    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class _Stage:
    def __init__(self, name: str, tasks: int) -> None:
        self.name = name
        self.jobs = 0
        self.begin(0, tasks)
        self.is_active = self.has_run = False

    def begin(self, attempt: int, tasks: int) -> None:
        self.attempt, self.tasks = attempt, tasks
        self.active = self.completed = self.failed = 0
        self.is_active = self.has_run = True


class _Job:
    def __init__(self, group: str | None) -> None:
        self.group = group
        self.status = "RUNNING"
        self.stages: list[int] = []


class StatusTracker:
    """Knows the running jobs and the last 1000 that have ended."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.RLock()
        self._jobs: dict[int, _Job] = {}
        self._ended: dict[int, None] = {}
        self._stages: dict[int, _Stage] = {}
        self._log_level = "WARN"

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        """Newest first. None stands for the jobs of no group."""
        with self._current():
            return [number for number, job in reversed(self._jobs.items()) if job.group == jobGroup]

    def getActiveJobsIds(self) -> list[int]:
        with self._current():
            return sorted(self._jobs.keys() - self._ended.keys())

    def getActiveStageIds(self) -> list[int]:
        with self._current():
            return sorted(number for number, stage in self._stages.items() if stage.is_active)

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        with self._current():
            job = self._jobs.get(jobId)
            return SparkJobInfo(jobId, sorted(job.stages), job.status) if job else None

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        with self._current():
            if (s := self._stages.get(stageId)) is None:
                return None
            counts = s.tasks, s.active, s.completed, s.failed
            return SparkStageInfo(stageId, s.attempt, s.name, *counts)

    def _stages_run_by(self, job: int) -> list[_Stage]:
        with self._current():
            stages = self._jobs[job].stages if job in self._jobs else []
            return [stage for number in stages if (stage := self._stages[number]).has_run]

    def _add_job(self, number: int, group: str | None) -> None:
        """The lock must have been held since before the job started."""
        self._jobs[number] = _Job(group)

    def _end_job(self, number: int, succeeded: bool) -> None:
        if number not in self._jobs or number in self._ended:
            return
        self._jobs[number].status = "SUCCEEDED" if succeeded else "FAILED"
        self._ended[number] = None
        if len(self._ended) <= MOST_ENDED_JOBS:
            return
        del self._ended[oldest := next(iter(self._ended))]
        for stage in self._jobs.pop(oldest).stages:
            self._stages[stage].jobs -= 1
            if self._stages[stage].jobs == 0:
                del self._stages[stage]

    def _current(self) -> threading.RLock:
        self._catch_up()
        return self._lock

    def _catch_up(self) -> None:
        with self._lock:
            for kind, code, job, number, attempt, count, text, tasks in self._engine.notices():
                stage = self._stages.get(number)
                if kind == "tasks" and stage is not None and stage.attempt == attempt:
                    stage.active += tasks[0] - sum(tasks[1:])
                    stage.completed += tasks[1]
                    stage.failed += tasks[2]
                elif kind == "stage planned" and job in self._jobs:
                    self._stages.setdefault(number, stage or _Stage(text, count)).jobs += 1
                    self._jobs[job].stages.append(number)
                elif kind == "stage started" and stage is not None:
                    stage.begin(attempt, count)
                elif kind == "stage ended" and stage is not None:
                    stage.is_active = False
                elif kind == "job ended":
                    self._end_job(job, code == 0)
                    self._log("INFO", f"job {job} {_VERDICTS.get(code, 'failed')}")
                elif kind == "warning":
                    self._log("WARN", text)
                elif kind == "executor lost":
                    self._log("WARN", f"an executor was lost: {text}")

    def _set_log_level(self, level: str) -> None:
        if level.upper() not in LOG_LEVELS:
            raise ValueError(f"the log level {level!r} is none of {', '.join(LOG_LEVELS)}")
        self._log_level = level.upper()

    def _log(self, level: str, text: str) -> None:
        if LOG_LEVELS.index(level) >= LOG_LEVELS.index(self._log_level):
            print(f"stagecue: {text}", file=sys.stderr)


_VERDICTS = {0: "finished", _CANCELLED: "was cancelled"}
