"""What the tasks of an RDD ask for, through RDD.withResources."""

from __future__ import annotations

from typing import NamedTuple


class ResourceInformation(NamedTuple):
    name: str
    addresses: list[str]


class TaskResourceRequest(NamedTuple):
    resourceName: str
    amount: float


class TaskResourceRequests:
    def __init__(self) -> None:
        self.requests: dict[str, TaskResourceRequest] = {}

    def cpus(self, amount: int) -> TaskResourceRequests:
        return self.resource("cpus", amount)

    def resource(self, resourceName: str, amount: float) -> TaskResourceRequests:
        if amount < 1 or amount != int(amount):
            raise ValueError(f"a task takes whole units of {resourceName}, not {amount}")
        self.requests[resourceName] = TaskResourceRequest(resourceName, float(amount))
        return self


class ResourceProfile:
    def __init__(self, taskResources: dict[str, TaskResourceRequest]) -> None:
        self.taskResources = taskResources


class ResourceProfileBuilder:
    def __init__(self) -> None:
        self.taskResources: dict[str, TaskResourceRequest] = {}

    def require(self, resourceRequest: TaskResourceRequests) -> ResourceProfileBuilder:
        self.taskResources.update(resourceRequest.requests)
        return self

    @property
    def build(self) -> ResourceProfile:
        return ResourceProfile(dict(self.taskResources))
