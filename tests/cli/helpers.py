import json
import os
import subprocess
import sys

from tests.support import CHECK

UNCHECKED = f"{CHECK}void f() {{ /* é😀 */ cudaSetDevice(0); }}\n"
FIXED = UNCHECKED.replace("cudaSetDevice(0)", "CHECK(cudaSetDevice(0))")
DOUBLES = "__global__ void k(double *x) { *x *= *x; }\n"


def process(*arguments, stdin=b"", cwd=None, **environment):
    command = [sys.executable, "-m", "cuda_ls", *arguments]
    return subprocess.run(
        command, input=stdin, cwd=cwd, capture_output=True, env=os.environ | environment, check=False
    )


def found(run, *arguments, files=None, fields=("path", "line")):
    """Some fields of each finding of a check that has no error."""
    _, out, err = run("check", "--format", "json", *arguments, files=files)
    assert err == ""
    return [tuple(each[name] for name in fields) for each in json.loads(out)]
