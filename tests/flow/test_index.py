from cuda_ls.text.files import Files
from cuda_ls.workspace.index import Index


def test_a_name_is_found_alike_by_search_and_by_table(tmp_path):
    for n in range(3):
        calls = "".join(f"name{each}(é); " for each in range(n, 120, 3))
        (tmp_path / f"{n}.cu").write_text(f'#include "my-file.h"\n{calls}' + "ü" * n, "utf-8")
    index, asking = Index(Files(), str(tmp_path)), str(tmp_path / "other.cu")
    found = [index.mentioning(f"name{each}", asking) for each in range(120)]
    assert found == [[str(tmp_path / f"{each % 3}.cu")] for each in range(120)]
    assert index.mentioning("name", asking) == [] and len(index.mentioning("my-file.h", asking)) == 3
