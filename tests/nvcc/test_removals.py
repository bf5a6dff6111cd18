"""The old form of each changed signature is reported just where nvcc rejects it."""

import re

from tests.support import check_text

HEAD = """#include <cuda.h>
cudaGraph_t graph; cudaGraphNode_t *nodes; const cudaGraphNode_t **list; cudaStream_t stream; size_t *count, n;
CUdeviceptr address; CUdevice device; CUcontext *context; CUgraphExec *run; cudaStreamCaptureStatus *status;
unsigned long long *id; void **blocks; cudaMemLocation place; cudaMemcpyAttributes how; CUstreamCaptureStatus *state;
void f() {
"""
CALLS = """cudaGraphRemoveDependencies(graph, nodes, nodes, n)
cudaGraphRemoveDependencies(graph, nodes, nodes, 0, n)
cudaGraphNodeGetDependencies(*nodes, nodes, count)
cudaGraphNodeGetDependentNodes(*nodes, nodes, count)
cudaGraphAddNode(nodes, graph, nodes, n, 0)
cudaGraphGetEdges(graph, nodes, nodes, count)
cuGraphAddDependencies(graph, nodes, nodes, n)
cuGraphNodeGetDependencies(*nodes, nodes, count)
cudaStreamUpdateCaptureDependencies(stream, nodes, n)
cudaStreamUpdateCaptureDependencies(stream, nodes, 1, 0)
cudaStreamUpdateCaptureDependencies(stream, nodes, 0, n)
cuStreamUpdateCaptureDependencies(stream, nodes, n, 0)
cudaStreamGetCaptureInfo(stream, status, id, &graph, list, count)
cudaStreamGetCaptureInfo(stream, status, id, &graph, list, 0)
cudaStreamGetCaptureInfo(stream, status, id, &graph, list, 0, count)
cudaStreamGetCaptureInfo_v2(stream, status)
cuStreamGetCaptureInfo(stream, state, 0, &graph, list, count)
cuMemPrefetchAsync(address, 4, device, stream)
cuMemAdvise(address, 4, CU_MEM_ADVISE_SET_READ_MOSTLY, device)
cudaMemPrefetchAsync(blocks, 4, 0)
cudaMemPrefetchAsync(blocks, 4, place, 0)
cudaMemcpyBatchAsync(blocks, blocks, count, n, how, count, stream)
cudaMemcpyBatchAsync(blocks, blocks, count, n, how, stream)
cudaMemcpy3DBatchAsync(n, 0, count, 0, stream)
cuCtxCreate_v2(context, 0, device)
cuGetProcAddress("cuInit", blocks, 12000, 0)
cuGraphInstantiate(run, graph, nodes, 0, 0)
cudaGraphInstantiate(run, graph, nodes, 0, 0)
cudaGraphExecUpdate(*run, graph, nodes, 0)"""


def test_changed_signatures(tmp_path, nvcc):
    text = HEAD + CALLS.replace("\n", ";\n") + ";\n}\n"
    toolkit = re.search(r"release (\S+),", nvcc("", "--version").stdout)[1]
    rejected = set(re.findall(r"probe\.cu\((\d+)\): error", nvcc(text, "-ptx").stderr))
    report = check_text(tmp_path, text, f"--toolkit {toolkit}")[1]
    assert rejected == {
        str(report.sources[report.path].line_of(finding.span.start) + 1)
        for finding in report.findings
        if finding.rule == "removed-api" and finding.severity == "error"
    }
