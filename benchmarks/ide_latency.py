"""Times hover and completion through the server, from the request to its answer, with clangd beside it.

Usage: python -m benchmarks.ide_latency [FILE | --thrust] [--toolkit FOLDER]

clangd runs if it is given a CUDA toolkit. Without a file it generates 2,000 lines. With `--thrust`, it types
Thrust's names into a short file, once the installed headers are indexed.

Hover is asked at random names of the unchanged file. Completion is asked straight after each key, while
statements are typed at random places, ten keys a second at most.
"""

import argparse
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.ide_client import SERVER, Client
from benchmarks.peers.programs import THRUST, program
from cuda_ls.syntax.scan import scan

SAMPLES = 300
TYPED = ["int total = threadIdx.x;", "cudaMemset(0, 0, 4);", "float scaled = n * 2;"]
TYPED_WITH_THRUST = ["thrust::reverse(values.begin(), values.end());", "cudaMemset(0, 0, values.size());"]
_PAUSE_SECONDS = 0.1


def timed(client, method, uri, offset):
    parameters = client.at(uri, offset)
    start = time.perf_counter()
    client.request(f"textDocument/{method}", parameters)
    return time.perf_counter() - start


def hovers(client, uri, order):
    names = [each.start() for each in re.finditer(r"\b[A-Za-z_]\w*", scan(client.texts[uri]).code)]
    return [timed(client, "hover", uri, offset) for offset in order.choices(names, k=SAMPLES)]


def completions(client, uri, order, typed):
    seconds = []
    while len(seconds) < SAMPLES:
        at = order.choice(
            [each.end() for each in re.finditer(r"(?m)^ +[^\n]*\);\r?\n", scan(client.texts[uri]).code)]
        )
        client.replace(uri, at, at, "    \n")
        for offset, key in enumerate(order.choice(typed), at + 4):
            time.sleep(_PAUSE_SECONDS)
            client.replace(uri, offset, offset, key)
            if key.isalpha() or key in ".:":
                seconds.append(timed(client, "completion", uri, offset + 1))
    return seconds


def measure(path, command, has_thrust, **settings):
    with Client(command) as client:
        client.start(
            path.parent,
            {"textDocument": {"completion": {"completionItem": {"snippetSupport": True}}}},
            **settings,
        )
        uri = client.open(path)
        client.until(lambda: client.sent("textDocument/publishDiagnostics"))
        sort = client.at(uri, max(client.texts[uri].find("sort("), 0))
        while has_thrust and not client.request("textDocument/definition", sort):
            time.sleep(1)
        return {
            "hover": hovers(client, uri, random.Random(1)),
            "completion": completions(
                client, uri, random.Random(1), TYPED_WITH_THRUST if has_thrust else TYPED
            ),
        }


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--toolkit", type=Path)
    parser.add_argument("--thrust", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = arguments.file.resolve() if arguments.file else Path(scratch, "stages.cu")
        if not arguments.file:
            path.write_text(THRUST if arguments.thrust else program(2000))
        results = {
            "cuda-ls": measure(path, SERVER, arguments.thrust, arch="sm_86", detectMachine=arguments.thrust)
        }
        if arguments.toolkit:
            from benchmarks.peers.tools import Clang, _binary

            flags = Clang(arguments.toolkit, Path(scratch)).flags
            results["clangd"] = measure(
                path, [_binary("clangd"), "--log=error"], arguments.thrust, fallbackFlags=flags
            )
        print("| server | request | median ms | 95th percentile ms | slowest ms |\n|---|---|---|---|---|")
        for name, requests in results.items():
            for request, seconds in requests.items():
                figures = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1], max(seconds)
                print(f"| {name} | {request} | {' | '.join(f'{1000 * each:.1f}' for each in figures)} |")


if __name__ == "__main__":
    main()
