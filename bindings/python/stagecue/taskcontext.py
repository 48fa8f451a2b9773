from __future__ import annotations

from stagecue import _running
from stagecue.resource import ResourceInformation


class TaskContext:
    """Tells a function about the task that it runs in."""

    @classmethod
    def get(cls) -> TaskContext | None:
        """The context of the running task, or None on the driver."""
        return cls() if _running.task is not None else None

    def stageId(self) -> int:
        return _running.current().identity()[0]

    def partitionId(self) -> int:
        return _running.current().identity()[1]

    def attemptNumber(self) -> int:
        """How many attempts at this task came before this one."""
        return _running.current().identity()[2]

    def taskAttemptId(self) -> int:
        """A number that no other attempt of this context has."""
        return _running.current().identity()[3]

    def getLocalProperty(self, key: str) -> str | None:
        return _running.current().property(key)

    def cpus(self) -> int:
        return dict(_running.needs).get("cpus", 1)

    def resources(self) -> dict[str, ResourceInformation]:
        granted = {name: _running.current().resource(name) for name, _ in _running.needs}
        return {n: ResourceInformation(n, text.split(",")) for n, text in granted.items() if text}
