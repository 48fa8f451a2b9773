"""Just enough of SparkSession for a program to get its SparkContext from one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from stagecue._unsupported import SQL, Absent, refusal
from stagecue.conf import SparkConf
from stagecue.context import SparkContext


class Builder:
    def __init__(self) -> None:
        self._conf = SparkConf(loadDefaults=False)

    def config(
        self,
        key: str | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, object] | None = None,
    ) -> Builder:
        self._conf.setAll([*(conf.getAll() if conf else ()), *(map or {}).items()])
        if key is not None:
            self._conf.set(key, value)
        return self

    def master(self, master: str) -> Builder:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Builder:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Builder:
        return self

    def getOrCreate(self) -> SparkSession:
        context = SparkContext.getOrCreate(self._conf)
        session = SparkSession.getActiveSession()
        return session if session is not None else SparkSession(context)


class _FreshBuilder:
    def __get__(self, instance: object, owner: object) -> Builder:
        return Builder()


class SparkSession:
    builder = _FreshBuilder()
    _latest: ClassVar[SparkSession | None] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = self._sc = sparkContext
        self.version = sparkContext.version
        self.conf = sparkContext.getConf()
        SparkSession._latest = self

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        latest = SparkSession._latest
        return latest if latest and latest.sparkContext is SparkContext._active() else None

    @classmethod
    def active(cls) -> SparkSession:
        if (session := cls.getActiveSession()) is None:
            raise RuntimeError("there is no SparkSession; use SparkSession.builder.getOrCreate")
        return session

    def stop(self) -> None:
        self.sparkContext.stop()

    def __enter__(self) -> SparkSession:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise refusal(f"SparkSession.{name}", SQL)


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return Absent(f"pyspark.sql.{name}")
