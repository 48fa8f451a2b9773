"""Run a PySpark script on stagecue, as spark-submit would: `import pyspark` gives this package."""

from __future__ import annotations

import argparse
import os
import runpy
import sys

from stagecue import _alias, _native, _session, _settings
from stagecue.conf import _system_properties

FLAGS = {
    "--master": ("URL", "spark.master"),
    "--name": ("NAME", "spark.app.name"),
    "--py-files": ("FILE,...", "spark.submit.pyFiles"),
    "--files": ("FILE,...", "spark.files"),
    "--archives": ("FILE,...", "spark.archives"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m stagecue", description=__doc__, allow_abbrev=False)
    for flag, (form, key) in FLAGS.items():
        parser.add_argument(flag, metavar=form, dest=key, help=f"sets {key}")
    parser.add_argument("--conf", "-c", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--properties-file", metavar="FILE")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER).required = False
    return parser


def _given(options: argparse.Namespace) -> dict[str, str]:
    file = options.properties_file
    settings = dict(_native.default_settings(file) if file else [])
    for pair in options.conf:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise ValueError(f"--conf takes KEY=VALUE, not {pair!r}")
        settings[key] = value
    settings |= {key: value for _, key in FLAGS.values() if (value := getattr(options, key))}
    return {"spark.app.name": os.path.basename(options.script), **settings}


def _run(script: str) -> None:
    """A traceback begins at the script, as it would without this launcher."""
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        trace = error.__traceback__
        while trace and not trace.tb_frame.f_code.co_filename.startswith(script):
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        sys.exit(1)


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    try:
        os.stat(options.script)
        _system_properties.update(_given(options))
    except (OSError, ValueError) as error:
        parser.error(str(error))
    _alias.install()
    _session.poses_as_pyspark = True
    sys.argv = [options.script, *options.arguments]
    # The script imports its --py-files before it makes a context.
    modules = _settings.listed(_system_properties, "spark.submit.pyFiles")
    entries = [os.path.dirname(path) if path.endswith(".py") else path for path in modules]
    own = [entry for entry in sys.path if entry != os.getcwd()]
    sys.path[:] = [
        os.path.dirname(os.path.realpath(options.script)),
        *map(os.path.abspath, entries),
        *own,
    ]
    _run(os.path.abspath(options.script))


if __name__ == "__main__":
    main()
