import signal
import subprocess
import sys

import pytest

# Each worker says that it has started, and then stays busy.
BUSY = """
import os, sys, time
from cuda_ls.cli.main import main
from cuda_ls.workspace.workspace import Workspace
def busy(*_, **__):
    os.write(1, b"working\\n")
    time.sleep(120)
Workspace.check = busy
sys.exit(main(["check", "-j2"]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit the patch")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_the_check(tmp_path, ending):
    for name in "abcd":
        (tmp_path / f"{name}.cu").write_text(f"// {name}" + " " * 60_000)
    with subprocess.Popen([sys.executable, "-c", BUSY], cwd=tmp_path, stdout=subprocess.PIPE) as check:
        assert [check.stdout.readline(), check.stdout.readline()] == [b"working\n"] * 2
        check.send_signal(getattr(signal, ending))
        # The pipe closes only when every worker has gone.
        assert check.communicate(timeout=60)[0] == b""
