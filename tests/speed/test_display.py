"""Hovers, inlay hints and lenses, through a real server."""

import base64
import re
from xml.etree import ElementTree

import pytest

from benchmarks.ide_client import CAPABILITIES, Client, offset_of
from cuda_ls.ide.display.warp_pictures import as_text, picture_of
from tests.speed.programs import TRANSPOSE, access, counts_of, launched

COLUMN = "tile[threadIdx.x][threadIdx.y]"
# With a character that UTF-16 counts twice, and CRLF.
TEXT = TRANSPOSE.replace("    out[", "    /* 😀 */ out[").replace("\n", "\r\n")


class Editor:
    def __init__(self, client, path, text):
        self.client, self.uri = client, client.open(path, text)
        client.until(lambda: "Simulated" in " ".join(self.lenses()))

    @property
    def text(self):
        return self.client.texts[self.uri]

    def hover(self, before, after=""):
        offset = self.text.index(before + after) + len(before)
        found = self.client.request("textDocument/hover", self.client.at(self.uri, offset))
        return found["contents"]["value"] if found else ""

    def lenses(self):
        found = self.client.request("textDocument/codeLens", self.client.at(self.uri, 0))
        return [each["command"]["title"] for each in found]

    def marks(self):
        whole = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
        found = self.client.request("textDocument/inlayHint", self.client.at(self.uri, 0, range=whole))
        return {each["label"]: self.text[: offset_of(self.text, each["position"])] for each in found}


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speed")
    with Client() as client:
        client.start(folder, CAPABILITIES | {"experimental": {"markdownImages": True}}, arch="sm_86")
        yield lambda name, text: Editor(client, folder / name, text)


def test_an_access_has_its_cost_a_picture_and_a_mark_until_it_is_mended(editor):
    opened = editor("transpose.cu", TEXT)
    hover = opened.hover("= ", COLUMN)
    assert (
        "**Shared read:** 32 wavefronts per request, where 1 would do: the bank conflict is 32-way." in hover
    )
    assert "About 32,768 requests, of 32 lanes x 4 bytes" in hover and "**Shared memory**" in hover
    picture = ElementTree.fromstring(base64.b64decode(re.search(r"base64,([^)]*)", hover)[1]))
    assert len(picture.findall("{*}path")) == 32
    assert "**Global write:** 4 sectors per request, the least possible." in opened.hover("*/ out", "[")
    assert "runs from 0 to 1,048,575" in (index := opened.hover("in[y ", "* n"))
    assert "lanes 0 to 7 have 0, 1, 2, 3, 4, 5, 6, 7" in index
    assert "about 4 MiB read, 4 MiB written, worst access 32-way" in opened.lenses()
    assert opened.client.sent("workspace/inlayHint/refresh")

    opened.client.replace(opened.uri, 0, 0, "// A line.\r\n")
    marks = opened.marks()
    assert marks.pop("32-way").endswith(COLUMN) and all("threads" in label for label in marks)
    at = opened.text.index("[32];") + 3
    opened.client.replace(opened.uri, at, at, " + 1")
    opened.client.until(lambda: "32-way" not in opened.marks())
    assert "1 wavefront per request, the least possible" in opened.hover("= ", COLUMN)


def test_choices_doubt_and_what_is_unknown(editor):
    body = "float v[64] = {}; if (t % 2) v[c[i] % 64] = a[c[i]]; if (v[1] > 0) b[i * n] = 1;"
    opened = editor("open.cu", launched(body, n="n"))
    assert "per request" not in opened.hover("= ", "a[c")
    assert "50% of the lanes are active" in opened.hover("{}; ", "if")
    assert "branch on data" in (hover := opened.hover("0) ", "b[")) and "chosen" in hover
    assert any(
        re.fullmatch("at least .* read.*, 256 bytes of local memory", title) for title in opened.lenses()
    )


def test_the_text_picture_of_a_wide_access_shows_its_worst_pass(tmp_path):
    body = "__shared__ float4 s[64]; s[t < 8 ? t : 2 * t] = make_float4(0, 0, 0, 0);"
    write = access(counts_of(tmp_path, launched(body, "<<<1, 16>>>")), "s[t < 8 ? t : 2 * t]", "write")
    assert [line.split()[:13] for line in as_text(picture_of(write)).splitlines()] == [
        ["lane", *map(str, range(12))],
        ["bank", *"........", "0", "8", "16", "24"],
        ["ways", *["2!"] * 8],
    ]


def test_the_text_picture_of_sectors(tmp_path):
    read = access(counts_of(tmp_path, launched("b[i] = a[t + 6];", "<<<1, 10>>>")), "a[t + 6]")
    assert as_text(picture_of(read)).splitlines()[1].split()[:12] == ["sector", *"0011111111", "."]
