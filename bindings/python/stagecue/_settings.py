"""The engine's settings for a Python driver, and the settings that Python itself reads."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Mapping

from stagecue._programs import Needs

DEFAULTS = {"stagecue.task.crashRetries": "3", "stagecue.task.killGrace": "500ms"}
LEAST_MEMORY_BYTES = 64 << 10

# Read here, or about a JVM: the engine would only warn that it does not know them.
_NOT_FOR_THE_ENGINE = re.compile(
    r"spark\.(python\.|pyspark\.|sql\.|executorEnv\.|task\.resource\.|submit\.|rdd\.|kryo"
    r"|ui\.(?!(enabled|port|retainedJobs)$)"
    r"|serializer|home$|files$|archives$|app\.(id|startTime)$|log\.level$|jars"
    r"|checkpoint\.dir$|(driver|executor)\.(memory.|extra))"
)


def is_on_this_host(master: str) -> bool:
    return master.startswith("local")


def _worker_program(conf: Mapping[str, str]) -> str:
    if not is_on_this_host(conf["spark.master"]):
        python = conf.get("spark.pyspark.python", os.environ.get("PYSPARK_PYTHON", sys.executable))
        return shlex.join([python, "-m", "stagecue.worker"])
    # Without the working folder, whose files could shadow the standard library this early.
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    code = f"import sys; sys.path = [*filter(None, sys.path), {home!r}]"
    code += "; from stagecue.worker import main; main()"
    return shlex.join(["env", "PYTHONHASHSEED=0", sys.executable, "-c", code])


def for_engine(conf: Mapping[str, str]) -> dict[str, str]:
    master = conf["spark.master"]
    if master.startswith("sim"):
        raise ValueError(f"the master {master} runs C functions only")
    if conf.get("stagecue.executor.slots", "processes") != "processes":
        raise ValueError("Python tasks need stagecue.executor.slots=processes")
    settings = {**DEFAULTS, "stagecue.executor.slots": "processes"}
    # An executor that was started by hand starts its workers as it was started itself.
    if not master.startswith("tcp://"):
        settings["stagecue.worker.program"] = _worker_program(conf)
    return settings | {k: v for k, v in conf.items() if not _NOT_FOR_THE_ENGINE.match(k)}


def flag(conf: Mapping[str, str], key: str, default: bool) -> bool:
    text = conf.get(key, str(default)).strip().lower()
    if text not in ("true", "false"):
        raise ValueError(f"{key} must be true or false, not {conf[key]!r}")
    return text == "true"


def memory_bytes(conf: Mapping[str, str]) -> int:
    """What one worker may hold for an operator before it spills."""
    key, unit = "spark.python.worker.memory", "m"
    if key not in conf and "stagecue.shuffle.memory" in conf:
        key, unit = "stagecue.shuffle.memory", ""
    size = re.fullmatch(r"\s*(\d+)\s*([kmgt]?)(i?b)?\s*", conf.get(key, "512m").lower())
    if size is None:
        raise ValueError(f"{key} must be a size such as 512m, not {conf[key]!r}")
    power = ["", "k", "m", "g", "t"].index(size[2] or ("" if size[3] else unit))
    return max(int(size[1]) << 10 * power, LEAST_MEMORY_BYTES)


def needs(conf: Mapping[str, str]) -> Needs:
    """What every task asks for."""
    found = []
    for key, value in conf.items():
        if match := re.fullmatch(r"spark\.task\.(?:(cpus)|resource\.(.+)\.amount)", key):
            if not re.fullmatch(r"\s*[1-9]\d*(\.0*)?\s*", value):
                raise ValueError(f"{key} must be a whole number from 1, not {value!r}")
            found.append((match[1] or match[2], int(float(value))))
    return tuple(found)


def listed(conf: Mapping[str, str], key: str) -> list[str]:
    return [*filter(None, map(str.strip, conf.get(key, "").split(",")))]


def with_prefix(conf: Mapping[str, str], prefix: str) -> tuple[tuple[str, str], ...]:
    return tuple((k.removeprefix(prefix), v) for k, v in conf.items() if k.startswith(prefix))
