"""What the user is still typing is no typo."""

KERNEL = "__global__ void k(float *x, int n) { x[0] = 1; }\ncudaError_t f(float *x) { k<<<1, 1>>>(x, 1); return cudaGetLastError(); }\n"


async def test_a_word_counts_once_the_user_has_moved_on(editor):
    await editor.start()
    uri = editor.open("a.cu", KERNEL)
    editor.type(uri, "x[0]", "x[warpSiz]")
    assert await editor.rules(uri) == []
    editor.type(uri, "= 1", "= 2")
    assert await editor.rules(uri) == ["unknown-name"]


async def test_a_call_counts_once_the_user_has_left_it(editor):
    await editor.start()
    uri = editor.open("a.cu", KERNEL)
    editor.type(uri, "(x, 1)", "(x)")
    assert await editor.rules(uri) == []
    editor.type(uri, "= 1", "= 2")
    assert await editor.rules(uri) == ["call-arguments"]
