"""Makes `import pyspark` give this package."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import stagecue
from stagecue._unsupported import Absent, refusal
from stagecue.errors import Unsupported

_SAME = {
    *("accumulators", "broadcast", "conf", "context", "errors", "files", "rdd", "resource"),
    *("resultiterable", "serializers", "sql", "statcounter", "status", "storagelevel"),
    *("taskcontext", "util"),
}
# What these modules hold is found at the top of the package.
_FOLDED = {"core", "version"}


class _Finder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "pyspark":
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        first, *rest = [part for part in name.split(".")[1:] if part not in _FOLDED] or [""]
        if first and first not in _SAME:
            raise _Missing(str(refusal(name, "libraries beyond Spark's core")), name=name)
        source = import_module(f"stagecue.{first}") if first else stagecue

        def look_up(attribute: str) -> Any:
            if not first and attribute == "__version__":
                return import_module("stagecue.context").SPARK_VERSION
            if name == "pyspark" and attribute in _SAME:
                return import_module(f"pyspark.{attribute}")
            if name == "pyspark" and attribute in ("SQLContext", "HiveContext", "Row"):
                return Absent(attribute)
            if attribute == "__all__" and not hasattr(source, "__all__"):
                return [] if rest else [each for each in vars(source) if each[0].isupper()]
            if attribute.startswith("__") and attribute != "__all__":
                raise AttributeError(attribute)
            return getattr(source, attribute)

        module.__getattr__ = look_up  # type: ignore[method-assign]


class _Missing(ModuleNotFoundError, Unsupported):
    pass


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
