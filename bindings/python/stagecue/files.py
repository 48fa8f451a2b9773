from __future__ import annotations

import os

from stagecue import _running
from stagecue._added import root_in


class SparkFiles:
    """Finds what was added with addFile, addPyFile or addArchive."""

    @classmethod
    def get(cls, filename: str) -> str:
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        if _running.task is not None:
            return root_in(_running.task.folder())
        from stagecue.context import SparkContext

        if (context := SparkContext._active()) is None:
            raise RuntimeError("SparkFiles needs a running SparkContext")
        return root_in(context._session.engine.folder())
