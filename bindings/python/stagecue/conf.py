from __future__ import annotations

from collections.abc import Iterable

from stagecue import _native

# What SparkContext.setSystemProperty and the flags of `python -m stagecue` have set.
_system_properties: dict[str, str] = {}


class SparkConf:
    """Settings for a SparkContext; docs/configuration.md has them all. Setters can be chained."""

    def __init__(self, loadDefaults: bool = True) -> None:
        """With `loadDefaults`, start from spark-defaults.conf and the command line's flags."""
        self._settings: dict[str, str] = {}
        if loadDefaults:
            self.setAll(_native.default_settings(None))
            ours = ("spark.", "stagecue.")
            self.setAll(pair for pair in _system_properties.items() if pair[0].startswith(ours))

    def set(self, key: str, value: object) -> SparkConf:
        self._settings[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> SparkConf:
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> SparkConf:
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> SparkConf:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> SparkConf:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> SparkConf:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> SparkConf:
        """Set one environment variable of the workers, or several."""
        if (key is None) == (pairs is None):
            raise ValueError("give either a key and a value, or pairs")
        given = [(key, value)] if pairs is None else pairs
        return self.setAll((f"spark.executorEnv.{name}", text) for name, text in given)

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._settings.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._settings.items())

    def contains(self, key: str) -> bool:
        return key in self._settings

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={value}" for key, value in sorted(self._settings.items()))
