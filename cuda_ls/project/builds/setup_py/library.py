"""Stand-ins for the parts of Python's library that build scripts use. None of them changes anything."""

import os
import re
from collections.abc import Callable
from itertools import count

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.platforms import Platform, processor_name
from cuda_ls.project.builds import traced
from cuda_ls.project.builds.doubts import is_known
from cuda_ls.project.builds.setup_py.values import Number, Scope, Value, as_text, flattened
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute, is_within, relative

_CONSTANTS: dict[str, Value] = {
    "os.sep": os.sep,
    "os.path.sep": os.sep,
    "sys.argv": ("setup.py", "build_ext"),
    # Whoever builds a CUDA source has CUDA, and not ROCm.
    "torch.utils.cpp_extension.CUDA_HOME": "/usr/local/cuda",
    "torch.utils.cpp_extension.ROCM_HOME": None,
    "torch.utils.cpp_extension.IS_HIP_EXTENSION": False,
    "torch.version.hip": None,
}
_OWN_METHODS = {
    str: "startswith endswith isdigit isnumeric lower upper find index count splitlines partition rsplit",
    list: "append insert remove pop copy index reverse clear",
    tuple: "index",
    dict: "get items keys values setdefault update pop copy",
}
# These give the right answer even where a value in them is unknown.
PASSING_DOUBT = {
    *("append", "extend", "add", "insert", "copy", "join", "format", "split", "replace", "strip", "decode"),
    *(
        "get",
        "items",
        "keys",
        "values",
        "setdefault",
        "update",
        "resolve",
        "absolute",
        "as_posix",
        "joinpath",
    ),
    *("list", "tuple", "set", "sorted", "dict", "str", "enumerate", "zip", "reversed", "os.getenv"),
    *("os.path.join", "os.path.abspath", "os.path.relpath", "pathlib.Path", "types.SimpleNamespace"),
}


def version(text: str) -> tuple[int, ...]:
    return (*map(int, re.findall(r"\d+", text)), 0, 0)[:3]


def formatted(template: str, values: tuple[Value, ...], named: dict[str, Value], field: str) -> str:
    numbers = count()

    def filled(match: re.Match[str]) -> str:
        key = match["key"] or str(next(numbers))
        return as_text(values[int(key)] if key.isdigit() else named[key])

    return traced.substitute(template, field, filled)


def _integer(value: Value) -> int:
    number = Number(value)
    number.text = (
        value if isinstance(value, str) and value.isdigit() else getattr(value, "text", str(int(value)))
    )
    return number


def _split(text: str, separator: str | None = None, most: int = -1) -> list[str]:
    if most >= 0:
        return text.split(separator, most)
    return (
        traced.split(text, re.escape(separator))
        if separator
        else list(filter(None, traced.split(text, r"\s+")))
    )


class Library:
    def __init__(self, view: View, folder: str, host: Host, environment: dict[str, Value]) -> None:
        is_windows = host.platform is Platform.WINDOWS
        self.constants = _CONSTANTS | {
            "os.name": "nt" if is_windows else "posix",
            "sys.platform": "win32" if is_windows else "linux",
            "torch.utils.cpp_extension.IS_WINDOWS": is_windows,
        }
        self._view, self._folder = view, folder
        self.functions: dict[str, Callable[..., Value]] = {
            "len": len,
            "any": any,
            "all": all,
            "bool": bool,
            "float": float,
            "min": min,
            "max": max,
            "dict": dict,
            "tuple": tuple,
            "list": list,
            "sorted": sorted,
            "str": as_text,
            "int": _integer,
            "set": lambda items=(): list(dict.fromkeys(items)),
            "range": lambda *bounds: list(range(*bounds)[:20_001]),
            "zip": lambda *lists: list(zip(*lists, strict=False)),
            "enumerate": lambda items: list(enumerate(items)),
            "reversed": lambda items: list(reversed(items)),
            "types.SimpleNamespace": Scope,
            "platform.system": host.platform.title,
            "platform.machine": lambda: processor_name(host.platform),
            "os.getenv": lambda name, default=None: environment.get(name, default),
            "os.getcwd": lambda: folder,
            "os.listdir": lambda path: [
                os.path.basename(found) for found in self._glob(os.path.join(path, "*"))
            ],
            "os.path.join": os.path.join,
            "os.path.dirname": os.path.dirname,
            "os.path.basename": os.path.basename,
            "os.path.splitext": os.path.splitext,
            "os.path.relpath": lambda path, start=".": relative(self._path(path), self._path(start)),
            "glob.glob": self._glob,
            "shlex.split": _split,
            "pathlib.Path": lambda *parts: os.path.join(*parts or ["."]),
            "torch.cuda.is_available": lambda: True,
            **dict.fromkeys(("os.path.abspath", "os.path.realpath"), self._path),
            **dict.fromkeys(("os.path.exists", "os.path.isfile", "os.path.isdir"), self._exists),
            **dict.fromkeys(("packaging.version.parse", "packaging.version.Version"), version),
            **dict.fromkeys(("distutils.version.LooseVersion", "pkg_resources.parse_version"), version),
        }
        if len(host.cards) == 1:
            self.functions["torch.cuda.get_device_capability"] = lambda *_: host.cards[0][:2]

    def _path(self, path: str) -> str:
        return absolute(self._folder, path)

    def _exists(self, path: str) -> bool:
        if not is_within(self._path(path), self._view.root):
            raise LookupError("only the machine that builds knows")
        return self._view.is_present(self._path(path))

    def _glob(self, pattern: str, recursive: bool = False) -> list[str]:
        found = self._view.glob(self._path(pattern if recursive else pattern.replace("**", "*")))
        return found if os.path.isabs(pattern) else [relative(path, self._folder) for path in found]

    def property(self, owner: Value, name: str) -> Value:
        """Of a path or a version. None if there is none of that name."""
        if isinstance(owner, str) and is_known(owner):
            stem, suffix = os.path.splitext(os.path.basename(owner))
            return {
                "parent": os.path.dirname(owner),
                "name": stem + suffix,
                "stem": stem,
                "suffix": suffix,
            }.get(name)
        return dict(zip(("major", "minor"), owner, strict=False)).get(name) if type(owner) is tuple else None

    def method(self, owner: Value, name: str) -> Callable[..., Value] | None:
        """A path is a string to us, and a set is a list."""
        if any(isinstance(owner, kind) and name in names.split() for kind, names in _OWN_METHODS.items()):
            return getattr(owner, name)  # type: ignore[no-any-return]
        if isinstance(owner, list):
            methods: dict[str, Callable[..., Value]] = {
                "add": lambda item: owner.extend([] if item in owner else [item]),
                "extend": lambda items: owner.extend([items] if isinstance(items, str) else items),
                "sort": owner.sort,
            }
            return methods.get(name)
        if not isinstance(owner, str):
            return None
        methods = {
            "split": lambda *how: _split(owner, *how),
            "strip": lambda characters=None: traced.strip(owner, characters),
            "rstrip": lambda characters=None: owner[: len(owner.rstrip(characters))],
            "lstrip": lambda characters=None: owner[len(owner) - len(owner.lstrip(characters)) :],
            "replace": lambda old, new: traced.replace(owner, old, new),
            "join": lambda items: traced.join(
                owner, [items] if isinstance(items, str) else map(flattened, items)
            ),
            "format": lambda *values, **named: formatted(owner, values, named, r"\{(?P<key>\w*)(?::[ds])?\}"),
            "joinpath": lambda *parts: os.path.join(owner, *parts),
            "glob": lambda pattern: self._glob(os.path.join(owner, pattern), recursive=True),
            "rglob": lambda pattern: self._glob(os.path.join(owner, "**", pattern), recursive=True),
            "relative_to": lambda start: relative(self._path(owner), self._path(start)),
            "exists": lambda: self._exists(owner),
            **dict.fromkeys(("resolve", "absolute"), lambda: self._path(owner)),
            **dict.fromkeys(("decode", "as_posix"), lambda *_: owner),
        }
        return methods.get(name)
