"""The lens that inserts a `launch` comment above a kernel that was not simulated."""

import asyncio

from lsprotocol import types as lsp

KERNEL = "// Doubles them.\r\ntemplate <class T, int Tile>\r\n__global__ void k(T *x) {\r\n    x[blockIdx.x * 256 + threadIdx.x] *= Tile;\r\n}\r\n"


async def commands(editor, uri, word):
    async with asyncio.timeout(60):
        while True:
            lenses = await editor.client.text_document_code_lens_async(
                lsp.CodeLensParams(lsp.TextDocumentIdentifier(uri))
            )
            if any(lens.command.title.startswith(word) for lens in lenses):
                return [lens.command for lens in lenses]
            await asyncio.sleep(0.05)


async def test_the_comment_that_it_inserts_gets_the_kernel_simulated(editor):
    await editor.start(pull=True)
    uri = editor.open("a.cu", KERNEL)
    (offer,) = [each for each in await commands(editor, uri, "Not simulated") if each.title.startswith("Say")]
    await editor.client.workspace_execute_command_async(
        lsp.ExecuteCommandParams(offer.command, offer.arguments)
    )
    assert editor.texts[uri] == KERNEL.replace(
        "template", "// cuda-ls: launch <float, 32> <<<8, 256>>>\r\ntemplate"
    )
    titles = [each.title for each in await commands(editor, uri, "Simulated")]
    assert "Simulated with 8 blocks of 256: no fault" in titles and not any("Say" in each for each in titles)
