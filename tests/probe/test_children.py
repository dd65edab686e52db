from tests.engine import fix
from tests.support import snapshot, write_project

TEST = """
    import subprocess, sys
    from m import f

    def test_f():
        assert f() == 1
        code = "import sys; sys.path.insert(0, '.'); import m"
        isolated = subprocess.run([sys.executable, "-IS", "-c", code], check=True)
        assert "-B" not in isolated.args
        subprocess.run([sys.executable, "-S", "-c", code], env={"OWN": "1"}, check=True)
    """


def test_a_python_that_ignores_the_environment_writes_no_bytecode(tmp_path):
    write_project(tmp_path, {"m.py": "def f():\n    return 1\n", "test_m.py": TEST})
    before = snapshot(tmp_path)
    assert fix(tmp_path, "m.py::f").status == "passing"
    assert snapshot(tmp_path) == before
