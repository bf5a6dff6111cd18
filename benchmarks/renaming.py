"""Lists the findings that change when a program's own identifiers are renamed.

    python benchmarks/renaming.py FOLDER... [--seed N] [--keep DIR]

Each `.cu` file under the folders is a program; the headers and other sources beside it belong to it. A first
line `// flags: --arch sm_60` gives its options. It is renamed twice, to meaningless names and to misleading
ones. A verdict that changes rested on spelling. Exits 1 if there is one.
"""

import argparse
import random
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cuda_ls.cuda import api, maths, reference
from cuda_ls.cuda.removals import REMOVALS
from cuda_ls.project.options import parse_options
from cuda_ls.syntax import tree
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.workspace import Workspace

SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".cpp", ".cc", ".c", ".inl")
ALTERNATIVES = ("bad.cu", "good.cu")
"""Two versions of one program, so neither is a part of the other."""
TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w.']*"""
    r"|\#\s*include.*|\#\s*(?:pragma\s+)?\w+"
    r"|(?:(?P<scope>\b[A-Za-z_]\w*)::|(?P<member>\.|->))?(?P<word>[A-Za-z_]\w*+)(?!::\w)"
    r"|(?P<qualifier>[A-Za-z_]\w*)(?=::)"
)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Members of the libraries' types, or such that the language and the libraries look for by name.
LIBRARY_MEMBERS = word_set(
    "x y z w size data begin end get at front back first second empty resize reserve clear push_back release "
    "reset swap count value type value_type name major minor sync width height depth ptr pitch stream device "
    "index sum max min real imag options numel dim what str length find insert load store"
)
LIBRARY_NAMES = word_set(
    "main NDEBUG std swap abs exit free malloc rand time clock printf assert size_t uint uchar ushort ulong "
    "half cg at c10 torch thrust cub cuda cooperative_groups operator"
)
MISLEADING = word_set(
    "tabs removed gridDim_x blockDim_x threadIdx_x check free_all sync_all error status stream device host "
    "warp lane mask tid idx size bytes count stride shared max_of min_of abs_of exit_now abort_all alloc "
    "last_error assert_ok CHECK CUDA_CHECK guard default_stream sizeof_it volatile_it atomic_sum unused "
    "cleanup destroy init pitch width N throw_away log_it debug test capture forward_it double_it const_it"
)


@dataclass
class Declared:
    names: set[str] = field(default_factory=set)
    members: set[str] = field(default_factory=set)

    def add(self, node: tree.Node) -> None:
        self.names.update(names_declared_by(node))
        nested = tree.children(node)
        if isinstance(node, tree.Record):
            self.members.update(name for member in node.members for name in names_declared_by(member))
        elif isinstance(node, tree.FunctionDecl) and node.body:
            nested.append(node.body().block)
        for child in nested:
            self.add(child)


def names_declared_by(node: tree.Node) -> Iterator[str]:
    yield from (parameter.name for parameter in getattr(node, "template", None) or ())
    match node:
        case tree.VariableDecl(name=name) | tree.Alias(name=name) | tree.Label(name=name):
            yield name
        case tree.FunctionDecl(name=tree.Name(name=name)) | tree.Record(name=tree.Name(name=name)):
            yield name
        case tree.Enum(name=enum, members=members):
            yield from (name.name for name in [enum, *(member for member, _ in members)] if name)
        case tree.Namespace(names=names):
            yield from names
        case tree.Block(statements=declarations, is_scope=False):
            yield from (name for declaration in declarations for name in names_declared_by(declaration))


def is_library_name(name: str) -> bool:
    return bool(
        name in LIBRARY_NAMES
        or name.startswith(("_", "CUDA_API_", "TORCH_", "PYBIND11_", "THRUST_", "CUB_"))
        or name.removesuffix("f") in maths.OVERLOADED
        or name in maths.KEEP_INTEGERS
        or api.lookup(name)
        or reference.lookup(name)
        or any(name == removed.rpartition("::")[2] for removed in REMOVALS)
    )


@dataclass
class Program:
    main: str
    texts: dict[str, str]
    """By their paths within the program's folder."""

    @property
    def flags(self) -> list[str]:
        found = re.match(r"// flags:(.*)", self.texts[self.main])
        return shlex.split(found[1]) if found else []

    def lay_out(self, folder: Path) -> Workspace:
        for name, text in self.texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        parser = argparse.ArgumentParser()
        for names in (["--arch"], ["--gpu"], ["--define", "-D"], ["--include", "-I"]):
            parser.add_argument(*names, action="append")
        parser.add_argument("--toolkit")
        given = vars(parser.parse_known_args(self.flags)[0])
        table = {key: value for key, value in given.items() if value}
        workspace = Workspace()
        workspace.project.overrides = parse_options(table, str(folder), workspace.project.rule_names)
        return workspace

    def verdicts(self, folder: Path) -> dict[tuple[str, int, str, str], str]:
        """The messages, by file, line, rule and severity."""
        report = self.lay_out(folder).check(str(folder / self.main))
        found = {(self.main, 0, "incomplete", "error"): report.errors[0]} if report.errors else {}
        for finding in report.findings:
            path = Path(finding.span.path)
            line = path.read_text().count("\n", 0, finding.span.start) + 1
            found[str(path.relative_to(folder)), line, finding.rule, str(finding.severity)] = finding.message
        return found

    def declared(self, folder: Path) -> Declared:
        """The names that can be changed wherever they stand, with no change of meaning."""
        workspace, declared = self.lay_out(folder), Declared()
        for path in (
            str(folder / name) for name in self.texts if name.endswith((".cu", ".cpp", ".cc", ".c"))
        ):
            source = workspace.files.read(path)
            assert source
            index = Index(workspace.files, str(folder))
            for item in workspace.compiler.compile(source, workspace.settings(path), index, None).host.items:
                declared.names.update(item.namespace)
                for node in item.parsed.declarations:
                    declared.add(node)
        text = "\n".join(self.texts.values())
        declared.names.update(re.findall(r"(?m)^\s*#\s*define\s+(\w+)", text))
        words = set(re.findall(r"\w+", text))
        pasted = declared.names - words if "##" in text else set()
        declared.names = {
            name
            for name in declared.names & words
            if not is_library_name(name)
            and name not in declared.members & LIBRARY_MEMBERS
            and name not in re.findall(r"\w+", " ".join(self.flags).replace("-D", ""))
            and not any(whole.startswith(name) or whole.endswith(name) for whole in pasted)
        }
        return declared

    def renamed(self, declared: Declared, new_names: dict[str, str]) -> "Program":
        def replace(token: re.Match[str]) -> str:
            scope, word = token["scope"], token["word"] or token["qualifier"]
            is_foreign = (scope and scope not in new_names) or (
                token["member"] and word not in declared.members
            )
            if not word or is_foreign:
                return token[0]
            return (f"{new_names[scope]}::" if scope else token["member"] or "") + new_names.get(word, word)

        texts = {
            name: TOKEN.sub(replace, text) if name.endswith(SUFFIXES) else text
            for name, text in self.texts.items()
        }
        return Program(self.main, texts)


def meaningless(name: str, chance: random.Random) -> str:
    return f"q{chance.randrange(100_000)}"


def misleading(name: str, chance: random.Random) -> str:
    if name.startswith(("d_", "h_")) and chance.random() < 0.7:
        return {"d": "h", "h": "d"}[name[0]] + name[1:]
    return "_".join(chance.sample(sorted(MISLEADING), chance.choice((1, 1, 2))))


def choose_names(
    program: Program, declared: Declared, style: Callable[[str, random.Random], str], seed: int
) -> dict[str, str]:
    chance = random.Random(seed)
    words = {token["word"] for text in program.texts.values() for token in TOKEN.finditer(text)}
    taken = words - declared.names
    new_names = {}
    for name in sorted(declared.names):
        while (new_name := style(name, chance)) in taken or is_library_name(new_name):
            pass
        taken.add(new_name)
        new_names[name] = new_name
    return new_names


def load(path: Path) -> Program:
    rivals = set(ALTERNATIVES) - {path.name} if path.name in ALTERNATIVES else set()
    files = [file for file in sorted(path.parent.rglob("*")) if file.is_file() and file.name not in rivals]
    return Program(
        path.name, {str(file.relative_to(path.parent)): file.read_text(errors="replace") for file in files}
    )


def changes(program: Program, seed: int, scratch: Path) -> Iterator[str]:
    before = program.verdicts(scratch / "original")
    declared = program.declared(scratch / "original")
    for style in (meaningless, misleading):
        renamed = program.renamed(declared, choose_names(program, declared, style, seed))
        after = renamed.verdicts(scratch / style.__name__)
        for key in sorted(before.keys() ^ after.keys()):
            file, line, rule, severity = key
            verb, message = ("loses", before[key]) if key in before else ("gains", after[key])
            yield f"{file}:{line}: {style.__name__} {verb} {rule} ({severity}): {message}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="copy the versions of each program that changes to here")
    options = parser.parse_args()
    paths = sorted(path for folder in options.folders for path in folder.rglob("*.cu"))
    changed = 0
    for path in paths:
        with tempfile.TemporaryDirectory() as scratch:
            lines = list(changes(load(path), options.seed, Path(scratch).resolve()))
            if lines and options.keep:
                shutil.copytree(scratch, options.keep / f"{path.parent.name}-{path.stem}", dirs_exist_ok=True)
        changed += bool(lines)
        for line in lines:
            print(f"{path.parent.name}/{line}", flush=True)
    print(f"{changed} of {len(paths)} programs change a verdict")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())
