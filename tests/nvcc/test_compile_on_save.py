from benchmarks.ide_client import Client

PROGRAM = "__global__ void k(float *p) { *p = 1; }\nint f(float *p) { k<<<1, 256>>>(p); return cudaGetLastError(); }\n"


def test_a_save_adds_registers_and_nvccs_errors(nvcc, tmp_path):
    def save(text):
        client.replace(uri, 0, len(client.texts[uri]), text)
        path.write_text(text)
        client.notify("textDocument/didSave", {"textDocument": {"uri": uri}})

    def lenses():
        return " | ".join(
            each["command"]["title"] for each in client.request("textDocument/codeLens", client.at(uri, 0))
        )

    def errors():
        return [each for each in client.diagnostics(uri) if each["source"] == "nvcc"]

    path = tmp_path / "a.cu"
    with Client() as client:
        uri = client.start(tmp_path, arch="sm_86", compileOnSave=True).open(path, PROGRAM)
        assert "registers not counted" in lenses()
        save(PROGRAM)
        client.until(lambda: "registers, no spills on sm_86" in lenses())
        assert "not counted" not in lenses()
        save(PROGRAM + "int g() { return missing; }\n")
        (error,) = client.until(errors)
        assert "missing" in error["message"] and (error["severity"], error["range"]["start"]["line"]) == (
            1,
            2,
        )
        client.replace(uri, 0, 0, "\n")
        assert errors() == []
