"""What `cmake --install` gives an outside project."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parents[1] / "examples" / "wordcount.c"
CMAKE = os.environ["CMAKE"]


def run(*command, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def exports(file):
    return set(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", file).split())


class Package(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.work = Path(folder.name)
        cls.prefix = cls.work / "prefix"
        run(CMAKE, "--install", os.environ["BUILD"], "--prefix", cls.prefix)
        cls.library = next(cls.prefix.rglob("libstagecue.so"))
        cls.header = cls.prefix / "include" / "stagecue.h"
        cls.public = set(re.findall(r"^CUE_API [^(]*\b(cue_\w+)\(", cls.header.read_text(), re.M))
        cls.public.remove("cue_plugin_register")  # which a plugin defines

    def compile(self, compiler, *arguments):
        search = str(self.library.parent / "pkgconfig")
        flags = run("pkg-config", "--cflags", "--libs", "stagecue", PKG_CONFIG_PATH=search)
        flags = shlex.split(f"{flags} {os.environ['CFLAGS']} -Wall -Wextra -pedantic -Werror")
        flags.append("-Wshadow")
        run(compiler, *arguments, *flags, f"-Wl,-rpath,{self.library.parent}")

    def assert_counts_words(self, program):
        text = self.work / "text"
        text.write_text("to be or\nnot to be\n")
        lines = sorted(run(program, text).splitlines())
        self.assertEqual(lines, ["be\t2", "not\t1", "or\t1", "to\t2"])

    def test_an_example_builds_through_find_package(self):
        build = self.work / "build"
        where = f"-DCMAKE_PREFIX_PATH={self.prefix}"
        run(CMAKE, "-S", HERE / "project", "-B", build, "-G", "Ninja", where)
        run(CMAKE, "--build", build)
        self.assert_counts_words(build / "wordcount")

    def test_an_example_builds_through_pkg_config(self):
        self.compile(os.environ["CC"], EXAMPLE, "-o", self.work / "wordcount")
        self.assert_counts_words(self.work / "wordcount")

    def test_the_header_is_strict_c11_and_cpp11(self):
        source = self.work / "version.c"
        source.write_text("#include <stagecue.h>\nint main(void) { return !cue_version(); }\n")
        self.compile(os.environ["CC"], "-std=c11", source, "-o", self.work / "c")
        self.compile("c++", "-std=c++11", "-xc++", source, "-o", self.work / "cpp")

    def test_the_library_exports_the_header_and_nothing_else(self):
        self.assertIn("cue_engine_start", self.public)
        self.assertEqual(exports(self.library), self.public)

    def test_the_program_offers_the_whole_header_to_plugins(self):
        offered = exports(self.prefix / "bin" / "stagecue")
        self.assertEqual({name for name in offered if name.startswith("cue_")}, self.public)
