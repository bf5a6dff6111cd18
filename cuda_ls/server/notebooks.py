"""LSP's notebook sync. The rest of the server sees a notebook as one document."""

from lsprotocol import types as lsp

from cuda_ls.server.documents import Cell, Document, as_source, changed, path_of
from cuda_ls.text.notebooks import SUFFIX, Notebook, is_notebook
from cuda_ls.text.source import Encoding

SYNC = lsp.NotebookDocumentSyncOptions(
    [lsp.NotebookDocumentFilterWithNotebook("jupyter-notebook")], save=True
)
"""All cells, so that they have the numbers that `check` gives them."""


def opened_notebook(params: lsp.DidOpenNotebookDocumentParams) -> Document:
    notebook, path = params.notebook_document, path_of(params.notebook_document.uri)
    items = {item.uri: Cell(item.uri, item.version, item.text) for item in params.cell_text_documents}
    cells = [_cell(each, items) for each in notebook.cells]
    return _document(notebook.uri, notebook.version, path if is_notebook(path) else path + SUFFIX, cells)


def changed_notebook(
    old: Document, params: lsp.DidChangeNotebookDocumentParams, encoding: Encoding
) -> Document:
    cells, changes = list(old.cells), params.change.cells or lsp.NotebookDocumentCellChanges()
    known = {cell.uri: cell for cell in cells}
    if changes.structure:
        known |= {
            item.uri: Cell(item.uri, item.version, item.text) for item in changes.structure.did_open or ()
        }
        array = changes.structure.array
        cells[array.start : array.start + array.delete_count] = [
            _cell(each, known) for each in array.cells or ()
        ]
    known = {cell.uri: cell for cell in cells}
    known |= {each.document: _cell(each, known) for each in changes.data or ()}
    for edit in changes.text_content or ():
        if cell := known.get(edit.document.uri):
            text = changed(as_source("", cell.text), edit.changes, encoding).text
            known[cell.uri] = cell._replace(version=edit.document.version, text=text)
    return _document(
        old.uri, params.notebook_document.version, old.source.path, [known[cell.uri] for cell in cells]
    )


def _cell(cell: lsp.NotebookCell, known: dict[str, Cell]) -> Cell:
    found = known.get(cell.document) or Cell(cell.document, 0, "")
    return found._replace(is_code=cell.kind == lsp.NotebookCellKind.Code)


def _document(uri: str, version: int, path: str, cells: list[Cell]) -> Document:
    return Document(uri, version, Notebook(path, [cell.text * cell.is_code for cell in cells]), tuple(cells))
