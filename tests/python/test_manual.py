import pytest
import stagecue
from helpers import documented_methods
from stagecue.errors import Unsupported

TABLE = documented_methods()


@pytest.mark.parametrize("name", TABLE)
def test_the_manual_has_the_state_of_every_method(sc, name):
    kind = getattr(stagecue, name)
    holder = sc if name == "SparkContext" else kind
    methods = {each for each in dir(kind) if each[0] != "_" and callable(getattr(kind, each))}
    assert methods <= TABLE[name].keys()
    for method, state in TABLE[name].items():
        found = getattr(holder, method)
        if state == "raises":
            with pytest.raises(Unsupported):
                found()
        else:
            assert getattr(found, "__name__", "") != "refuse"
