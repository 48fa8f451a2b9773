"""Whole programs, started and ended in every way."""

import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from helpers import Program, eventually, pid_in

ROOT = Path(__file__).parents[2]
SUM = "import stagecue; print(stagecue.SparkContext().range(4).map(lambda x: x * x).sum())\n"


@pytest.mark.parametrize("arguments", [["-c", SUM], ["-i"]])
def test_no_script_file_is_needed(tmp_path, arguments):
    program = Program([sys.executable, *arguments], tmp_path)
    assert program.communicate(SUM)[0] == "14\n"
    assert program.leftovers() == []


def test_the_launcher_asks_only_for_a_script():
    said = subprocess.run([sys.executable, "-m", "stagecue"], capture_output=True, text=True)
    assert said.returncode == 2 and said.stderr.endswith("required: script\n")


def test_importing_loads_little(run):
    source = """
        import sys, stagecue
        print(sorted(name for name in sys.modules if name.startswith("stagecue")))
        stagecue.SparkContext().parallelize([1]).map(str).collect()
        print({"cloudpickle", "tqdm", "numpy"} & set(sys.modules))
    """
    assert run(source) == "['stagecue']\nset()\n"


def test_a_scripts_classes_and_prints_come_home(run):
    source = """
        import stagecue
        scale = 1
        class Point:
            def size(self):
                return scale
        sc = stagecue.SparkContext("local")
        (point,) = sc.parallelize([Point()]).map(lambda p: print("in a task") or p).collect()
        scale = 2
        print(type(point) is Point, point.size())
    """
    assert run(source) == "in a task\nTrue 2\n"


def test_prints_follow_a_redirected_stdout(sc, capsys):
    with pytest.raises(ZeroDivisionError):
        sc.range(1).foreach(lambda n: print("last words", file=sys.stderr) or 1 / n)
    sc.range(1).foreach(print)
    assert capsys.readouterr() == ("0\n", "last words\n")


def test_an_initializer_sets_a_scripts_globals_and_exit_waits_for_calls(run):
    source = """
        import stagecue
        model = None
        def load(name):
            global model
            model = name.upper()
        executor = stagecue.Executor(1, initializer=load, initargs=["m"])
        executor.submit(lambda: print(model))
    """
    assert run(source) == "M\n"


def test_a_forked_child_leaves_the_context_alone(run):
    source = """
        import os, sys, stagecue
        rdd = stagecue.SparkContext().range(3).cache()
        rdd.count()
        if os.fork() == 0:
            sys.exit()
        os.wait()
        print(rdd.count())
    """
    assert run(source, "-Wignore") == "3\n"


def test_a_pyspark_script_runs_untouched(run, tmp_path):
    (tmp_path / "tools.py").write_text(
        "from pyspark import TaskContext\ndef place(_): return TaskContext.get().partitionId()"
    )
    source = """
        import pyspark, tools
        from pyspark import *
        from pyspark.sql import SparkSession, functions as F
        from pyspark.sql.types import StructType
        from pyspark.rdd import portable_hash
        spark = SparkSession.builder.appName("x").config("spark.ui.enabled", False).getOrCreate()
        sc = spark.sparkContext
        print(sc.master, pyspark.__version__, sc.range(3).map(tools.place).collect())
        def ml():
            import pyspark.ml
        for use in lambda: spark.read, StructType, lambda: F.col("a"), ml:
            try:
                use()
            except NotImplementedError as error:
                print("no JVM" in str(error))
    """
    printed = run(source, "-m", "stagecue", "--master", "local[3]")
    assert printed == "local[3] 4.1.2 [0, 1, 2]\n" + "True\n" * 4


HANGING = """
    import stagecue
    from helpers import hang
    sc = stagecue.SparkContext({master!r})
    try:
        sc.range(1).foreach(lambda _: hang("pid"))
    except KeyboardInterrupt:
        print(sc.range(5).count())
"""


@pytest.mark.parametrize("master", ["local", "local-cluster[1,1,512]"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_after_a_signal(launch, tmp_path, master, number):
    program = launch(HANGING.format(master=master))
    pid_in(tmp_path / "pid")
    os.killpg(program.pid, number)
    assert program.communicate()[0] == ("5\n" if number == signal.SIGINT else "")
    eventually(lambda: not program.leftovers())


def test_nothing_is_left_of_a_driver_killed_before_its_first_job(launch):
    program = launch("import stagecue; sc = stagecue.SparkContext(); print(flush=True); input()")
    program.stdout.readline()
    program.kill()
    eventually(lambda: not program.leftovers())


def test_ctrl_c_ends_a_program_that_waits_for_an_executor(launch, tmp_path):
    source = """
        import stagecue, helpers
        with stagecue.Executor(1) as executor:
            list(executor.map(helpers.hang, ["pid", "never"]))
    """
    program = launch(source)
    pid_in(tmp_path / "pid")
    program.send_signal(signal.SIGINT)
    assert program.communicate()[1].endswith("KeyboardInterrupt\n")
    assert program.leftovers() == []


def test_a_long_job_shows_a_bar_on_a_terminal_only(launch, run, tmp_path):
    source = """
        import os, time, stagecue, helpers
        stagecue.SparkContext().range(2).foreach(lambda _: {})
    """
    assert run(source.format("time.sleep(1.3)")) == ""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100)) if sys.version_info >= (3, 11) else None
    program = launch(
        source.format("helpers.eventually(lambda: os.path.exists('go'))"), stderr=theirs
    )
    os.close(theirs)
    shown = b""
    while b"foreach at script.py" not in shown:
        shown += os.read(ours, 4096)
    (tmp_path / "go").touch()
    assert program.wait() == 0
    os.close(ours)


def test_executors_started_by_hand_agree_whatever_their_hash_seeds(start, tmp_path, capsys):
    command = shutil.which("stagecue", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    subprocess.run([command, "keygen", tmp_path / "key"], check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    sc = start(f"tcp://{address}", {"stagecue.keyFile": tmp_path / "key"})
    join = [command, "executor", "--driver", address, "--cores", "1"]
    join += ["--conf", f"stagecue.keyFile={tmp_path}/key", "--", sys.executable, "-m"]
    executors = [
        Program(["env", f"PYTHONHASHSEED={seed}", *join, "stagecue.worker"], tmp_path)
        for seed in (1, 2)
    ]
    try:
        pairs = sc.range(200, numSlices=20).map(lambda _: ("key", os.getpid()))
        eventually(lambda: len(set(pairs.values().collect())) == 2)
        sc.range(1).foreach(print)
        assert pairs.groupByKey(50).mapValues(len).collect() == [("key", 200)]
        assert capsys.readouterr().out == "0\n"
        sc.stop()
        assert [executor.wait(30) for executor in executors] == [0, 0]
    finally:
        for executor in executors:
            executor.kill()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["wordcount.py", "text"], "2\tto\n1\tbe\n"),
        (["-m", "stagecue", "pi.py"], "3.14"),
        (["futures.py"], "2147483647 is prime"),
    ],
)
def test_the_examples_run(tmp_path, arguments, expected):
    (tmp_path / "text").write_text("to be\nto")
    command = [ROOT / "examples" / each if each.endswith(".py") else each for each in arguments]
    assert expected in Program([sys.executable, *command], tmp_path).communicate()[0]


def test_a_script_finds_its_versions_and_its_session(run):
    source = """
        import sys
        from pyspark.sql import SparkSession
        from pyspark.version import __version__
        made = SparkSession.builder.config("spark.executorEnv.A", "b").getOrCreate()
        sc = made.sparkContext
        print(__version__, sc.environment, SparkSession.active() is made)
        print(sys.version.startswith(sc.pythonVer + "."))
    """
    assert run(source, "-m", "stagecue") == "4.1.2 {'A': 'b'} True\nTrue\n"


def test_a_script_has_its_whole_path_and_a_traceback_that_begins_with_it(tmp_path):
    (tmp_path / "main.py").write_text("print(__file__)\n1 / 0\n")
    program = Program([sys.executable, "-m", "stagecue", "main.py"], tmp_path)
    printed, complaints = program.communicate()
    assert (printed, program.returncode) == (f"{tmp_path}/main.py\n", 1)
    assert complaints.splitlines()[1] == f'  File "{tmp_path}/main.py", line 2, in <module>'
