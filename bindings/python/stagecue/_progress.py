"""The progress bar of a job that has run for a while."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stagecue._native import Job
    from stagecue.status import StatusTracker


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Bar:
    def __init__(self, job: Job, tracker: StatusTracker) -> None:
        self._job = job
        self._tracker = tracker
        self._bar: Any = None

    def update(self) -> None:
        stages = self._tracker._stages_run_by(self._job.id())
        stage = next((each for each in stages if each.is_active), None)
        if stage is None:
            return
        if self._bar is None:
            self._bar = _tqdm()(total=stage.tasks, desc=stage.name, unit="task", leave=False)
        elif (self._bar.desc, self._bar.total) != (stage.name, stage.tasks):
            self._bar.set_description_str(stage.name, refresh=False)
            self._bar.reset(stage.tasks)
        self._bar.n = min(stage.completed, stage.tasks)
        self._bar.set_postfix_str("" if stage.active else self._job.why())

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _tqdm() -> Any:
    if "ipykernel" in sys.modules and find_spec("ipywidgets"):
        import tqdm.notebook

        return tqdm.notebook.tqdm
    import tqdm

    return tqdm.tqdm
