import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

DOUBLES = "__global__ void square(double *x) { x[0] *= x[0]; }\n"
MISTAKES = """// é😀
__global__ void fade(float *x) { /* 😀 */ x[0] *= 0.1; }
void run(float *x, int n) {
    /* 😀 */ cudaMemset(x, 0, n * sizeof(double));
    fade<<<1, 1>>>(x);
}
int main() {}
""".replace("\n", "\r\n")


async def apply_preferred(editor, uri, rule):
    found = next(each for each in await editor.diagnostics(uri) if each.code == rule)
    (action,) = [
        each
        for each in await editor.actions(uri, found)
        if each.is_preferred and each.diagnostics[0].code == rule
    ]
    editor.apply(action.edit)
    return action.title


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_each_preferred_fix_takes_its_finding_away(editor, encoding):
    await editor.start(encoding=encoding, arch="sm_86")
    uri = editor.open("a.cu", MISTAKES)
    remaining = ["double-promotion", "sizeof-mismatch", "unchecked-call", "unchecked-launch"]
    while remaining:
        assert await editor.rules(uri) == remaining
        await apply_preferred(editor, uri, remaining.pop(0))
    assert await editor.rules(uri) == []
    text = editor.texts[uri]
    assert "/* 😀 */ CUDA_CHECK(cudaMemset(x, 0, n * sizeof(float)));\r\n" in text
    assert text.count("#define CUDA_CHECK") == 1
    assert text.count("\n") == text.count("\r\n")


async def test_the_arch_action_creates_the_configuration(editor):
    await editor.start(toolkit="4.2", gpu="sm_13")
    uri = editor.open("a.cu", DOUBLES)
    assert "-arch=sm_13" in await apply_preferred(editor, uri, "double-unsupported")
    await editor.until_pushed(uri, [])
    assert (editor.root / "cuda-ls.toml").read_text() == 'arch = "sm_13"\n'


async def test_an_old_card_is_offered_float_and_no_flag(editor):
    await editor.start(toolkit="4.2", gpu="sm_11")
    uri = editor.open("a.cu", DOUBLES)
    titles = [
        each.title for each in await editor.actions(uri, (await editor.diagnostics(uri))[0], ["quickfix"])
    ]
    assert titles == [
        "Convert `square` and its buffers to float",
        "Suppress double-unsupported on this line",
        "Turn off double-unsupported in cuda-ls.toml",
    ]
    await apply_preferred(editor, uri, "double-unsupported")
    assert await editor.rules(uri) == []
    assert editor.texts[uri] == DOUBLES.replace("double", "float")


async def test_suppressing(editor):
    await editor.start(arch="sm_10")
    uri = editor.open("a.cu", DOUBLES)
    editor.apply((await editor.actions(uri, (await editor.diagnostics(uri))[0], ["quickfix"]))[-2].edit)
    assert await editor.rules(uri) == []
    assert editor.texts[uri].endswith("}  // cuda-ls: ignore[double-unsupported]\n")


async def test_fix_all_applies_only_safe_fixes(editor):
    await editor.start(arch="sm_86")
    uri = editor.open("a.cu", MISTAKES)
    (action,) = await editor.actions(uri, (await editor.diagnostics(uri))[0], ["source.fixAll"])
    editor.apply(action.edit)
    assert await editor.rules(uri) == ["double-promotion", "sizeof-mismatch"]


async def test_a_stale_action_is_refused(editor):
    await editor.start(arch="sm_86")
    uri = editor.open("a.cu", MISTAKES)
    action = (await editor.actions(uri, (await editor.diagnostics(uri))[0]))[-1]
    assert (await editor.client.code_action_resolve_async(action)).edit.document_changes[
        0
    ].text_document.version == 1
    editor.type(uri, "int n", "int  n")
    with pytest.raises(JsonRpcException) as error:
        await editor.client.code_action_resolve_async(action)
    assert error.value.code == lsp.LSPErrorCodes.ContentModified


async def test_the_picker_sets_the_arch_in_the_build(editor):
    await editor.start(toolkit="13.0", gpu="RTX 3090")
    editor.write("Makefile", "a: a.cu\n\tnvcc -arch=sm_75 a.cu\n")
    uri = editor.open("a.cu", DOUBLES)
    choices = await editor.client.protocol.send_request_async("cuda-ls/targetChoices", {"uri": uri})
    assert choices.archs == ["sm_75", "sm_80", "sm_86"]
    await editor.client.workspace_execute_command_async(
        lsp.ExecuteCommandParams("cuda-ls.server.setArch", [uri, "sm_86"])
    )
    await editor.until(lambda: uri in editor.targets and editor.targets[uri].cubin == ["sm_86"])
    assert (editor.targets[uri].source, (editor.root / "Makefile").read_text()) == (
        "Makefile:2",
        "a: a.cu\n\tnvcc -arch=sm_86 a.cu\n",
    )


async def test_a_broken_baseline_stops_fix_all_and_no_quick_fix(editor):
    (editor.root / "cuda-ls-baseline.json").write_text("{")
    await editor.start(arch="sm_86")
    uri = editor.open("a.cu", MISTAKES)
    actions = await editor.actions(uri, (await editor.diagnostics(uri))[0], ["quickfix", "source.fixAll"])
    assert {each.kind for each in actions} == {lsp.CodeActionKind.QuickFix}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, 'ignore = "double-unsupported"\n'),
        ('ignore = "double-slow" # why\n', 'ignore = ["double-slow", "double-unsupported"] # why\n'),
        ('ignore = [\n  "double-slow", # why\n]\n', 'ignore = [\n  "double-slow", # why\n  "double-unsupported",\n]\n'),
        ('[severity]\ndouble-slow = "hint"\n', 'ignore = "double-unsupported"\n\n[severity]\ndouble-slow = "hint"\n'),
    ],
)  # fmt: skip
async def test_a_quick_fix_turns_a_rule_off(editor, before, after):
    if before:
        (editor.root / "cuda-ls.toml").write_text(before)
    await editor.start(arch="sm_10")
    uri = editor.open("a.cu", DOUBLES)
    action = (await editor.actions(uri, (await editor.diagnostics(uri))[0], ["quickfix"]))[-1]
    assert (action.title, action.is_preferred) == ("Turn off double-unsupported in cuda-ls.toml", False)
    editor.apply(action.edit)
    await editor.until_pushed(uri, [])
    assert (editor.root / "cuda-ls.toml").read_text() == after


async def test_the_editors_ignore_adds_to_the_projects(editor):
    (editor.root / "cuda-ls.toml").write_text('ignore = ["unchecked-call", "unchecked-launch"]\n')
    await editor.start(arch="sm_86", ignore=["double-promotion"])
    assert await editor.rules(editor.open("a.cu", MISTAKES)) == ["sizeof-mismatch"]
