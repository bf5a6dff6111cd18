"""Make's first phase: reading makefiles into variables and rules."""

import os
import re
from typing import NamedTuple

from cuda_ls.project.builds.compilation import CUDA_SWITCH, Effort
from cuda_ls.project.builds.doubts import HOLE, Doubts, Sides, is_known
from cuda_ls.project.builds.make.expansion import Expander, filled, stem, words
from cuda_ls.project.builds.make.syntax import (
    RECIPE_PREFIX,
    BrokenMakefile,
    Line,
    parse,
    split_arguments,
    top_level,
)
from cuda_ls.project.builds.traced import concat, group, replace, start_of, strip, written
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute, relative
from cuda_ls.text.source import Span

_PREFIXES = re.compile(r"(?:(?:override|export|private|define)\s+(?![:+?!]*=))*")
_DIRECTIVE = re.compile(r"(include|-include|sinclude|export|unexport|undefine|vpath)(?:\s+(?![:+?!]*=)|$)")
_ON_FOR_OFF = {"": "1", "0": "1", "no": "yes", "n": "y", "off": "on", "false": "true"}


class Assignment(NamedTuple):
    name: str
    operator: str
    value: str
    overrides: bool = False


class Rule(NamedTuple):
    targets: list[str]
    prerequisites: list[str]
    recipe: list[tuple[str, Sides]]
    sides: Sides
    stem: str = ""


class Inherited(NamedTuple):
    """What a makefile gets from the one that runs it."""

    environment: dict[str, str]
    arguments: dict[str, str]


class Makefile:
    def __init__(self, view: View, path: str, doubts: Doubts, effort: Effort, inherited: Inherited) -> None:
        self.view = view
        self.folder = os.path.dirname(path)
        self.doubts = doubts
        self.expander = Expander(view, self.folder, doubts, self._evaluate)
        self.rules: dict[str, list[Rule]] = {}
        self.pattern_rules: list[Rule] = []
        self.target_assignments: list[tuple[str, Assignment]] = []
        self.search_paths: list[tuple[str, str]] = []
        self.exported = set(inherited.environment)
        self.exports_all = False
        self.value_ends: dict[str, list[Span]] = {}
        """Where each variable's unconditional assignments end."""
        self.has_switches = False
        self._effort = effort
        self._fixed = set(inherited.arguments)
        self._simple: set[str] = set()
        self._recipe: list[tuple[str, Sides]] = []
        self._files: list[str] = []
        self._conditions = 0
        built_in = {
            "CC": "cc",
            "CXX": "g++",
            "MAKE": "make",
            "RM": "rm -f",
            "AR": "ar",
            "CURDIR": self.folder,
        }
        built_in |= {
            "PWD": self.folder,
            "HOME": doubts.anything("`HOME` differs between machines", harmless=True),
        }
        self.expander.variables = built_in | inherited.environment | inherited.arguments
        self._include(path)

    def assign(self, assignment: Assignment) -> None:
        name, operator, value, overrides = assignment
        variables, old = self.expander.variables, self.expander.variables.get(name)
        if overrides:
            self._fixed.add(name)
        elif name in self._fixed:
            return
        if operator == "!=":
            value = self.expander.shell(self.expander.expand(value))
        elif operator.endswith(":=") or (operator == "+=" and name in self._simple):
            value = replace(self.expander.expand(value), "$", "$$")
        if old is None and self.expander.unseen_file and operator in ("+=", "?="):
            old = self.doubts.anything(self.expander.unseen_file)
        if operator == "+=":
            variables[name] = concat([old, " ", value]) if old else value
        elif operator != "?=" or old is None:
            variables[name] = value
            (self._simple.add if operator.endswith(":=") else self._simple.discard)(name)
        elif HOLE.fullmatch(old):
            # On the other side of some fork it was never set.
            variables[name] = self.doubts.transform(old, lambda option: option or value)

    def _include(self, path: str) -> bool:
        source = self.view.read(path)
        if source and path not in self._files:
            self.assign(Assignment("MAKEFILE_LIST", "+=", relative(path, self.folder)))
            self._files.append(path)
            self._run(parse(written(source), self.expander.variables.get(RECIPE_PREFIX, "")))
            self._files.pop()
        return source is not None

    def _evaluate(self, text: str) -> None:
        recipe = self._recipe
        self._conditions += 1
        self._run(parse(text))
        self._conditions -= 1
        self._recipe = recipe

    def _run(self, lines: list[Line]) -> None:
        for line in lines:
            self.expander.flow.step()
            if line.kind == "recipe":
                self._recipe.append((line.text, self.expander.flow.sides))
            elif line.kind == "define":
                header = line.text if re.search(r"=\s*$", line.text) else line.text + "="
                if assignment := self._assignment(strip(header)):
                    self.assign(assignment._replace(value=line.value))
            elif line.kind == "other":
                self._statement(line.text)
            else:
                self._conditions += 1
                self._branch(line)
                self._conditions -= 1

    def _assignment(self, text: str) -> Assignment | None:
        operator = next(top_level(text), None)
        prefixes = _PREFIXES.match(text)
        if not operator or not prefixes or not operator[0].endswith("="):
            return None
        name = str(self.expander.expand(text[prefixes.end() : operator.start()]).strip())
        if "export" in prefixes[0]:
            self.exported.add(name)
        value = text[operator.end() :]
        return Assignment(
            name, operator[0], value[len(value) - len(value.lstrip()) :], "override" in prefixes[0]
        )

    def _statement(self, text: str) -> None:
        if assignment := self._assignment(text):
            self.assign(assignment)
            if not self._conditions and (last := start_of(strip(text)[-1:])):
                self.value_ends.setdefault(assignment.name, []).append(last._replace(start=last.end))
        elif directive := _DIRECTIVE.match(text):
            self._directive(directive[1], words(self.expander.expand(text[directive.end() :])), text)
        elif colon := next((token for token in top_level(text) if token[0] == ":"), None):
            self._rule(text[: colon.start()], strip(text[colon.end() :], ":"))
        elif is_known(expanded := self.expander.expand(text)) and expanded.strip("; \t\n"):
            if expanded == text or ":" not in expanded:
                raise BrokenMakefile("this is no rule or assignment; a recipe's lines start with a tab", text)
            self._evaluate(replace(expanded, "$", "$$"))

    def _directive(self, keyword: str, names: list[str], text: str) -> None:
        if keyword.endswith("include"):
            for name in (name for name in names if not name.endswith((".d", ".dep", ".P"))):
                path = absolute(self.folder, name)
                found = is_known(name) and any(list(map(self._include, self.view.glob(path) or [path])))
                if not found and (keyword == "include" or not is_known(name)) and (place := start_of(text)):
                    self.expander.unseen_file = f"the file included at {self.view.where(place)} is not there"
        elif keyword == "export":
            self.exported.update(names)
            self.exports_all |= not names
        elif keyword == "vpath":
            self.search_paths += [(names[0], folder) for word in names[1:] for folder in word.split(":")]
        else:
            for name in names:
                self.exported.discard(name)
                if keyword == "undefine":
                    self.expander.variables.pop(name, None)

    def _rule(self, head: str, rest: str) -> None:
        targets = [normal(word) for word in words(self.expander.expand(head))]
        self._recipe = []
        if assignment := self._assignment(strip(rest)):
            if assignment.operator.endswith(":="):
                value = replace(self.expander.expand(assignment.value), "$", "$$")
                assignment = assignment._replace(value=value)
            self.target_assignments += [(target, assignment) for target in targets]
            return
        if semicolon := next((token for token in top_level(rest) if token[0] == ";"), None):
            self._recipe.append((rest[semicolon.end() :], self.expander.flow.sides))
            rest = rest[: semicolon.start()]
        colon = next((token for token in top_level(rest) if token[0] == ":"), None)
        pattern = normal(self.expander.expand(rest[: colon.start()]).strip()) if colon else None
        prerequisites = [
            normal(word) for word in words(self.expander.expand(rest[colon.end() if colon else 0 :]))
        ]
        self.exports_all |= ".EXPORT_ALL_VARIABLES" in targets
        for target in targets:
            rule = Rule([target], prerequisites, self._recipe, self.expander.flow.sides)
            if suffixes := not prerequisites and re.fullmatch(r"(\.(?:cu|c|cc|cpp|cxx))(\.\w+)?", target):
                self.pattern_rules.append(
                    rule._replace(targets=[f"%{suffixes[2] or ''}"], prerequisites=[f"%{suffixes[1]}"])
                )
            elif "%" in target:
                self.pattern_rules.append(rule)
            else:
                if pattern is not None:
                    part = stem(pattern, target) or ""
                    rule = rule._replace(
                        prerequisites=[filled(word, part) for word in prerequisites], stem=part
                    )
                self.rules.setdefault(str(target), []).append(rule)
                if not self.expander.variables.get(".DEFAULT_GOAL") and ("/" in target or target[0] != "."):
                    self.expander.variables[".DEFAULT_GOAL"] = str(target)

    def _branch(self, line: Line) -> None:
        answer, cause = self._test(line)
        place = start_of(line.text)
        where = self.view.where(place) if place else "an `$(eval)`"
        is_plain = line.kind in ("ifeq", "ifdef")
        holds = self.doubts.fork_at(where, cause) if answer is None else answer == is_plain
        self.expander.flow.branch(
            holds, lambda side: self._run((line.then if side else line.otherwise) or [])
        )

    def _test(self, line: Line) -> tuple[bool | None, str]:
        """Whether the variable is defined or the texts are equal, and why that is unknown if it is."""
        expand, text = self.expander.expand, strip(line.text)
        if line.kind.endswith("def"):
            name = expand(text).strip()
            self._switch_on(name, "")
            value = self.expander.variables.get(name, None if is_known(name) else name)
            sides = [self.expander.value(name) if value is None else value]
            return self.doubts.decide(bool, *sides), self.doubts.why(sides[0]) or ""
        if quoted := re.fullmatch(r"""(["'])(.*?)\1\s*(["'])(.*)\3""", text):
            sides = [group(quoted, 2), group(quoted, 4)]
        else:
            sides = list(map(strip, split_arguments(text[1 : text.rfind(")")], 2)))
            if len(sides) != 2 or text[0] != "(":
                raise BrokenMakefile(f"`{line.kind}` needs two texts, as in `{line.kind} (a,b)`", line.text)
        for tested, other in (sides, sides[::-1]):
            if name_in := re.fullmatch(r"(?:\$\(strip )?\$[({](\w+)[)}]\)?", tested):
                self._switch_on(name_in[1], other)
        sides = list(map(expand, sides))
        return self.doubts.decide(str.__eq__, *sides), self.doubts.why("".join(sides)) or ""

    def _switch_on(self, name: str, compared: str) -> None:
        """As `make GPU=1` would, if that is what it takes to compile the source at all."""
        if CUDA_SWITCH.fullmatch(name) and self.expander.value(name).strip().lower() in _ON_FOR_OFF:
            on = _ON_FOR_OFF.get(compared.lower(), compared)
            if on.lower() in _ON_FOR_OFF.values():
                self.has_switches = True
                if self._effort >= Effort.CUDA_ON:
                    self.assign(
                        Assignment(name, "=", on.upper() if compared.isupper() else on, overrides=True)
                    )

    def environment(self) -> dict[str, str]:
        """What a `make` run by a recipe inherits."""
        names = self.expander.variables.keys() - {".DEFAULT_GOAL", "CURDIR", "MAKEFILE_LIST"}
        return {
            name: replace(self.expander.value(name), "$", "$$")
            for name in sorted(names if self.exports_all else names & self.exported)
        }


def normal(name: str) -> str:
    """Make takes `./k.o` for `k.o`."""
    return name[len(re.findall(r"^(?:\./+)*", name)[0]) :] or name
