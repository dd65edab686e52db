"""The project that most tests repair."""

STATS = '''\
"""Statistics."""

SCALE = 1


def mean(values):
    return sum(values) / len(values)


def median(values):
    ordered = sorted(values)
    middle = len(ordered) // 2
    if len(ordered) % 2 == 1:
        return ordered[middle] * SCALE
    return (ordered[middle] + ordered[middle - 1]) / 3
'''
FAULT = "return (ordered[middle] + ordered[middle - 1]) / 3"
FIXED = STATS.replace("/ 3", "/ 2")

TESTS = """\
from stats import median


def test_odd():
    assert median([3, 1, 2]) == 2


def test_even():
    assert median([4, 1, 3, 2]) == 2.5


def test_pair():
    assert median([10, 30]) == 20
"""

FILES = {"stats.py": STATS, "test_stats.py": TESTS, "pytest.ini": "[pytest]\n"}


class Gate:
    """Holds every pytest process of a project at its start, for as long as it is shut."""

    def __init__(self, folder):
        self._shut, self._reached = folder / "shut", folder / "reached"
        self.conftest = (
            "import os, time\n"
            f"while os.path.exists({str(self._shut)!r}):\n"
            f"    open({str(self._reached)!r}, 'w').close()\n"
            "    time.sleep(0.02)\n"
        )

    def shut(self):
        self._reached.unlink(missing_ok=True)
        self._shut.touch()

    def reached(self):
        return self._reached.exists()

    def open(self):
        self._shut.unlink()
