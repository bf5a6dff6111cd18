"""Make's second phase: from goals, through rules, to the commands that compile CUDA."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.flags import compiler_of
from cuda_ls.cuda.platforms import Platform
from cuda_ls.project.builds.compilation import (
    ANY_SOURCE,
    Addition,
    Command,
    Effort,
    Findings,
    compiler_run,
    interpret,
)
from cuda_ls.project.builds.doubts import Doubts, Sides, is_known
from cuda_ls.project.builds.make.expansion import filled, stem
from cuda_ls.project.builds.make.makefile import Assignment, Inherited, Makefile, Rule, normal
from cuda_ls.project.builds.make.syntax import BrokenMakefile, closing
from cuda_ls.project.builds.shell import split_posix, split_script
from cuda_ls.project.builds.traced import TooComplex, group, start_of, substitute
from cuda_ls.project.view import View
from cuda_ls.text.edits import Edit
from cuda_ls.text.paths import absolute, is_within, relative
from cuda_ls.text.source import Span

_MAX_CHAIN, _MAX_DEPTH = 2, 100
_SUBSHELL = re.compile(r"`([^`]*)`|\$\(([^()]*)\)|\$\{?\w+\}?")
_FLAGS_VARIABLE = re.compile(
    r"(?i)(?!.*(?:ld|link|lib|inc|cxx))(?:.*(?:arch|gencode).*|.*(?:nv|cu|gpu).*(?:flag|opt).*)"
)


class Run(NamedTuple):
    """A command of a recipe."""

    words: list[str]
    folder: str
    line: str
    variables: list[str]
    sides: Sides


def read(view: View, path: str, host: Host, effort: Effort, callers: Sequence[str] = ()) -> Findings:
    """`callers` are the makefiles in the folders above, outermost first."""
    findings, doubts = Findings(), Doubts()
    inherited = Inherited({"OS": "Windows_NT"} if host.platform is Platform.WINDOWS else {}, {})
    folder = os.path.dirname(path)
    for caller in callers:
        if (source := view.read(caller)) and re.search(r"(?i)\bmake\b", source.text):
            try:
                inherited = (
                    Walk(Makefile(view, caller, doubts, effort, inherited)).handed_to(folder) or inherited
                )
            except BrokenMakefile:
                continue
    try:
        makefile = Makefile(view, path, doubts, effort, inherited)
        findings.has_options = makefile.has_switches and effort is Effort.DEFAULTS
        Walk(makefile).collect(findings, host, Span(path, 0, 0))
    except BrokenMakefile as error:
        findings.unreadable[folder] = view.notice(start_of(error.text) or Span(path, 0, 0), str(error))
    return findings


class Walk:
    def __init__(self, makefile: Makefile) -> None:
        self.makefile = makefile
        self.view, self.doubts, self.expander = makefile.view, makefile.doubts, makefile.expander
        self._visited: set[str] = set()
        self._locate = cache(self._find_file)
        self._search_paths = makefile.search_paths + [
            ("%", folder) for folder in re.split(r"[:\s]+", self.expander.value("VPATH")) if folder
        ]

    def handed_to(self, folder: str) -> Inherited | None:
        """What this makefile passes on, if it runs `make` in that folder or may do so."""
        found = None
        for run in (run for goal in self._goals() for run in self._runs(goal)):
            if "make" not in map(os.path.basename, run.words[:2]):
                continue
            option = re.search(r"(?:^| )(?:-C ?|--directory[= ])(\S+)", " ".join(run.words))
            place = absolute(run.folder, option[1] if option else ".")
            if not is_known(place) or (place != self.makefile.folder and is_within(folder, place)):
                pairs = filter(None, (re.fullmatch(r"(\w+)=(.*)", word) for word in run.words))
                arguments = {pair[1]: group(pair, 2) for pair in pairs}
                found = Inherited(self.makefile.environment(), arguments)
                if place == folder:
                    break
        return found

    def collect(self, findings: Findings, host: Host, top: Span) -> None:
        """What the default goal does with a source counts. Failing that, what any other target does."""
        choice = self.doubts.fork("it depends on the target that you give to `make`")
        goals = self._goals()
        runs = [(goal, run) for goal in goals for run in self._runs(goal)]
        runs += [("", run) for target in self._unasked_targets() for run in self._runs(target)]
        compiled = [(goal, run, compiler_run(run.words, run.folder, self.doubts)) for goal, run in runs]
        of_others = {name for _, run, found in compiled if not found for name in run.variables}
        of_others -= {
            name for _, run, _ in compiled if run.words[0].lstrip("@") == "echo" for name in run.variables
        }
        links = [run for _, run, found in compiled if found and not found[1]]
        by_default: set[str] = set()
        for number, (goal, run, found) in enumerate(compiled):
            if not found:
                continue
            index, names = found
            sources = [
                path
                for name in names
                for path in self._matching(name)
                if goal == goals[0] or path not in by_default
            ]
            by_default.update(sources if goal == goals[0] else ())
            program = next(filter(compiler_of, self.doubts.possible_words(run.words[index], r"^\s+")), "nvcc")
            variables = [
                name for name in run.variables if _FLAGS_VARIABLE.fullmatch(name) and name not in of_others
            ]
            places = [[end] for name in variables for end in self.makefile.value_ends.get(name, [])]
            # Relocatable device code is linked for an arch too.
            is_relocatable = any(re.match(r"-dc$|--device-c$|-rdc|--relocatable", word) for word in run.words)
            places.append(
                [end for one in (run, *links * is_relocatable) for end in _after_compiler(one.line)]
            )
            command = Command(
                start_of(run.line) or top,
                run.folder,
                self._arguments(run.words, index, program),
                program,
                openings=tuple(partial(_insert_flags, ends) for ends in places),
                sides=run.sides
                if goal == goals[0]
                else run.sides | {(choice._replace(number=-number), True)},
            )
            findings.add(sources, partial(interpret, command, self.view, host, self.doubts), spare=not goal)

    def _arguments(self, words: list[str], index: int, program: str) -> list[str]:
        """With those that nvcc takes from its environment, which the makefile or the command may set."""

        def added(name: str) -> list[str]:
            inline = [word[len(name) + 1 :] for word in words[:index] if word.startswith(f"{name}=")]
            is_exported = self.makefile.exports_all or name in self.makefile.exported
            value = inline[-1] if inline else self.expander.value(name) if is_exported else ""
            return split_posix(value) if compiler_of(program) == "nvcc" else []

        return [*added("NVCC_PREPEND_FLAGS"), *words[index + 1 :], *added("NVCC_APPEND_FLAGS")]

    def _matching(self, path: str) -> list[str]:
        """The shell expands `*.cu`."""
        return self.view.glob(path) if "*" in path and os.path.basename(path) != ANY_SOURCE else [path]

    def _goals(self) -> list[str]:
        return [self.expander.value(".DEFAULT_GOAL").strip() or "all", *self.makefile.rules]

    def _unasked_targets(self) -> Iterator[str]:
        """For each source that a pattern rule fits, the first such rule's target."""
        seen: set[str] = set()
        for rule in self.makefile.pattern_rules:
            pattern = "".join(rule.prerequisites[:1])
            if not rule.recipe or not pattern.endswith(".cu") or not is_known(pattern):
                continue
            for folder in (".", *(folder for _, folder in self._search_paths)):
                base = absolute(self.makefile.folder, folder)
                for path in self.view.glob(absolute(base, pattern.replace("%", "*"))):
                    name = path if os.path.isabs(pattern) else relative(path, base)
                    if path not in seen and (part := stem(posixpath.normpath(pattern), name)):
                        seen.add(path)
                        yield filled(rule.targets[0], part)

    def _find_file(self, name: str) -> str | None:
        folders = ["", *(folder for pattern, folder in self._search_paths if stem(pattern, name) is not None)]
        paths = (os.path.join(folder, name) if folder else name for folder in folders)
        return next(
            (path for path in paths if self.view.is_present(absolute(self.makefile.folder, path))), None
        )

    def _implicit_rule(self, target: str, depth: int = _MAX_CHAIN) -> Rule | None:
        """Of the pattern rules whose prerequisites exist or can be made, the one with the shortest stem."""
        fitting = []
        for rule in self.makefile.pattern_rules:
            pattern = rule.targets[0]
            cut = 0 if "/" in pattern else target.rfind("/") + 1
            if (
                rule.recipe
                and (part := stem(pattern, target[cut:]))
                and (pattern != "%" or depth == _MAX_CHAIN)
            ):
                needs = [
                    normal(target[:cut] + filled(word, part)) if "%" in word else word
                    for word in rule.prerequisites
                ]
                made = [need for need, word in zip(needs, rule.prerequisites, strict=True) if "%" in word]
                if all(self._can_have(need, depth) for need in made):
                    fitting.append(rule._replace(prerequisites=needs, stem=target[:cut] + part))
        return min(fitting, key=lambda rule: len(rule.stem), default=None)

    def _can_have(self, name: str, depth: int) -> bool:
        self.expander.flow.step()
        if not is_known(name):
            return name.endswith(".cu")
        return bool(
            name in self.makefile.rules
            or self._locate(name)
            or (depth > 1 and self._implicit_rule(name, depth - 1))
        )

    def _runs(self, target: str, inherited: tuple[Assignment, ...] = (), depth: int = 0) -> Iterator[Run]:
        """The commands that make a target, after those of its prerequisites. Each target is made once."""
        if depth > _MAX_DEPTH:
            raise TooComplex
        if target in self._visited:
            return
        self._visited.add(target)
        own = [
            (pattern, one)
            for pattern, one in self.makefile.target_assignments
            if stem(pattern, target) is not None
        ]
        assignments = inherited + tuple(one for _, one in sorted(own, key=lambda pair: "%" not in pair[0]))
        rules = self.makefile.rules.get(target, [])
        # A later recipe replaces an earlier one, unless they are on different sides of a fork.
        makers = list({rule.sides: rule for rule in rules if rule.recipe}.values())
        makers = makers or [*filter(None, [self._implicit_rule(target)])]
        others = [word for rule in rules if not rule.recipe for word in rule.prerequisites]
        for word in (*(word for rule in makers for word in rule.prerequisites), *others):
            for name in [word] if is_known(word) else map(normal, self.doubts.possible_words(word)):
                yield from self._runs(name, assignments, depth + 1)
        for rule in makers:
            yield from self._recipe_runs(target, rule, others, assignments)

    def _recipe_runs(
        self, target: str, rule: Rule, others: list[str], assignments: tuple[Assignment, ...]
    ) -> list[Run]:
        expander, needs = self.expander, rule.prerequisites
        needs = [*needs[: needs.index("|") if "|" in needs else None], *others]
        files = [self._locate(name) or name for name in dict.fromkeys(needs) if name != "|"]
        automatic = {"@": target, "<": "".join(files[:1]), "*": rule.stem or os.path.splitext(target)[0]}
        automatic |= dict.fromkeys("^+?", " ".join(files))
        for key, value in list(automatic.items()):
            automatic |= {key + "D": os.path.dirname(value) or ".", key + "F": os.path.basename(value)}
        variables, expander.locals = expander.variables, automatic
        expander.variables = variables.copy() if assignments else variables
        for assignment in assignments:
            self.makefile.assign(assignment)
        runs = []
        for line, sides in rule.recipe:
            expander.used = {}
            script = self.doubts.settle(expander.expand(line), sides)
            script = substitute(substitute(script, r"(?m)^[\s@+-]+", lambda _: ""), _SUBSHELL, self._subshell)
            folder = self.makefile.folder
            for words in split_script(script):
                if words[0] == "cd" and words[1:]:
                    folder = absolute(folder, words[1])
                runs.append(Run(words, folder, line, list(expander.used), sides))
        expander.variables, expander.locals = variables, {}
        return runs

    def _subshell(self, match: re.Match[str]) -> str:
        if command := group(match, 1) or group(match, 2):
            return self.expander.shell(command)
        return self.doubts.anything(f"`{match[0]}` is a variable of the shell")


def _after_compiler(line: str) -> list[Span]:
    """The end of the word that is written for the compiler: `nvcc`, or else the first reference."""
    named = re.search(r"\S*(?:nvcc|clang\+*)(?=\s)|\$[({]\w*(?:NVCC|NVC|CUDAC)C?[)}](?=\s)", line)
    first = re.search(r"\$[({]", line)
    end = named.end() if named else closing(line, first.end() - 1) + 1 if first else 0
    last = start_of(line[end - 1 : end]) if end else None
    return [last._replace(start=last.end)] if last else []


def _insert_flags(ends: list[Span], new: Addition) -> list[Edit]:
    return [Edit(end, " " + " ".join(new.flags)) for end in ends]
