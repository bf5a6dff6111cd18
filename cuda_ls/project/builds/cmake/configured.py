"""What CMake starts with: an existing `CMakeCache.txt`, and the project's presets."""

import json
import os
import re
from typing import Any

from cuda_ls.cuda.platforms import Platform, platform_of
from cuda_ls.cuda.toolkits import Toolkit, toolkit_in
from cuda_ls.project.builds.doubts import Doubts
from cuda_ls.project.builds.traced import group, substitute, written
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute
from cuda_ls.text.source import Source, Span

PRESET_FILES = ("CMakeUserPresets.json", "CMakePresets.json")

_ENTRY = re.compile(r"^([^#/\s:][^:\r\n]*):(\w+)=([^\r\n]*)", re.MULTILINE)
_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"')
_MAX_NESTED_MACROS = 3

Preset = dict[str, Any]


def cache_entries(source: Source) -> dict[str, str]:
    return {entry[1]: written(source, *entry.span(3)) for entry in _ENTRY.finditer(source.text)}


def cached_toolkit(view: View, cache: Source) -> Toolkit | None:
    pattern = os.path.join(os.path.dirname(cache.path), "CMakeFiles", "[0-9]*", "CMakeCUDACompiler.cmake")
    texts = [source.text for source in map(view.read, view.glob(pattern)[-1:]) if source]
    stated = (
        r'(?m)_TOOLKIT_VERSION "([1-9]\d?)\.(\d\d?)',
        r'_ID "NVIDIA"\)\s*set\(CMAKE_CUDA_COMPILER_VERSION "([1-9]\d?)\.(\d\d?)',
        r"(?m)^(?:CUDA|CUDAToolkit|CMAKE_CUDA_COMPILER)_VERSION:\w+=([1-9]\d?)\.(\d\d?)",
    )
    for version in filter(None, (re.search(form, text) for form in stated for text in (*texts, cache.text))):
        return Toolkit(int(version[1]), int(version[2]))
    compiler = re.search(r"(?m)^(?:CMAKE_CUDA_COMPILER|CUDA_NVCC_EXECUTABLE):\w+=([^\r\n]*)", cache.text)
    return toolkit_in(compiler[1]) if compiler else None


def cached_platform(cache: dict[str, str]) -> Platform | None:
    """By where its compiler is installed. Visual Studio's generators name none."""
    if cache.get("CMAKE_GENERATOR", "").startswith("Visual Studio"):
        return Platform.WINDOWS
    programs = ("CMAKE_CUDA_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_C_COMPILER", "CMAKE_COMMAND")
    return next(filter(None, (platform_of(cache.get(name, "")) for name in programs)), None)


def initial_cache(
    view: View, folder: str, cache_file: str | None, doubts: Doubts
) -> tuple[dict[str, str], Toolkit | None]:
    earlier = len(view.notices)
    presets = _visible_presets(view, folder)
    problems = view.notices[earlier:]
    cache = view.read(cache_file) if cache_file else None
    if cache:
        entries = cache_entries(cache)
        entries.pop("CMAKE_PROJECT_NAME", None)
        entries["CMAKE_BINARY_DIR"] = home = os.path.dirname(cache.path)
        version = [entries.get(f"CMAKE_CACHE_{part}_VERSION", "") for part in ("MAJOR", "MINOR", "PATCH")]
        if all(version):
            entries["CMAKE_VERSION"] = ".".join(version)
        # `cmake --preset` writes its values again, so an edit to a preset counts from then on.
        edited = any(view.is_newer(os.path.join(folder, name), cache.path) for name in PRESET_FILES)
        for preset in presets.values():
            if absolute(folder, preset.get("binaryDir", "?")) == home:
                entries |= {
                    name: value for name, value in preset.items() if edited or value == entries.get(name)
                }
        return entries, cached_toolkit(view, cache)
    if problems:  # What cannot be read may set the architectures, so the default would be a guess.
        return {"CMAKE_CUDA_ARCHITECTURES": doubts.anything(problems[0].removeprefix(folder + os.sep))}, None
    if "default" in presets:
        return presets["default"], None
    entries = {}
    for name in dict.fromkeys(name for preset in presets.values() for name in preset):
        values = [preset[name] for preset in presets.values() if name in preset]
        if len(set(values)) == 1 and (len(values) == len(presets) or "CUDA" in name):
            entries[name] = values[0]
        elif "CUDA" in name:
            entries[name] = doubts.one_of(f"`{name}` depends on the preset that you choose", *values)
    return entries, None


def _visible_presets(view: View, folder: str) -> dict[str, dict[str, str]]:
    """The variables of each preset that can be chosen. `binaryDir` is among them."""
    presets: dict[str, Preset] = {}
    paths = [os.path.join(folder, name) for name in PRESET_FILES]
    for path in paths:
        source = view.read(path)
        document = _load(view, source) if source else {}
        included = (absolute(os.path.dirname(path), name) for name in _of(document, "include", str))
        paths += [other for other in included if other not in paths]
        for preset in _of(document, "configurePresets", dict):
            presets.setdefault(str(preset.get("name")), preset)

    visible = {}
    for name in (name for name, preset in presets.items() if not preset.get("hidden")):
        variables: dict[str, object] = {}
        waiting, seen = [name], set()
        while waiting:
            if (parent := waiting.pop(0)) in presets and parent not in seen:
                seen.add(parent)
                waiting[:0] = _of(presets[parent], "inherits", str)
                variables = _variables(presets[parent]) | variables
        macros = {"sourceDir": folder, "presetName": name, "sourceParentDir": os.path.dirname(folder)}
        texts = {key: _text(value, macros) for key, value in variables.items() if value is not None}
        visible[name] = {key: _with_environment(text, texts) for key, text in texts.items()}
    return visible


def _of(table: Preset, key: str, kind: type) -> list[Any]:
    value = table.get(key)
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, kind)]


def _variables(preset: Preset) -> dict[str, object]:
    variables = {key: value for table in _of(preset, "cacheVariables", dict) for key, value in table.items()}
    for table in _of(preset, "environment", dict):
        variables |= {f"ENV{{{key}}}": value for key, value in table.items()}
    names = {
        "binaryDir": "binaryDir",
        "toolchainFile": "CMAKE_TOOLCHAIN_FILE",
        "generator": "CMAKE_GENERATOR",
    }
    return variables | {name: preset[key] for key, name in names.items() if key in preset}


def _text(value: object, macros: dict[str, str]) -> str:
    value = value.get("value") if isinstance(value, dict) else value
    text = value if isinstance(value, str) else str(value).upper()
    return substitute(text, r"\$\{(\w+)\}", lambda macro: macros.get(macro[1], group(macro)))


def _with_environment(text: str, variables: dict[str, str], outer: tuple[str, ...] = ()) -> str:
    """What the preset's own environment does not set is the builder's, and stays unknown."""

    def value(macro: re.Match[str]) -> str:
        key = f"ENV{{{macro[1]}}}"
        is_set = key in variables and key not in outer and len(outer) < _MAX_NESTED_MACROS
        return _with_environment(variables[key], variables, (*outer, key)) if is_set else group(macro)

    return substitute(text, r"\$env\{(\w+)\}", value)


def _load(view: View, source: Source) -> Preset:
    """`json` tells no positions, but meets the strings in the order in which they are written."""
    strings = _STRING.finditer(source.text)

    def placed(value: Any) -> Any:
        if isinstance(value, str):
            string = next(strings)
            return value if "\\" in string[0] else written(source, string.start() + 1, string.end() - 1)
        if isinstance(value, tuple):
            return {str(placed(key)): placed(item) for key, item in value}
        return list(map(placed, value)) if isinstance(value, list) else value

    try:
        document = placed(json.loads(source.text, object_pairs_hook=tuple))
    except ValueError as error:  # Also a number too long for Python.
        at, why = (error.pos, error.msg) if isinstance(error, json.JSONDecodeError) else (0, str(error))
        view.notice(Span(source.path, at, at), f"broken JSON: {why}")
        return {}
    return document if isinstance(document, dict) else {}
