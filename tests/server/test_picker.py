"""No choice of target drops an architecture unasked, and each says what it would write."""

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

CMAKE = "cmake_minimum_required(VERSION 3.24)\nset(CMAKE_CUDA_ARCHITECTURES {})\nproject(p CUDA)\nadd_library(a a.cu)\n"
SOURCE = "__global__ void k(int *p) { *p = __reduce_add_sync(~0u, 1); }\n"


async def start(editor, archs, config='toolkit = "12.4"\n'):
    (editor.root / "CMakeLists.txt").write_text(CMAKE.format(archs))
    (editor.root / "cuda-ls.toml").write_text(config)
    await editor.start()
    return editor.open("a.cu", SOURCE)


async def ask(editor, name, **params):
    return await editor.client.protocol.send_request_async(f"cuda-ls/{name}", params)


async def execute(editor, command, arguments):
    await editor.client.workspace_execute_command_async(lsp.ExecuteCommandParams(command, arguments))


@pytest.mark.parametrize(
    ("before", "arch", "after"),
    [
        ("75 80 86 90", "sm_75", "75 80 86 90"),
        ("all-major", "sm_80", "all-major"),
        ("75 80 86 90", "sm_89", "75 80 86 89 90"),
        ("75", "sm_89", "89"),
    ],
)
async def test_set_arch_never_shortens_a_list(editor, before, arch, after):
    await execute(editor, "cuda-ls.server.setArch", [await start(editor, before), arch])
    assert (editor.root / "CMakeLists.txt").read_text() == CMAKE.format(after)


@pytest.mark.parametrize(
    ("arch", "offers"),
    [
        ("sm_89", {"Add sm_89": "75 80 89 90", "Replace sm_75, sm_80 and sm_90 with sm_89": "89"}),
        ("sm_80", {"Drop sm_80": "75 90", "Drop sm_75 and sm_90": "80"}),
    ],
)
async def test_each_change_writes_what_it_showed(editor, arch, offers):
    uri = await start(editor, "75 80 90")
    assert (await ask(editor, "targetChoices", uri=uri)).current == ["sm_75", "sm_80", "sm_90"]
    changes = (await ask(editor, "targetChanges", uri=uri, arch=arch)).changes
    assert [change.title for change in changes] == [f"{title} in CMakeLists.txt" for title in offers]
    for change, archs in zip(changes, offers.values(), strict=True):
        editor.write("CMakeLists.txt", CMAKE.format("75 80 90"))
        assert change.writes == [f"CMakeLists.txt:2: set(CMAKE_CUDA_ARCHITECTURES {archs})"]
        await execute(editor, change.command, change.arguments)
        assert (editor.root / "CMakeLists.txt").read_text() == CMAKE.format(archs)


async def test_checking_only_one_arch_does_not_hide_the_others_of_the_build(editor):
    uri = await start(editor, "75 80 90", 'arch = "sm_80"\n')
    replacing = (await ask(editor, "targetChanges", uri=uri, arch="sm_89")).changes[-1]
    assert replacing.title == "Replace sm_75, sm_80 and sm_90 with sm_89 in CMakeLists.txt and cuda-ls.toml"
    await execute(editor, "cuda-ls.server.setArch", [uri, "sm_89"])
    assert (editor.root / "CMakeLists.txt").read_text() == CMAKE.format("75 80 89 90")


async def test_a_keyword_that_would_go_is_named(editor):
    uri = await start(editor, "all-major")
    adding = (await ask(editor, "targetChanges", uri=uri, arch="sm_89")).changes[0]
    assert adding.title == "Add sm_89 in CMakeLists.txt (a fixed list replaces `all-major`)"


async def test_with_native_only_the_configuration_is_written_and_can_be_cleared(editor):
    uri = await start(editor, "native", '# ours\ngpu = "H100"\n')
    [change] = (await ask(editor, "targetChanges", uri=uri, arch="sm_86")).changes
    assert change.writes == ['cuda-ls.toml:3: arch = "sm_86"']
    assert change.note.startswith("This changes what cuda-ls checks, not the build: `native`")
    await execute(editor, change.command, change.arguments)

    clearing = (await ask(editor, "targetChoices", uri=uri)).clear
    assert [change.writes for change in clearing] == [
        ['cuda-ls.toml:3: removes arch = "sm_86"'],
        ['cuda-ls.toml:2: removes gpu = "H100"'],
    ]
    for change in clearing:
        await execute(editor, change.command, change.arguments)
    assert (editor.root / "cuda-ls.toml").read_text() == "# ours\n"
    assert (editor.root / "CMakeLists.txt").read_text() == CMAKE.format("native")


async def test_what_cannot_be_changed_has_a_reason(editor):
    uri = await start(editor, "80", 'gpu = "H100"\n')
    assert "is H100 already" in (await ask(editor, "targetChanges", uri=uri, card="H100")).reason
    assert "has sm_80 already" in (await ask(editor, "targetChanges", uri=uri, arch="sm_80")).reason
    for wish in ({"arch": "sm_1000"}, {"card": "Voodoo"}, {}):
        with pytest.raises(JsonRpcException) as error:
            await ask(editor, "targetChanges", uri=uri, **wish)
        assert error.value.code == lsp.ErrorCodes.InvalidParams


async def test_a_quick_fix_names_the_archs_that_it_drops_and_is_not_preferred(editor):
    uri = await start(editor, "70 75 90")
    [found] = await editor.diagnostics(uri)
    [action] = [action for action in await editor.actions(uri, found) if "CMakeLists.txt" in action.title]
    assert action.title == "Replace sm_70 and sm_75 with sm_80 in CMakeLists.txt"
    assert not action.is_preferred
