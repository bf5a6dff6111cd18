"""The analyses of a workspace's files, kept up to date."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from cuda_ls.cuda import libraries
from cuda_ls.cuda.catalog import Catalog
from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.installed import InstalledHeaders
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.listing import is_header
from cuda_ls.workspace.symbol_index import SymbolIndex
from cuda_ls.workspace.workspace import Workspace

_CLOSED_FILES_KEPT = 3


class Library:
    def __init__(self, workspace: Workspace, symbols: SymbolIndex, checkpoint: Callable[[], None]) -> None:
        self.workspace = workspace
        self.symbols = symbols
        self.cuda_only = False
        """Another server, such as clangd, answers the questions about plain C++."""
        self.checkpoint = checkpoint
        """Called between the steps of a long answer. It raises if the answer is no longer wanted."""
        self.until_saved: dict[object, object] = {}
        """Results that are too slow to compute at each keystroke. They are kept until a file is saved."""
        self.headers = InstalledHeaders(workspace)
        self._analyses: dict[str, Analysis] = {}
        self._current: set[str] = set()
        self._indexes: dict[str, Index] = {}
        self._described: WeakKeyDictionary[Analysis, Catalog] = WeakKeyDictionary()

    def refresh(self) -> None:
        """Files or settings have changed."""
        self._current.clear()
        self._indexes.clear()
        self.until_saved.clear()
        self.headers.refresh()

    def installed(self, analysis: Analysis) -> Catalog | None:
        """What the installed headers that a file includes declare, as far as they are indexed."""
        return self.headers.catalog(analysis)

    def forget(self, path: str) -> None:
        self._analyses.pop(path, None)

    def index(self, path: str) -> Index:
        root = self.workspace.project.root(path)
        if root not in self._indexes:
            self._indexes[root] = Index(self.workspace.files, root)
        return self._indexes[root]

    def scanned(self, path: str) -> tuple[Source, Scan] | None:
        source = self.index(path).read(path)
        return (source, self.workspace.compiler.scan(source)) if source else None

    def analysis(self, path: str) -> Analysis | None:
        """None for a file that is missing, or is not text."""
        self.checkpoint()
        files, earlier = self.workspace.files, self._analyses.pop(path, None)
        try:
            source = files.read(path)
            if source is None or "\0" in source.text:
                return None
            if earlier and path in self._current and self._is_unchanged(earlier):
                self._analyses[path] = earlier
                return earlier
            settings = self.workspace.settings(path)
            compilation = self.workspace.compiler.compile(
                source, settings, self.index(path), earlier.compilation if earlier else None
            )
        except InputError:
            return None
        for closed in [known for known in self._analyses if known not in files.buffers][:-_CLOSED_FILES_KEPT]:
            del self._analyses[closed]
        analysis = self._analyses[path] = Analysis(
            source, settings, compilation, self.workspace.neighbours, earlier, self.checkpoint
        )
        self._current.add(path)
        return analysis

    def catalogs(self, analysis: Analysis) -> list[Catalog]:
        """Of the libraries that a file includes. Our own descriptions come first."""
        if analysis not in self._described:
            self._described[analysis] = libraries.Described(_libraries_of(analysis))
        return [self._described[analysis], *filter(None, [self.installed(analysis)])]

    def analysis_but_for_line(self, source: Source, offset: int) -> Analysis | None:
        """The last analysis, if nothing but the line at an offset has changed since."""
        earlier = self._analyses.get(source.path) if source.path in self._current else None
        if earlier is None or not self._is_unchanged(earlier, apart_from=source.path):
            return None
        old, start = earlier.source, source.line_start(offset)
        is_same_around = old.text.startswith(source.text[:start]) and (
            old.text[old.line_end(start) :] == source.text[source.line_end(offset) :]
        )
        return earlier if is_same_around else None

    def _is_unchanged(self, analysis: Analysis, apart_from: str = "") -> bool:
        read, sources = self.index(analysis.source.path).read, analysis.compilation.sources
        return all(read(path) is source for path, source in sources.items() if path != apart_from)


def _libraries_of(analysis: Analysis) -> frozenset[str]:
    main = analysis.compilation.readings[analysis.compilation.host]
    files = [main]
    for file in files:
        files += [header for _, header in file.includes if header]
    directives = (each for file in files for each in file.scan.directives if each.kind == "include")
    included = libraries.included({each.argument.strip('<">') for each in directives})
    # What a header's includer includes is not known here, nor what a missing header does.
    is_incomplete = main.lacks_header or is_header(analysis.source.path)
    return included | libraries.used_in(main.scan.code) if is_incomplete else included
