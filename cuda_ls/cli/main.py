"""`cuda-ls`: reads the arguments, and hands over to a command."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from cuda_ls import __version__
from cuda_ls.cli.collector import collect_rarely
from cuda_ls.cli.streams import prepare_streams
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import working_folder
from cuda_ls.workspace.stack import in_one_chunk

if TYPE_CHECKING:
    from cuda_ls.project.options import Options
    from cuda_ls.workspace.cache import Cache

FAILED = 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cuda-ls", description="Catches CUDA's silent failures.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"cuda-ls {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    settings = argparse.ArgumentParser(add_help=False)
    settings.add_argument(
        "--arch", action="append", help="what the build compiles for, such as sm_86 (repeatable)"
    )
    settings.add_argument(
        "--gpu", action="append", help="a card that it must run on: sm_86, 'RTX 4090' or native"
    )
    settings.add_argument("--toolkit", help="the CUDA version, such as 12.4, or native")
    settings.add_argument("--platform", help="linux or windows, where the build does not tell")
    settings.add_argument(
        "--fast-math", action="store_true", default=None, help="the build uses --use_fast_math"
    )
    settings.add_argument("-D", "--define", action="append", metavar="NAME[=VALUE]", help="define a macro")
    settings.add_argument("-I", "--include", action="append", metavar="FOLDER", help="look for headers here")

    cache_folder = argparse.ArgumentParser(add_help=False)
    cache_folder.add_argument(
        "--cache-dir", metavar="FOLDER", help="where results are cached (also CUDA_LS_CACHE_DIR)"
    )
    caching = argparse.ArgumentParser(add_help=False, parents=[cache_folder])
    caching.add_argument(
        "--no-cache", action="store_true", help="neither read nor write the cache (also CUDA_LS_NO_CACHE=1)"
    )

    jobs = argparse.ArgumentParser(add_help=False)
    jobs.add_argument("--jobs", "-j", type=int, metavar="N", help="processes to use (default: one a core)")

    check = commands.add_parser(
        "check", parents=[settings, caching, jobs], help="check files and folders", allow_abbrev=False
    )
    check.add_argument(
        "paths", nargs="*", default=["."], metavar="PATH", help="a file, a folder, or - for standard input"
    )
    formats = "text", "json", "concise", "github", "gitlab", "sarif"
    check.add_argument("--format", choices=formats, default="text", type=str.lower)
    check.add_argument(
        "--statistics", action="store_true", help="print only the counts of findings and of simulated kernels"
    )
    check.add_argument("--select", action="append", metavar="RULES", help="run only these rules")
    check.add_argument("--extend-select", action="append", metavar="RULES", help="run these rules too")
    check.add_argument("--ignore", action="append", metavar="RULES", help="leave out these rules")
    check.add_argument("--exclude", action="append", metavar="PATTERN", help="leave out these files too")
    check.add_argument("--baseline", metavar="FILE", help="the file of accepted findings")
    baseline = check.add_mutually_exclusive_group()
    baseline.add_argument("--write-baseline", action="store_true", help="accept today's findings")
    baseline.add_argument("--no-baseline", action="store_true", help="report the accepted findings too")
    check.add_argument("--fix", action="store_true", help="apply the safe fixes")
    check.add_argument(
        "--unsafe-fixes", action="store_true", help="with --fix or --diff, the unsafe ones too"
    )
    check.add_argument("--diff", action="store_true", help="print what --fix would change, and write nothing")
    check.add_argument(
        "--stdin-filename", default="stdin.cu", metavar="PATH", help="the path that standard input has"
    )
    check.add_argument("--exit-zero", action="store_true", help="exit 0 even if there are findings")

    kernels = commands.add_parser(
        "kernels",
        parents=[settings, jobs],
        help="list the kernels, and how they use memory",
        allow_abbrev=False,
    )
    kernels.add_argument("paths", nargs="*", default=["."], metavar="PATH", help="a file or a folder")
    kernels.add_argument("--format", choices=("text", "json", "html"), default="text", type=str.lower)
    kernels.add_argument("--compile", action="store_true", help="run nvcc, for registers and spills")

    target = commands.add_parser(
        "target", parents=[settings], help="show what a file is built for", allow_abbrev=False
    )
    target.add_argument("path", nargs="?", default=".", metavar="PATH")
    target.add_argument("--format", choices=("text", "json"), default="text", type=str.lower)

    clangd = commands.add_parser(
        "clangd-config", parents=[settings], help="print a .clangd for this project", allow_abbrev=False
    )
    clangd.add_argument("path", nargs="?", default=".", metavar="FOLDER")

    rule = commands.add_parser("rule", help="explain a rule, or list them all")
    rule.add_argument("name", nargs="?", metavar="NAME")

    commands.add_parser("clean", parents=[cache_folder], help="clear the cache", allow_abbrev=False)

    server = commands.add_parser("server", parents=[caching], help="speak LSP on standard input and output")
    server.add_argument("--stdio", action="store_true", help="accepted because some editors always pass it")
    return parser


def main(argv: list[str] | None = None) -> int:
    prepare_streams()
    arguments = _parser().parse_args(argv)
    if arguments.command != "server":
        collect_rarely()
    try:
        if sys.stdout is None:
            raise InputError("standard output is closed")
        status = in_one_chunk(lambda: _run(arguments))
        sys.stdout.flush()
        return status
    except InputError as error:
        print(f"cuda-ls: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # As in `cuda-ls check | head`.
            print(f"cuda-ls: {error}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED


def _run(arguments: argparse.Namespace) -> int:
    # Each command imports only what it needs: pygls alone takes most of a second.
    if arguments.command == "server":
        from cuda_ls.server.main import serve

        return serve(arguments.cache_dir, arguments.no_cache)
    if arguments.command == "rule":
        from cuda_ls.cli import rule

        return rule.run(arguments.name)
    if arguments.command == "clean":
        from cuda_ls.cli import clean

        return clean.run(arguments.cache_dir)
    listed = {}
    if arguments.command == "check":
        from cuda_ls.cli.glance import answer_without_cuda, list_folders

        listed = list_folders(arguments)
        if (code := answer_without_cuda(arguments, listed)) is not None:
            return code
    cache = _cache(arguments) if arguments.command == "check" else None
    from cuda_ls.workspace.workspace import Workspace

    workspace = Workspace()
    workspace.recorder.cache = cache
    workspace.project.overrides = _options(arguments, workspace.project.rule_names)
    if arguments.command == "target":
        from cuda_ls.cli import target

        return target.run(workspace, arguments.path, arguments.format == "json")
    if arguments.command == "kernels":
        from cuda_ls.cli.kernels import command

        return command.run(workspace, arguments)
    if arguments.command == "clangd-config":
        from cuda_ls.cli import clangd_config

        return clangd_config.run(workspace, arguments.path)
    from cuda_ls.cli import check

    return check.run(workspace, arguments, listed)


def _cache(arguments: argparse.Namespace) -> "Cache | None":
    """Whatever writes to the user's files, or makes a patch for them, rests on a fresh check alone."""
    writes = arguments.fix or arguments.diff or arguments.write_baseline
    if arguments.no_cache or writes or "-" in arguments.paths:
        return None
    from cuda_ls.workspace.cache import open_cache

    return open_cache(arguments.cache_dir)


def _options(arguments: argparse.Namespace, rule_names: tuple[str, ...]) -> "Options":
    from cuda_ls.project.options import KEYS, parse_options

    return parse_options(
        {key: getattr(arguments, key.replace("-", "_"), None) for key in KEYS}, working_folder(), rule_names
    )
