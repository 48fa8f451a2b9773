import pytest
from jupyter_client.manager import KernelManager


@pytest.fixture
def cell(tmp_path):
    """Runs a cell in a real kernel, and gives all that it shows."""
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "k"))
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(60)

    def run(source, interrupt_at=None):
        shown = []

        def hear(message):
            content = message["content"]
            shown.append(content.get("text", "") + "".join(content.get("traceback", [])))
            if (
                interrupt_at
                and interrupt_at in shown[-1]
                and interrupt_at not in "".join(shown[:-1])
            ):
                manager.interrupt_kernel()

        client.execute_interactive(source, output_hook=hear, timeout=60)
        return "".join(shown)

    yield run
    client.stop_channels()
    manager.shutdown_kernel()


def test_a_notebook_gets_prints_tracebacks_a_bar_and_interrupts(cell):
    assert cell("import stagecue, time; sc = stagecue.SparkContext('local')") == ""
    assert cell("sc.range(2).foreach(print)") == "0\n1\n"
    cell("def invert(number):\n    return 1 / number")
    shown = cell("sc.range(2).map(invert).sum()")
    assert "ZeroDivisionError" in shown and "return 1 / number" in shown
    assert "KeyboardInterrupt" in cell("sc.parallelize([999]).foreach(time.sleep)", "0/1")
    assert cell("print(sc.range(5).count())") == "5\n"
