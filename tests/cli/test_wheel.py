import subprocess
import sys
import sysconfig
import venv
import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.cli.command import FIXTURES, MEDIAN, suture_process

CHECKOUT = FIXTURES.parent


def test_a_wheel_holds_everything_and_works_outside_the_checkout(tmp_path, median):
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    server = CHECKOUT / "server"
    files = (p for p in (server / "suture").rglob("*") if p.is_file() and p.suffix != ".pyc")
    with zipfile.ZipFile(wheel) as archive:
        assert {path.relative_to(server).as_posix() for path in files} <= {*archive.namelist()}

    environment = tmp_path / "tool"
    venv.create(environment, symlinks=True)
    pip = sys.executable, "-m", "pip", "--python", environment / "bin" / "python"
    subprocess.run([*pip, "install", "-q", "--no-index", "--no-deps", wheel], check=True)
    # This lends the dependencies, but not the editable install: a .pth's .pth files aren't read.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    run = suture_process(median, "fix", MEDIAN, "--json", program=[environment / "bin" / "suture"])
    assert run.json["status"] == "repaired"
