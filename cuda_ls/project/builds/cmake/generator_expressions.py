"""`$<...>`, as evaluated for a CUDA source."""

import re

from cuda_ls.project.builds.cmake.state import State, elements, is_false
from cuda_ls.project.builds.doubts import is_known
from cuda_ls.project.builds.traced import concat, join

_TOKEN = re.compile(r"\$<|[>:,]")
_CONSTANTS = {
    "COMMA": ",",
    "SEMICOLON": ";",
    "ANGLE-R": ">",
    "INSTALL_INTERFACE": "",
    "LINK_ONLY": "",
    "0": "",
}


def evaluate(text: str, state: State, variables: dict[str, str]) -> str:
    if "$<" not in text:
        return text
    # Each open expression is a list of parameters, its name first, and each of those a list of parts.
    levels: list[list[list[str]]] = [[[]]]
    done = 0
    for token in _TOKEN.finditer(text):
        level = levels[-1]
        level[-1].append(text[done : token.start()])
        done = token.end()
        if token[0] == "$<":
            levels.append([[]])
        elif len(levels) > 1 and token[0] == ">":
            name, *parameters = map(concat, levels.pop())
            levels[-1][-1].append(_apply(name, parameters, state, variables))
        elif len(levels) > 1 and token[0] == (":" if len(level) == 1 else ","):
            level.append([])
        else:
            level[-1].append(text[token.start() : done])
    return concat([*(part for level in levels for parts in level for part in parts), text[done:]])


def _apply(name: str, parameters: list[str], state: State, variables: dict[str, str]) -> str:
    doubts, content = state.doubts, join(",", parameters)
    if not is_known(name):
        return doubts.one_of(doubts.why(name) or "", content, "")
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in ("1", "BUILD_INTERFACE", "BUILD_LOCAL_INTERFACE"):
        return content
    if name == "IF" and len(parameters) == 3:
        if reason := doubts.why(parameters[0]):
            return doubts.one_of(reason, *parameters[1:])
        return parameters[1 if parameters[0] == "1" else 2]
    if name == "JOIN" and parameters:
        return join(join(",", parameters[1:]), elements(parameters[0]))
    if name == "TARGET_PROPERTY" and len(parameters) == 2 and "$<" not in state.property(*parameters):
        return state.property(*parameters)
    if name == "AND" and "0" in parameters:
        return "0"
    if name == "OR" and "1" in parameters:
        return "1"
    compiler = variables.get("CMAKE_CUDA_COMPILER_ID", "NVIDIA")
    subject = {
        "CONFIG": variables.get("CMAKE_BUILD_TYPE", ""),
        "COMPILE_LANGUAGE": "CUDA",
        "CUDA_COMPILER_ID": compiler,
        "PLATFORM_ID": variables.get("CMAKE_SYSTEM_NAME", ""),
    }.get(name)
    if not is_known(content + (subject or "")):
        return doubts.derived(content, subject or "")
    if subject is not None:
        return str(int(subject.upper() in content.upper().split(","))) if parameters else subject
    truth = {
        "AND": True,
        "OR": False,
        "NOT": content == "0",
        "BOOL": not is_false(content),
        "STREQUAL": len(set(parameters)) == 1,
        "EQUAL": len(set(parameters)) == 1,
        "COMPILE_LANG_AND_ID": parameters[:1] == ["CUDA"] and compiler in parameters[1:],
    }.get(name)
    if truth is not None:
        return str(int(truth))
    return doubts.anything(
        f"`$<{name}>` is worked out when the build is generated", name.startswith("TARGET_OBJ")
    )
