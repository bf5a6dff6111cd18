"""The target picker: what can be chosen, what each choice would write, and the commands that write it."""

from collections.abc import Awaitable, Callable, Iterator
from difflib import SequenceMatcher
from typing import Any, TypedDict

from pygls.exceptions import JsonRpcInvalidParams

from cuda_ls.cuda.archs import parse_arch
from cuda_ls.cuda.cards import CARDS
from cuda_ls.project.retargeting import ArchChange, Retargeting
from cuda_ls.server.applying import apply
from cuda_ls.server.documents import path_of
from cuda_ls.server.session import Session
from cuda_ls.server.shell import Server
from cuda_ls.text.edits import Edit, apply_edits
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import shortened
from cuda_ls.text.source import Source, readable

_PREFIX = "cuda-ls.server."
_CANNOT_EDIT = "is set in the editor's settings, or in a file that is generated or broken"
_CLEARABLE = ("arch", "gpu")


class Change(TypedDict):
    title: str
    note: str
    writes: list[str]
    command: str
    arguments: list[str]


def _change(session: Session, command: str, uri: str, value: str) -> ArchChange | None:
    retargeting, path = Retargeting(session.project), path_of(uri)
    if command == "setGpu":
        return retargeting.choose_gpu(path, value)
    if command == "clearTarget":
        return retargeting.clear(path, value) if value in _CLEARABLE else None
    path, arch = session.workspace.built_as(path), parse_arch(value)
    if command == "addArch":
        return retargeting.change_arch(path, arch, keep=True)
    if command == "replaceArchs":
        return retargeting.choose_arch(path, arch)
    return retargeting.drop_arch(path, arch) if command == "dropArch" else retargeting.set_arch(path, arch)


def _why_not(command: str, value: str) -> str:
    if command == "clearTarget":
        return f"nothing to edit: the configuration does not set `{value}`"
    if command == "setGpu":
        return f"nothing to edit: the card is {value} already, or {_CANNOT_EDIT}"
    if command == "dropArch":
        return f"nothing to edit: {value} is not built for, is the only arch, or {_CANNOT_EDIT}"
    return f"nothing to edit: the build has {value} already, or its arch {_CANNOT_EDIT}"


def _writes(session: Session, edits: list[Edit], root: str) -> Iterator[str]:
    """Each changed line with its place: as it will be, or as it was if it goes."""
    for path in dict.fromkeys(edit.span.path for edit in edits):
        old = session.source(path) or Source(path, "")
        before, after = (
            [source.line_text(line).strip() for line in range(len(source.line_starts))]
            for source in (old, apply_edits(old, edits))
        )
        name = shortened(path, root)
        for kind, first, last, start, end in SequenceMatcher(None, before, after).get_opcodes():
            if kind == "delete":
                yield from (
                    f"{name}:{line + 1}: removes {before[line]}"
                    for line in range(first, last)
                    if before[line]
                )
            elif kind != "equal":
                yield from (f"{name}:{line + 1}: {after[line]}" for line in range(start, end) if after[line])


def _changes(session: Session, uri: str, wishes: list[tuple[str, str]]) -> list[Change]:
    """Those of the commands, each with its value, that would edit something. Equal ones appear once."""
    root, changes = session.workspace.settings(path_of(uri)).root, dict[tuple[Edit, ...], Change]()
    for command, value in wishes:
        if (change := _change(session, command, uri, value)) and tuple(change.edits) not in changes:
            changes[tuple(change.edits)] = Change(
                title=readable(change.title),
                note=readable(change.note),
                writes=list(map(readable, _writes(session, change.edits, root))),
                command=_PREFIX + command,
                arguments=[uri, value],
            )
    return list(changes.values())


def _choices(session: Session, uri: str) -> dict[str, object]:
    path = path_of(uri)
    present = Retargeting(session.project).present_archs(session.workspace.built_as(path))
    return {
        "archs": list(map(str, session.workspace.settings(path).target.usable_archs())),
        "cards": [{"name": name, "arch": str(arch)} for name, arch in CARDS.items()],
        "current": list(map(str, present)),
        "clear": _changes(session, uri, [("clearTarget", key) for key in _CLEARABLE]),
    }


def _offers(session: Session, uri: str, arch: str | None, card: str | None) -> dict[str, object]:
    """Whatever loses nothing comes first, since a picker selects its first entry."""
    if arch is None:
        commands, value = ["setGpu"], str(card)
    else:
        present = Retargeting(session.project).present_archs(session.workspace.built_as(path_of(uri)))
        commands, value = ["addArch", "dropArch", "replaceArchs"] if present else ["replaceArchs"], arch
    changes = _changes(session, uri, [(command, value) for command in commands])
    return {"changes": changes, "reason": None if changes else _why_not(commands[0], value)}


def _text(params: Any, name: str) -> str | None:
    value = getattr(params, name, None)
    return value if isinstance(value, str) else None


def add_picker(server: Server) -> None:
    session = server.session

    @server.feature("cuda-ls/targetChoices")
    async def target_choices(params: Any) -> dict[str, object]:
        if (uri := _text(params, "uri")) is None:
            raise JsonRpcInvalidParams("`uri` is missing")
        return await server.ask(lambda: _choices(session, uri))

    @server.feature("cuda-ls/targetChanges")
    async def target_changes(params: Any) -> dict[str, object]:
        uri, arch, card = (_text(params, name) for name in ("uri", "arch", "card"))
        if uri is None or (arch is None) == (card is None):
            raise JsonRpcInvalidParams("this takes `uri`, and either `arch` or `card`")
        try:
            return await server.ask(lambda: _offers(session, uri, arch, card))
        except InputError as error:
            raise JsonRpcInvalidParams(str(error)) from None

    def handler(command: str) -> Callable[[str, str], Awaitable[None]]:
        async def run(uri: str, value: str) -> None:
            await apply(server, lambda: _change(session, command, uri, value), _why_not(command, value))

        return run

    for command in ("setArch", "addArch", "dropArch", "replaceArchs", "setGpu", "clearTarget"):
        server.command(_PREFIX + command)(handler(command))
