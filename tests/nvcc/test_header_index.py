"""The index of the real toolkit's headers."""

from cuda_ls.ide.headers.indexing import HeaderIndexing
from cuda_ls.ide.index.header_search import find_header
from cuda_ls.ide.index.header_tables import HeaderCatalog
from cuda_ls.workspace.installed import include_folders


def test_what_it_lists_is_what_nvcc_knows(nvcc, tmp_path):
    folders = include_folders(str(tmp_path), ())
    [header], _, index = HeaderIndexing(folders, [find_header("cuda_runtime.h", folders)], {}).plan()
    catalog = HeaderCatalog(index(header).tables)
    names, fields = catalog.members(""), catalog.members("cudaDeviceProp")
    assert names["cudaMalloc"].signatures[0].parameters == ("void **devPtr", "size_t size")
    assert (names["threadIdx"].type, names["__syncthreads"].side) == ("uint3 const", "device")
    assert fields["multiProcessorCount"].documentation

    usable = [name for name in names if name.startswith("cuda") and names[name].kind != "macro"]
    assert len(usable) > 1000
    uses = "".join(f"using ::{name};\n" for name in usable)
    sizes = "".join(f"static_assert(sizeof(cudaDeviceProp::{name}));\n" for name in fields)
    compiled = nvcc(f"namespace probe {{\n{uses}{sizes}}}", "-ptx", "-w")
    assert compiled.returncode == 0, compiled.stderr
