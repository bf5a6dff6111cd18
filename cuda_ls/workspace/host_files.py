"""Files, with a notebook read as its cells, and a path of its own for each source within a host."""

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from cuda_ls.embedded.detection import may_embed
from cuda_ls.project.settings import is_build_file
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files, Saved, Stamp
from cuda_ls.text.notebooks import Notebook, is_notebook
from cuda_ls.text.source import BOM, Source

if TYPE_CHECKING:
    from cuda_ls.embedded.hosts import Embedding, Host

_WITHIN_HOST = re.compile(r"(?P<host>.+\.\w+)[/\\](?P<number>\d{1,4})[/\\](?P<name>.+)")


class Embedded(NamedTuple):
    host: Source
    embedding: "Embedding"


class HostFiles(Files):
    def __init__(self) -> None:
        super().__init__()
        self._hosts: WeakKeyDictionary[Source, Host] = WeakKeyDictionary()
        self._notebooks: dict[str, Notebook] = {}
        self._embedded: dict[str, Source] = {}

    def host(self, source: Source) -> "Host | None":
        """None if a quick look finds no CUDA within it. A build script's strings only probe the compiler."""
        if source not in self._hosts and may_embed(source) and not is_build_file(source.path):
            from cuda_ls.embedded.hosts import read_host

            self._hosts[source] = read_host(source)
        return self._hosts.get(source)

    def embeddings(self, path: str) -> "list[Embedding]":
        with suppress(InputError):
            if (source := self._unobserved(path)) and (host := self.host(source)):
                return host.embeddings
        return []

    def embedded(self, path: str) -> Embedded | None:
        """What a path within a host stands for. A cell that writes a header is found beside every other."""
        within = _WITHIN_HOST.fullmatch(path)
        if not within or not (embeddings := self.embeddings(within["host"])):
            return None
        name, number = os.path.basename(within["name"]), int(within["number"])
        nearest = [*reversed(embeddings[:number]), *embeddings[number:]]
        host = self._unobserved(within["host"])
        return next((Embedded(host, each) for each in nearest if host and each.module.name == name), None)

    def outermost(self, path: str) -> str:
        """The host of an embedded source, or else the path itself."""
        embedded = self.embedded(path)
        return embedded.host.path if embedded else path

    def stamp(self, path: str) -> Stamp:
        stamp = super().stamp(path)
        if isinstance(stamp, Source):
            return self._as_notebook(stamp)
        if stamp or not (embedded := self.embedded(path)):
            return stamp
        text = embedded.embedding.text.text.replace(BOM, " ")  # `Source` would drop one, and move the rest.
        if path not in self._embedded or self._embedded[path].text != text:
            self._embedded[path] = Source(path, text)
        return self._embedded[path]

    def _unobserved(self, path: str) -> Source | None:
        """So that a result for one source outlasts edits to the rest of its host."""
        stamp = super().stamp(path)
        return (
            self._read_disk(path, stamp) if isinstance(stamp, Saved) else stamp and self._as_notebook(stamp)
        )

    def _read_disk(self, path: str, stamp: Saved) -> Source:
        return self._as_notebook(super()._read_disk(path, stamp))

    def _as_notebook(self, source: Source) -> Source:
        if isinstance(source, Notebook) or not is_notebook(source.path):
            return source
        known = self._notebooks.get(source.path)
        if known is None or known.saved is not source:
            known = self._notebooks[source.path] = Notebook.of(source)
        return known
