"""Commands that compute a variable. Whatever they cannot work out makes that variable unknown."""

import os
import re
from collections.abc import Callable

from cuda_ls.cuda.arch_lists import UnknownArch, read_torch_list
from cuda_ls.project.builds.cmake.conditions import regex, remember_match
from cuda_ls.project.builds.cmake.state import State, elements
from cuda_ls.project.builds.doubts import is_known
from cuda_ls.project.builds.shell import split_posix
from cuda_ls.project.builds.traced import concat, group, join, replace, strip, substitute
from cuda_ls.text.paths import relative


def run_set(state: State, words: list[str]) -> None:
    name, *values = words
    if "CACHE" in values[-4:-2]:
        force = values[-1] == "FORCE" or values[values.index("CACHE") + 1] == "INTERNAL"
        state.set_cache(name, join(";", values[: values.index("CACHE")]), force)
    elif values[-1:] == ["PARENT_SCOPE"]:
        state.scopes[-2][str(name)] = join(";", values[:-1])
    elif values:
        state.set(name, join(";", values))
    else:
        run_unset(state, words)


def run_unset(state: State, words: list[str]) -> None:
    tables = {"CACHE": state.cache, "PARENT_SCOPE": state.scopes[-2]}
    tables.get("CACHE" if words[0].startswith("ENV{") else words[-1], state.scopes[-1]).pop(words[0], None)


def run_list(state: State, words: list[str]) -> None:
    action, name, *rest = words
    old = state.value(name)
    if action in ("APPEND", "PREPEND"):
        state.set(name, join(";", filter(None, [old, *rest] if action == "APPEND" else [*rest, old])))
        return
    items = elements(old)
    queries: dict[str, Callable[[], str]] = {
        "LENGTH": lambda: str(len(items)),
        "GET": lambda: join(";", [items[int(index)] for index in rest[:-1]]),
        "FIND": lambda: str(items.index(rest[0]) if rest[0] in items else -1),
        "SUBLIST": lambda: join(";", items[int(rest[0]) :][: None if rest[1] == "-1" else int(rest[1])]),
    }
    if action == "JOIN":
        state.set(rest[-1], join(rest[0], items))
    elif action in queries:
        _compute(state, rest[-1], queries[action], old, *rest[:-1])
    elif action in ("POP_BACK", "POP_FRONT"):
        for output in rest or [""]:
            item = items.pop(-1 if action == "POP_BACK" else 0) if items else ""
            state.set(output, item if is_known(old) else state.doubts.derived(old))
        state.set(name, join(";", items) if is_known(old) else state.doubts.derived(old))
    else:
        if "OUTPUT_VARIABLE" in rest:
            name, rest = rest[-1], rest[:-2]

        def changed(value: str) -> str:
            return join(";", _changed_list(action, elements(value), rest))

        # Changing the order, or leaving some out, cannot make a hole into anything that it could not be.
        _compute(state, name, lambda: changed(old), *rest, old if action == "TRANSFORM" else "")
        if action in ("REMOVE_ITEM", "FILTER"):
            state.set(name, state.doubts.transform(state.value(name), changed))


def _changed_list(action: str, items: list[str], rest: list[str]) -> list[str]:
    if action == "REMOVE_ITEM":
        return [item for item in items if item not in rest]
    if action == "REMOVE_AT":
        dropped = {range(len(items))[int(index)] for index in rest}
        return [item for index, item in enumerate(items) if index not in dropped]
    if action == "REMOVE_DUPLICATES":
        return list(dict.fromkeys(items))
    if action == "INSERT":
        return [*items[: int(rest[0])], *rest[1:], *items[int(rest[0]) :]]
    if action == "REVERSE":
        return items[::-1]
    if action == "SORT":
        width = 20 if "NATURAL" in rest else 0
        return sorted(
            items,
            key=lambda item: re.sub(r"\d+", lambda n: n[0].zfill(width), item),
            reverse="DESCENDING" in rest,
        )
    if action == "FILTER":
        wanted = rest[0] == "INCLUDE"
        return [item for item in items if not is_known(item) or bool(regex(rest[2]).search(item)) == wanted]
    if action != "TRANSFORM":
        raise ValueError(action)
    count = {"APPEND": 1, "PREPEND": 1, "REPLACE": 2}.get(rest[0], 0)
    operands, selector = rest[1 : count + 1], rest[count + 1 :]
    changes: dict[str, Callable[[str], str]] = {
        **_CASES,
        "APPEND": lambda item: concat([item, *operands]),
        "PREPEND": lambda item: concat([*operands, item]),
        "REPLACE": lambda item: _regex_replace(item, *operands),
    }
    selectors: dict[str, Callable[[int], bool]] = {
        "": lambda _: True,
        "AT": lambda index: index in [int(word) % len(items) for word in selector[1:]],
        "REGEX": lambda index: bool(regex(selector[1]).search(items[index])),
    }
    selected = selectors["".join(selector[:1])]
    return [changes[rest[0]](item) if selected(index) else item for index, item in enumerate(items)]


_CASES: dict[str, Callable[[str], str]] = {
    "TOUPPER": lambda text: text if text == text.upper() else text.upper(),
    "TOLOWER": lambda text: text if text == text.lower() else text.lower(),
    "STRIP": strip,
}


def _regex_replace(text: str, pattern: str, template: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return substitute(template, r"\\(\d)", lambda number: group(match, int(number[1])))

    return substitute(text, regex(pattern), filled)


def run_string(state: State, words: list[str]) -> None:
    action, *rest = words
    if action in ("APPEND", "PREPEND"):
        old = state.value(rest[0])
        state.set(rest[0], concat([old, *rest[1:]] if action == "APPEND" else [*rest[1:], old]))
    elif action == "CONCAT":
        state.set(rest[0], concat(rest[1:]))
    elif action == "JOIN":
        state.set(rest[1], join(rest[0], rest[2:]))
    elif action in _CASES:
        state.set(rest[1], _CASES[action](state.doubts.transform(rest[0], _CASES[action])))
    elif action == "REPLACE":

        def replaced(text: str) -> str:
            return state.doubts.transform(replace(text, rest[0], rest[1]), replaced)

        _compute(state, rest[2], lambda: replaced(concat(rest[3:])), *rest[:2])
    elif rest[:1] == ["REPLACE"]:
        _compute(state, rest[3], lambda: _regex_replace(concat(rest[4:]), *rest[1:3]), *rest)
    elif action == "REGEX":

        def matched() -> str:
            matches = list(regex(rest[1]).finditer(concat(rest[3:])))[: 1 if rest[0] == "MATCH" else None]
            remember_match(state, matches[-1] if matches else None)
            return join(";", map(group, matches))

        _compute(state, rest[2], matched, *rest)
    else:
        results: dict[str, Callable[[], str]] = {
            "LENGTH": lambda: str(len(rest[0])),
            "FIND": lambda: str((rest[0].rfind if "REVERSE" in rest else rest[0].find)(rest[1])),
            "SUBSTRING": lambda: rest[0][int(rest[1]) :][: None if rest[2] == "-1" else int(rest[2])],
        }
        output = rest[{"FIND": 2, "JSON": 0, "TIMESTAMP": 0}.get(action, -1)]
        _compute(state, output, lambda: results[action](), *rest)


def run_math(state: State, words: list[str]) -> None:
    """One operation on two numbers, which covers counters."""

    def result() -> str:
        left, sign, right = re.split(r"(?<=\d)\s*([-+*/%])", words[2])
        operations = {
            "+": int.__add__,
            "-": int.__sub__,
            "*": int.__mul__,
            "/": int.__floordiv__,
            "%": int.__mod__,
        }
        return str(operations[sign](int(left), int(right)))

    _compute(state, words[1], result, words[2])


def run_file(state: State, words: list[str]) -> None:
    action, *rest = words
    if action in ("GLOB", "GLOB_RECURSE"):
        found = []
        for pattern in filter(is_known, rest[1:]):
            folder, name = os.path.split(state.path(pattern))
            if "*" in pattern or "." in name:
                found += state.view.glob(os.path.join(folder, "**" * (action != "GLOB"), name))
        if "RELATIVE" in rest:
            found = [relative(path, state.path(rest[rest.index("RELATIVE") + 1])) for path in found]
        doubts = [state.doubts.derived(pattern) for pattern in rest[1:] if not is_known(pattern)]
        state.set(rest[0], ";".join([*sorted(set(found)), *doubts]))
    elif action in ("READ", "STRINGS"):
        state.set_unknown(rest[1:2], f"`file({action})`")
    elif action in ("TO_CMAKE_PATH", "TO_NATIVE_PATH", "REAL_PATH"):
        state.set(rest[1], state.path(rest[0]) if action == "REAL_PATH" else rest[0])
    elif action == "RELATIVE_PATH":
        _compute(state, rest[0], lambda: relative(state.path(rest[2]), state.path(rest[1])), *rest)


def run_aux_source_directory(state: State, words: list[str]) -> None:
    found = state.view.glob(os.path.join(state.path(words[0]), "*.c*"))
    run_list(state, ["APPEND", words[1], *found])


def run_get_filename_component(state: State, words: list[str]) -> None:
    output, path, part = words[:3]
    folder, name = os.path.split(path)
    whole = state.path(os.path.join(words[-1], path) if "BASE_DIR" in words else path)
    stem, dot, extension = name.partition(".")
    parts = {"DIRECTORY": folder, "PATH": folder, "NAME": name, "NAME_WE": stem, "EXT": dot + extension}
    parts["NAME_WLE"], parts["LAST_EXT"] = os.path.splitext(name)
    _compute(state, output, lambda: parts.get(part, whole), path)


def run_separate_arguments(state: State, words: list[str]) -> None:
    text = words[-1] if len(words) > 2 else state.value(words[0])
    state.set(words[0], join(";", split_posix(text)))


def run_cmake_parse_arguments(state: State, words: list[str]) -> None:
    if words[0] == "PARSE_ARGV":
        words = [*words[2:], *elements(state.value("ARGV"))[int(words[1]) :]]
    prefix, (switches, single, many) = words[0], map(elements, words[1:4])
    found: dict[str, list[str]] = {}
    key = "UNPARSED_ARGUMENTS"
    for word in elements(join(";", words[4:])):
        if word in (*switches, *single, *many):
            found.setdefault(word, [])
            key = "UNPARSED_ARGUMENTS" if word in switches else word
        else:
            found.setdefault(key, []).append(word)
            key = "UNPARSED_ARGUMENTS" if key in single else key
    for name in (*single, *many, "UNPARSED_ARGUMENTS"):
        run_set(state, [f"{prefix}_{name}", *found.get(name, [])])
    for name in switches:
        state.set(f"{prefix}_{name}", "TRUE" if name in found else "FALSE")


def run_cuda_select_nvcc_arch_flags(state: State, words: list[str]) -> None:
    """Numbers mean what they mean to PyTorch. Names depend on CMake's version or on the cards."""
    try:
        requests = read_torch_list(join(";", words[1:]) or "Auto", state.host)
    except UnknownArch:
        requests = []
    if not requests or not all(request.codes for request in requests):
        state.set_unknown(words[:1], "`cuda_select_nvcc_arch_flags`")
        return
    flags = []
    for request in requests:
        digits = replace(request.codes[0].text, ".", "")
        for kind in ("sm", "compute") if request.images.ptx else ("sm",):
            flags += ["-gencode", concat(["arch=compute_", digits, f",code={kind}_", digits])]
    state.set(words[0], join(";", flags))


def _compute(state: State, name: str, result: Callable[[], str], *inputs: str) -> None:
    if not all(map(is_known, inputs)):
        state.set(name, state.doubts.derived(*inputs))
        return
    try:
        state.set(name, result())
    except (ValueError, LookupError, ZeroDivisionError, re.error):
        state.set_unknown([name], "a command that cuda-ls cannot follow")


VALUE_COMMANDS: dict[str, Callable[[State, list[str]], None]] = {
    "set": run_set,
    "unset": run_unset,
    "list": run_list,
    "string": run_string,
    "math": run_math,
    "file": run_file,
    "aux_source_directory": run_aux_source_directory,
    "get_filename_component": run_get_filename_component,
    "separate_arguments": run_separate_arguments,
    "cmake_parse_arguments": run_cmake_parse_arguments,
    "cuda_select_nvcc_arch_flags": run_cuda_select_nvcc_arch_flags,
}
