"""Visual Studio projects: `.vcxproj` with its property sheets, and the older `.vcproj`."""

import os
import re
from collections.abc import Iterator
from functools import partial
from html import unescape
from typing import NamedTuple
from xml.parsers import expat

from cuda_ls.cuda.arch_lists import Host, Request, Style, UnknownArch, read_code_generation
from cuda_ls.cuda.platforms import Platform
from cuda_ls.cuda.toolkits import Toolkit, toolkit_in
from cuda_ls.project.builds.compilation import (
    Addition,
    Command,
    Compilation,
    Findings,
    interpret,
    located,
)
from cuda_ls.project.builds.doubts import Doubts, both, is_known
from cuda_ls.project.builds.shell import split_windows
from cuda_ls.project.builds.traced import concat, group, split, strip, substitute, written
from cuda_ls.project.view import View
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.paths import absolute, ancestors, relative, shared_folder
from cuda_ls.text.source import Source, Span

_TAG = re.compile(r"""<(?:"[^"]*"|'[^']*'|[^>"'])*>""")
_ATTRIBUTE = re.compile(r"""(?<![\w:])([\w:]++)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_COMPARISON = re.compile(r"\s*'([^']*)'\s*([=!])=\s*'([^']*)'\s*")
_EXISTS = re.compile(r"(?i)\s*(!?)\s*exists\s*\(\s*'([^']*)'\s*\)\s*")
_INSTALLED = re.compile(
    r"(?i)\s*\$\((?:VCTargetsPath\w*|UserRootDir|MSBuild(?:Extensions|Tools|Bin)Path\w*|CUDA_PATH\w*)\)"
    r"|.*[\\/]CUDA [^\\/]*\.(?:props|targets)"
)
"""Sheets of Visual Studio and of the toolkit. They hold only defaults."""
_AUTOMATIC = {
    "microsoft.cpp.default.props": "Directory.Build.props",
    "microsoft.cpp.targets": "Directory.Build.targets",
}
"""Visual Studio's sheets that import the nearest file of a name, in the project's folder or above it."""


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    start_tag: Span
    text: list[str]
    children: list["Element"]

    def all(self, tag: str) -> Iterator["Element"]:
        for child in self.children:
            if child.tag == tag:
                yield child
            yield from child.all(tag)


def read(view: View, path: str, host: Host) -> Findings:
    findings = Findings()
    findings.platform = Platform.WINDOWS
    project = _parse(view, path, findings)
    if project and path.lower().endswith(".vcproj"):
        _read_old_project(project, view, host, findings)
    elif project:
        names = [item.attributes.get("Include", "") for item in project.all("ProjectConfiguration")]
        conditions = re.findall(r"==\s*'([^'|]+\|[^']+)'", view.sources[path].text)
        for name in dict.fromkeys(names or conditions or ["|"]):
            _Configuration(view, project, name, findings).collect(host)
    return findings


def _parse(view: View, path: str, findings: Findings) -> Element | None:
    source = view.read(path)
    if source is None:
        return None
    # One byte for each character makes the parser's offsets ours. Text is then cut from the source.
    data = re.sub(r"[^\0-\x7f]", "x", source.text).encode()
    parser = expat.ParserCreate("UTF-8")
    stack = [Element("", {}, Span(path, 0, 0), [], [])]

    def start(tag: str, _: dict[str, str]) -> None:
        at = parser.CurrentByteIndex
        opening = _TAG.match(source.text, at)
        end = opening.end() if opening else at
        raw = {
            one[1]: group(one, 2) or group(one, 3) for one in _ATTRIBUTE.finditer(written(source, at, end))
        }
        attributes = {
            key: substitute(value, r"&#?\w+;", lambda entity: unescape(entity[0]))
            for key, value in raw.items()
        }
        stack[-1].children.append(Element(tag, attributes, Span(path, at, end), [], []))
        stack.append(stack[-1].children[-1])

    def text(part: str) -> None:
        at = parser.CurrentByteIndex
        is_plain = data[at : at + len(part)] == part.encode()
        stack[-1].text.append(written(source, at, at + len(part)) if is_plain else part)

    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    parser.EndElementHandler = lambda _: stack.pop()
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        place = Span(path, max(parser.ErrorByteIndex, 0), 0)
        findings.unreadable[os.path.dirname(path)] = view.notice(
            place, f"broken XML: {expat.ErrorString(error.code)}"
        )
        return None
    return stack[0].children[0]


def _local(view: View, folder: str, name: str) -> str:
    """MSBuild ignores case, even if the project is checked on a file system that does not."""
    path = absolute(folder, name.strip().replace("\\", "/"))
    found = shared_folder(folder, path)
    if not found or view.is_present(path):
        return path
    for part in relative(path, found).split("/"):
        listing = view.listing(found)
        alike = sorted(entry for entry in listing.files | listing.folders if entry.lower() == part.lower())
        found = os.path.join(found, alike[0] if alike and part not in alike else part)
    return found


def _arguments(defines: str, includes: str, free: str, fast_math: str) -> list[str]:
    words = [f"-D{item.strip()}" for item in defines.split(";") if item.strip()]
    words += [f"-I{item.strip()}" for item in includes.split(";") if item.strip()]
    return words + split_windows(free) + ["--use_fast_math"] * (fast_math.lower() == "true")


class _Configuration:
    """A `.vcxproj` as MSBuild evaluates it for one configuration: properties, then defaults, then items."""

    def __init__(self, view: View, project: Element, name: str, findings: Findings) -> None:
        self.view, self.project, self.findings, self.doubts = view, project, findings, Doubts()
        self.folder = os.path.dirname(project.start_tag.path)
        self.properties = dict(zip(("configuration", "platform"), name.split("|"), strict=False))
        self.properties |= dict.fromkeys(("projectdir", "msbuildprojectdirectory"), self.folder + os.sep)
        self.groups: list[tuple[Element, bool | None]] = []
        """Each with whether it is read: None under a condition that cannot be decided."""
        self.toolkit: Toolkit | None = None
        self._seen = {project.start_tag.path}
        if solution := self._nearest((".sln", ".slnx")):
            self.properties["solutiondir"] = os.path.dirname(solution) + os.sep
        self._read_sheet(project, True)

    def _nearest(self, endings: tuple[str, ...]) -> str | None:
        for folder in ancestors(self.folder):
            listing = self.view.listing(folder)
            if names := sorted(name for name in listing.files if name.lower().endswith(endings)):
                return os.path.join(folder, names[0])
            if ".git" in listing.files | listing.folders:
                break
        return None

    def _read_sheet(self, parent: Element, outer: bool | None) -> None:
        folder = os.path.dirname(parent.start_tag.path)
        for element in parent.children:
            self.properties["msbuildthisfiledirectory"] = folder + os.sep
            if (holds := both(outer, self._holds(element))) is False:
                continue
            if element.tag == "PropertyGroup":
                self._apply(element, self.properties, outer)
            elif element.tag == "ImportGroup":
                self._read_sheet(element, holds)
            elif element.tag == "Import":
                self._import(element, holds)
            elif element.tag == "Choose":
                self._choose(element, holds)
            else:
                self.groups.append((element, outer))

    def _choose(self, choice: Element, is_open: bool | None) -> None:
        """Only the first `When` that holds is read, or else the `Otherwise`."""
        for branch, holds in [(branch, self._holds(branch)) for branch in choice.children]:
            if (is_taken := both(is_open, holds)) is not False:
                self._read_sheet(branch, is_taken)
            is_open = both(is_open, None if holds is None else not holds)

    def _import(self, element: Element, holds: bool | None) -> None:
        spelled = element.attributes.get("Project", "")
        name = self._expand(spelled)
        self.toolkit = toolkit_in(name) or self.toolkit
        if automatic := _AUTOMATIC.get(re.split(r"[\\/)]", spelled)[-1].lower()):
            paths = list(filter(None, [self._nearest((automatic.lower(),))]))
        elif not is_known(name):
            paths = []
        else:
            path = _local(self.view, os.path.dirname(element.start_tag.path), name)
            paths = self.view.glob(path) if "*" in name else [path]
        is_followed = is_known(name)
        for path in (path for path in paths if path not in self._seen):
            self._seen.add(path)
            if sheet := _parse(self.view, path, self.findings):
                self._read_sheet(sheet, holds)
            else:
                is_followed = False
        if not is_followed and not _INSTALLED.match(spelled):
            self.groups.append((element, holds))

    def _expand(self, text: str, metadata: dict[str, str] | None = None) -> str:
        def value(reference: re.Match[str]) -> str:
            name = reference[2].lower()
            if reference[1] == "%":
                return (metadata or {}).get(name, "")
            reason = f"`{reference[0]}` is not set in the project"
            return self.properties[name] if name in self.properties else self.doubts.anything(reason)

        return substitute(text, r"([$%])\(([^()]*)\)", value)

    def _holds(self, element: Element) -> bool | None:
        condition = element.attributes.get("Condition", "")
        if exists := _EXISTS.fullmatch(condition):
            name = self._expand(exists[2])
            path = _local(self.view, os.path.dirname(element.start_tag.path), name)
            return self.view.is_present(path) != bool(exists[1]) if is_known(name) else None
        if not (comparison := _COMPARISON.fullmatch(condition)):
            return None if condition.strip() else True
        left, right = (self._expand(comparison[side]).lower() for side in (1, 3))
        if len(left) == 1 and not right and self.doubts.values(left) is None:
            # The usual way to give a property its default.
            left = "" if not is_known(left) else left
        return self.doubts.decide(lambda a, b: (a == b) == (comparison[2] == "="), left, right)

    def _apply(self, parent: Element, table: dict[str, str], outer: bool | None = True) -> None:
        for element in parent.children:
            answers = {outer, self._holds(parent), self._holds(element)}
            if False not in answers:
                name, value = element.tag.lower(), strip(self._expand(concat(element.text), table))
                if None in answers:
                    fork = self.doubts.fork(
                        f"it depends on the condition at {self.view.where(element.start_tag)}"
                    )
                    value = self.doubts.merge(fork, value, table.get(name, ""))
                table[name] = value

    def collect(self, host: Host) -> None:
        defaults: dict[str, dict[str, str]] = {"CudaCompile": {}, "ClCompile": {}}
        for element, is_read in self.groups:
            if element.tag == "Import":
                # A sheet that was not followed may replace what is set before it.
                reason = f"the sheet that {self.view.where(element.start_tag)} imports cannot be read"
                defaults["CudaCompile"]["codegeneration"] = self.doubts.anything(reason)
            elif element.tag == "ItemDefinitionGroup":
                for tool in (tool for tool in element.children if tool.tag in defaults):
                    self._apply(tool, defaults[tool.tag], both(is_read, self._holds(element)))
        for items in (element for element, _ in self.groups if element.tag == "ItemGroup"):
            for item in (item for item in items.all("CudaCompile") if self._holds(item) is not False):
                metadata = defaults["CudaCompile"].copy()
                self._apply(item, metadata)
                if metadata.get("excludedfrombuild", "").lower() != "true":
                    names = self._expand(item.attributes.get("Include", "")).split(";")
                    paths = [_local(self.view, self.folder, name) for name in names]
                    sources = [
                        found for path in paths for found in (self.view.glob(path) if "*" in path else [path])
                    ]
                    self.findings.add(
                        sources, partial(self._compilation, item, metadata, defaults["ClCompile"], host)
                    )

    def _compilation(
        self, item: Element, metadata: dict[str, str], cl: dict[str, str], host: Host
    ) -> Compilation:
        """The CUDA rules inherit the C++ compiler's defines and folders."""
        words = _arguments(
            f"{cl.get('preprocessordefinitions', '')};{metadata.get('defines', '')}",
            f"{metadata.get('include', '')};{cl.get('additionalincludedirectories', '')}",
            metadata.get("additionaloptions", ""),
            metadata.get("fastmath", ""),
        )
        pairs = metadata.get("codegeneration")

        def listed(_: Host) -> list[Request]:
            if reason := self.doubts.why(pairs or ""):
                raise UnknownArch(reason)
            try:
                return read_code_generation(pairs or "")
            except UnknownArch as error:
                raise UnknownArch(located(error, [pairs or ""], item.start_tag, self.view)) from error

        command = Command(
            item.start_tag, self.folder, words, windows=True, listed=listed, openings=(self._insert,)
        )
        found = interpret(command, self.view, host.using(self.toolkit), self.doubts)._replace(
            toolkit=self.toolkit
        )
        # Without the element, the rules pass their own default beside any free flags.
        return found._replace(adds_default=True) if pairs is None and not found.unknown else found

    def _insert(self, new: Addition) -> list[Edit]:
        """One group of defaults for all configurations, before the first list of CUDA sources."""
        source = self.view.sources[self.project.start_tag.path]
        items = [
            one for one in self.project.children if one.tag == "ItemGroup" and any(one.all("CudaCompile"))
        ]
        if not items:
            return []
        pairs = ";".join(word for arch in new.archs for word in Style.VISUAL_STUDIO.spell(arch))
        indent = source.indent_at(items[0].start_tag.start)
        lines = [
            "<ItemDefinitionGroup>",
            f"{indent}<CudaCompile>",
            f"{indent * 2}<CodeGeneration>{pairs}</CodeGeneration>",
            f"{indent}</CudaCompile>",
            "</ItemDefinitionGroup>",
        ]
        return [
            insert(
                source.path,
                items[0].start_tag.start,
                "".join(line + source.newline + indent for line in lines),
            )
        ]


def _read_old_project(project: Element, view: View, host: Host, findings: Findings) -> None:
    source, doubts = view.sources[project.start_tag.path], Doubts()
    folder = os.path.dirname(source.path)
    rules = " ".join(
        " ".join(one.attributes.values())
        for tag in ("ToolFile", "DefaultToolFile")
        for one in project.all(tag)
    )

    def cuda_tools(parent: Element) -> list[Element]:
        return [
            tool
            for tool in parent.all("Tool")
            if re.search(r"(?i)cuda|nvcc", " ".join(tool.attributes.values()))
        ]

    def expanded(text: str) -> str:
        return substitute(
            text,
            r"\$\([^()]*\)",
            lambda name: doubts.anything(f"`{name[0]}` is not set in the project", True),
        )

    for file in project.all("File"):
        path = _local(view, folder, file.attributes.get("RelativePath", ""))
        for configuration in project.all("Configuration") if path.lower().endswith(".cu") else ():
            own = [
                one
                for one in file.children
                if one.attributes.get("Name") == configuration.attributes.get("Name")
            ]
            if any(one.attributes.get("ExcludedFromBuild", "").lower() == "true" for one in own):
                continue
            tools = [tool for parent in (configuration, *own) for tool in cuda_tools(parent)]
            values = {key: expanded(value) for tool in tools for key, value in tool.attributes.items()}
            if not tools:
                continue
            if script := values.get("CommandLine"):
                words, slots = split_windows(script)[1:], {}
            else:
                keys = ("Defines", "Include", "ExtraNvccOptions", "UseFastMath")
                words, slots = _arguments(*(values.get(key, "") for key in keys)), _slots(values, rules)
            for slot, digits in slots.items():
                if slot == "Arch":
                    words += ["-arch", "sm_" + digits]
                elif digits != "0":
                    words += [
                        "-gencode",
                        concat(["arch=compute_", digits, ",code=[sm_", digits, ",compute_", digits, "]"]),
                    ]
            opening = partial(_set_attributes, source, tools[-1], list(slots))
            command = Command(tools[-1].start_tag, folder, words, windows=True, openings=(opening,))
            findings.add([path], partial(interpret, command, view, host, doubts))


def _slots(values: dict[str, str], rules: str) -> dict[str, str]:
    """NVIDIA's rules have one `Arch` up to version 2.3, and three slots from 3.0."""
    has_three = any(f"Arch{n}" in values for n in "123") or (
        "Arch" not in values and bool(re.search(r"(?i)NvCuda(?:Runtime|Driver)Api|v3\.\d", rules))
    )
    defaults = {"Arch1": "10", "Arch2": "20", "Arch3": "0"} if has_three else {"Arch": "10"}
    if (
        not has_three
        and "Arch" not in values
        and re.search(r"-arch|-gencode", values.get("ExtraNvccOptions", ""))
    ):
        return {}
    return {slot: values.get(slot, default) for slot, default in defaults.items()}


def _set_attributes(source: Source, tool: Element, slots: list[str], new: Addition) -> list[Edit]:
    """Fill the arch slots in order. A command line of the user's own gets flags instead."""
    tag = written(source, tool.start_tag.start, tool.start_tag.end)
    attributes = {one[1]: one for one in _ATTRIBUTE.finditer(tag)}
    start = tool.start_tag.start
    if not slots:
        compiler = re.search(r"nvcc(?:\.exe)?(?:&quot;)?", tag)
        return [insert(source.path, start + compiler.end(), " " + " ".join(new.flags))] if compiler else []
    last = list(attributes.values())[-1]
    gap = split(tag[: last.start()], r"\S+")[-1]
    edits = []
    for slot, digits in zip(slots, [*(arch.digits for arch in new.archs), "0", "0"], strict=False):
        if old := attributes.get(slot):
            edits.append(
                Edit(Span(source.path, start + old.start(), start + old.end()), f'{slot}="{digits}"')
            )
        elif (slot, digits) != ("Arch3", "0"):
            edits.append(insert(source.path, start + last.end(), f'{gap}{slot}="{digits}"'))
    return edits
