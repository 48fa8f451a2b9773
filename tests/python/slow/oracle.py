"""Saves what the engine named on the command line makes of the tests' programs."""

import importlib
import inspect
import os
import pickle
import sys

import known
import programs
from helpers import documented_methods

SEEDS = range(int(os.environ.get("PROGRAMS", "60")))


def signature(member):
    if not inspect.isroutine(member):
        return None
    parameters = inspect.signature(member).parameters.values()
    return [(p.name, "a function" if callable(p.default) else repr(p.default)) for p in parameters]


def outcome(function, *arguments):
    """An error is an answer too, so that one does not hide the others."""
    try:
        return function(*arguments)
    except Exception as error:
        return str(error)[-500:]


def partitions(sc, text):
    return eval(text, {"sc": sc}).glom().collect()


def main(engine, output):
    api = importlib.import_module(engine)
    statistics = importlib.import_module(f"{engine}.statcounter")
    classes = {
        name: getattr(api, name, None) or statistics.StatCounter for name in documented_methods()
    }
    found = {
        "members": {
            name: {each: signature(getattr(kind, each)) for each in dir(kind) if each[0] != "_"}
            for name, kind in classes.items()
        }
    }
    conf = api.SparkConf().setMaster("local[2]").setAppName("oracle")
    conf.set("spark.ui.enabled", "false").set("spark.driver.host", "127.0.0.1")
    with api.SparkContext(conf=conf.set("spark.ui.showConsoleProgress", "false")) as sc:
        found["known"] = {text: outcome(known.evaluate, sc, text) for text in known.VALUES}
        texts = [programs.generate(seed).text for seed in SEEDS]
        found["programs"] = [outcome(partitions, sc, text) for text in texts]
    with open(output, "wb") as file:
        pickle.dump(found, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
