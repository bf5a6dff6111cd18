"""CUDA within Python and notebooks, through the real server."""

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from tests.support import CHECK

PYTHON = '''\
import cupy as cp
TILE = 256  # é😀
source = f"""
extern "C" __global__ void reverse(float *x) {{
    __shared__ float tile[{TILE}];
    /* é😀\\t*/ tile[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = tile[{TILE} - 1 - threadIdx.x];
}}
"""
reverse = cp.RawKernel(source, "reverse")
x = cp.ones(TILE)
reverse((1,), (TILE,), (x,))
'''
CELLS = [
    "# A title",
    f"%%writefile a.cu\n__global__ void k(int *x) {{ *x = 1; }}\n{CHECK}void f() {{ cudaSetDevice(0); }}",
    "!nvcc -arch=sm_86 a.cu",
]
BOTH = ["missing-barrier", "argument-type"]


def at(editor, uri, text, shift=0):
    whole = editor.texts[uri]
    return {
        "text_document": lsp.TextDocumentIdentifier(uri),
        "position": editor.position(whole, whole.index(text) + shift),
    }


async def test_findings_and_their_fixes(editor):
    uri = (await editor.start()).open("k.py", PYTHON)
    await editor.until_pushed(uri, BOTH)
    race, dtype = await editor.diagnostics(uri)
    assert [editor.underlined(uri, each.range) for each in (race, dtype)] == [
        "tile[{TILE} - 1 - threadIdx.x]",
        "x",
    ]

    for finding, ending in (
        (race, "threadIdx.x];  // cuda-ls: ignore[missing-barrier]\n}}"),
        (dtype, "(x,))  # cuda-ls: ignore[argument-type]\n"),
    ):
        [action] = [each for each in await editor.actions(uri, finding) if each.title.startswith("Suppress")]
        editor.apply(action.edit)
        assert ending in editor.texts[uri]
        await editor.until_pushed(uri, [rule for rule in BOTH if rule != finding.code])
        editor.replace(uri, 0, len(editor.texts[uri]), PYTHON)
        await editor.until_pushed(uri, BOTH)

    editor.apply((await editor.actions(uri, dtype))[0].edit)
    await editor.until_pushed(uri, ["missing-barrier"])
    editor.apply((await editor.actions(uri, race))[0].edit)
    await editor.until_pushed(uri, [])
    assert (
        "cp.ones(TILE, dtype=cp.float32)" in editor.texts[uri]
        and "    __syncthreads();\n    x[" in editor.texts[uri]
    )
    assert editor.messages == []


async def test_half_typed_python_keeps_the_findings(editor):
    uri = (await editor.start()).open("k.py", PYTHON)
    await editor.until_pushed(uri, BOTH)
    for old, new in (("import cupy as cp\n", 'import cupy as cp\nnote = """\n'), ('note = """\n', "if (x\n")):
        editor.type(uri, old, new)
        found = await editor.diagnostics(uri)
        assert [editor.underlined(uri, each.range) for each in found] == [
            "tile[{TILE} - 1 - threadIdx.x]",
            "x",
        ]
    editor.type(uri, "if (x\n", "")
    editor.type(uri, "ones(TILE)", "ones(TILE, 'f')")
    await editor.until_pushed(uri, ["missing-barrier"])
    assert editor.messages == []


async def test_features_inside_and_silence_outside(editor):
    uri = (await editor.start(arch=["sm_86"])).open("k.py", PYTHON)
    client, document = editor.client, lsp.TextDocumentIdentifier(uri)
    await editor.until_pushed(uri, BOTH)

    hover = await client.text_document_hover_async(lsp.HoverParams(**at(editor, uri, "tile[threadIdx")))
    assert editor.underlined(uri, hover.range) == "tile" and "256" in hover.contents.value
    assert "embedded.cu" not in hover.contents.value
    [place] = await client.text_document_definition_async(
        lsp.DefinitionParams(**at(editor, uri, "tile[threadIdx"))
    )
    assert (place.uri, place.range.start) == (uri, lsp.Position(4, 21))
    offered = await client.text_document_completion_async(
        lsp.CompletionParams(**at(editor, uri, "threadIdx.x] =", 10))
    )
    assert {"x", "y", "z"} <= {item.label for item in offered.items}
    assert await client.text_document_hover_async(lsp.HoverParams(**at(editor, uri, "RawKernel"))) is None
    assert (
        await client.text_document_completion_async(lsp.CompletionParams(**at(editor, uri, "ones"))) is None
    )

    lenses = await client.text_document_code_lens_async(lsp.CodeLensParams(document))
    launches = lenses[0].command
    assert (lenses[0].range.start.line, launches.title) == (3, "1 launch")
    assert (
        launches.arguments[0][0].startswith("line 12 ")
        and launches.arguments[1][0]["range"]["start"]["line"] == 11
    )
    assert any(lens.command.title.startswith("Simulated with 1 block of 256") for lens in lenses)

    data = (await client.text_document_semantic_tokens_full_async(lsp.SemanticTokensParams(document))).data
    line, column, words = 0, 0, set()
    for down, right, length in zip(data[::5], data[1::5], data[2::5], strict=True):
        line, column = line + down, right + column * (not down)
        words.add(
            editor.underlined(uri, lsp.Range(lsp.Position(line, column), lsp.Position(line, column + length)))
        )
    assert "tile" in words and words <= {"tile", "x", "reverse", "threadIdx"}

    editor.apply(
        await client.text_document_rename_async(lsp.RenameParams(**at(editor, uri, "tile["), new_name="row"))
    )
    assert editor.texts[uri] == PYTHON.replace("tile", "row")
    with pytest.raises(JsonRpcException, match="also named outside the CUDA"):
        await client.text_document_rename_async(
            lsp.RenameParams(**at(editor, uri, "reverse("), new_name="flip")
        )


async def test_a_snippet_that_needs_escapes_is_not_offered(editor):
    await editor.start()
    offered = []
    for name, prefix, body in (("plain.py", "r", "{}"), ("formatted.py", "f", "{{}}")):
        uri = editor.open(name, f'code = {prefix}"""\n__global__ void k(float *x) {body}\nker\n"""\n')
        found = await editor.client.text_document_completion_async(
            lsp.CompletionParams(**at(editor, uri, "ker\n", 3))
        )
        offered.append(any("{\n" in (item.insert_text or "") for item in found.items))
    assert offered == [True, False]


async def test_a_notebook_as_its_cells_change(editor):
    await editor.start(pull=True)
    notebook = (editor.root / "n.ipynb").as_uri()
    uris = [f"vscode-notebook-cell:/n.ipynb#{number}" for number in range(4)]
    kinds = [lsp.NotebookCellKind.Markup, *[lsp.NotebookCellKind.Code] * 3]
    cells = [lsp.NotebookCell(kind, uri) for kind, uri in zip(kinds, uris, strict=True)]
    texts = [*CELLS, f"%%cuda\n{CHECK}void g() {{ cudaSetDevice(1); }}"]
    items = [lsp.TextDocumentItem(uri, "python", 1, text) for uri, text in zip(uris, texts, strict=True)]
    editor.texts |= dict(zip(uris, texts, strict=True))
    editor.client.notebook_document_did_open(
        lsp.DidOpenNotebookDocumentParams(
            lsp.NotebookDocument(notebook, "jupyter-notebook", 1, cells[:3]), items[:3]
        )
    )

    def change(version, **changes):
        event = lsp.NotebookDocumentChangeEvent(cells=lsp.NotebookDocumentCellChanges(**changes))
        identifier = lsp.VersionedNotebookDocumentIdentifier(version, notebook)
        editor.client.notebook_document_did_change(lsp.DidChangeNotebookDocumentParams(identifier, event))

    await editor.until_pushed(uris[1], ["unchecked-call"])
    [finding] = editor.published[uris[1]].diagnostics
    assert editor.underlined(uris[1], finding.range) == "cudaSetDevice"
    hover = await editor.client.text_document_hover_async(
        lsp.HoverParams(**at(editor, uris[1], "cudaSetDevice"))
    )
    assert hover.range == finding.range

    added = lsp.NotebookCellArrayChange(0, 0, cells[3:])
    change(2, structure=lsp.NotebookDocumentCellChangeStructure(added, did_open=items[3:]))
    await editor.until(lambda: uris[3] in editor.published)
    lenses = await editor.client.text_document_code_lens_async(
        lsp.CodeLensParams(lsp.TextDocumentIdentifier(uris[1]))
    )
    assert lenses[0].range.start.line == 1

    [action] = await editor.actions(uris[1], finding, only=["source.fixAll"])
    edits = {each.text_document.uri: each for each in action.edit.document_changes}
    assert set(edits) == {uris[1], uris[3]} and edits[uris[1]].text_document.version == 1
    typed = [
        lsp.TextDocumentContentChangePartial(each.range, each.new_text)
        for each in reversed(edits[uris[1]].edits)
    ]
    change(
        3,
        text_content=[
            lsp.NotebookDocumentCellContentChanges(lsp.VersionedTextDocumentIdentifier(2, uris[1]), typed)
        ],
    )
    await editor.until_pushed(uris[1], [])

    change(4, structure=lsp.NotebookDocumentCellChangeStructure(lsp.NotebookCellArrayChange(0, 1)))
    await editor.until_pushed(uris[3], [])
    assert editor.messages == []
