"""Headers of the toolkit, the system and well-known libraries, and the macros that they define."""

import re

_SYSTEM = re.compile(
    r"""(?x)
    (?: assert | complex | ctype | errno | fcntl | float | getopt | inttypes | limits | malloc | math
      | memory | omp
      | mpi | pthread | signal | std(?:arg|bool|def|int|io|lib) | strings? | time | unistd | windows
      | builtin_types | cooperative_groups | device_(?:functions|launch_parameters|atomic_functions|types)
      | driver_types | math_(?:constants|functions) | mma | vector_(?:types|functions) | sm_\d+_\w+
      | cuda(?:_runtime(?:_api)?|_fp\d+|_bf16|_profiler_api|_gl_interop|_pipeline|_device_runtime_api)?
      | cuComplex | cublas(?:_v2|_api|Lt|Xt)? | cufft(?:Xt)? | curand(?:_kernel)? | cusparse(?:_v2)?
      | cusolver(?:Dn|Sp|Rf|_common) | cudnn | nccl | nvrtc | nvToolsExt
    )\.h
    | (?:sys|thrust|cub|cooperative_groups|nvtx3|GL)/.* | cuda/[\w/]+ | \w+
    """
)

# Projects test these to learn which libraries they may call.
_HEADER_MACROS = {
    "cuda.h": ("__cuda_cuda_h__",),
    "cublas.h": ("CUBLAS_API_H_", "CUBLAS_H_"),
    "cublas_v2.h": ("CUBLAS_API_H_", "CUBLAS_V2_H_"),
    "cublasLt.h": ("CUBLAS_API_H_",),
    "cufft.h": ("_CUFFT_H_",),
    "cufftXt.h": ("_CUFFT_H_",),
    "curand.h": ("CURAND_H_",),
    "curand_kernel.h": ("CURAND_H_", "CURAND_KERNEL_H_"),
    "cusparse.h": ("CUSPARSEAPI", "CUSPARSE_H_", "CUSPARSE_VERSION"),
    "cusolverDn.h": ("CUSOLVER_COMMON_H_",),
    "cusolverSp.h": ("CUSOLVER_COMMON_H_",),
    "cudnn.h": ("CUDNN_H_", "CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_VERSION"),
    "nccl.h": ("NCCL_H_", "NCCL_MAJOR", "NCCL_MINOR", "NCCL_VERSION_CODE"),
}

_WITH_DRIVER_HEADER = re.compile(r"cuda\.h|ATen/cuda/CUDAContext\.h|c10/cuda/CUDA(?:Exception|Stream)\.h")
_OF_CUDA = r"CUDA_VERSION|(?:THRUST|CUB|_?CCCL|_LIBCUDACXX)_\w+"
_LIBRARIES = [
    (re.compile(headers), macros)
    for headers, macros in {
        r"(?:thrust|cub|cuda|nv)/.*": _OF_CUDA,
        r"(?:cu(?:blas|fft|rand|sparse|solver|dnn|tensor|pti|file)|npp|nccl|nvml|nvjpeg|nvJitLink)\w*\.h": (
            r"CUDA_VERSION|(?:CU(?:BLAS|FFT|RAND|SPARSE|SOLVER|DNN|TENSOR)|NCCL|NPP)"
            r"_(?:VER|MAJOR|MINOR|PATCH)\w*"
        ),
        r"cuda(?:E?GL|D3D\d+|VDPAU|Profiler|Typedefs)\.h": "CUDA_VERSION",
        r"cuda_(?:fp\d+|bf16|\w+_interop|awbarrier\w*|pipeline\w*|occupancy)\.h": r"__CUDA_(?:FP|BF)\d+\w+",
        r"(?:torch|ATen|c10|THC?|pybind11)/.*": rf"{_OF_CUDA}|(?:TORCH|C10|AT|PY|PYBIND11)_\w+",
        r"Python\.h|numpy/.*": r"N?PY_\w+",
        r"(?:cutlass|cute)/.*": rf"{_OF_CUDA}|(?:CUTLASS|CUTE)_\w+",
        r"helper_(?:cuda|cuda_drvapi|functions|gl|image|math|string|timer)\.h": "CUDA_VERSION",
        r"cutil(?:_\w+)?\.h": "CUDA_VERSION",
        r"(?:hip|roc)\w*/.*": "",
        r"boost/.*": r"BOOST_\w+",
        r"Eigen/.*|unsupported/Eigen/.*": r"EIGEN_\w+",
        r"opencv2?/.*": r"(?:CV|HAVE_OPENCV)_\w+",
        r"(?:gtest|gmock)/.*": r"GTEST_\w+",
        r"(?:GL\w*|EGL|OpenGL|glm)/.*": r"E?GL[A-Z]*_\w+",
        r"fmt/.*": r"FMT_\w+",
        r"mpi\.h": r"O?MPI\w*_\w+|OPEN_MPI",
        r"(?:linux|arpa|netinet|bits|X11|vulkan|glog|gflags|nlohmann|spdlog|catch2)/.*": "",
        r"(?:\w*intrin|dirent|dlfcn|execinfo|fenv|libgen|locale|sched|semaphore|setjmp|wchar|zlib)\.h": "",
        r"(?:conio|direct|io|process|tchar|Windows|mex|jni|cblas|lapacke|fftw3|hdf5|png|jpeglib)\.h": "",
    }.items()
]
"""Patterns for the headers of libraries, and for the macros by which projects tell their versions."""


def is_system_header(name: str) -> bool:
    return _SYSTEM.fullmatch(name) is not None


def macros_of_header(name: str) -> tuple[str, ...]:
    return _HEADER_MACROS.get(name, ())


def library_macros(name: str) -> str | None:
    """A pattern for the macros that a header may define. None for one that we do not know."""
    found = [macros for headers, macros in _LIBRARIES if headers.fullmatch(name)]
    return "|".join(filter(None, found)) if found or is_system_header(name) else None


def includes_driver_header(name: str) -> bool:
    """Only cuda.h defines `CUDA_VERSION`, and the runtime's header does not include it."""
    return _WITH_DRIVER_HEADER.fullmatch(name) is not None
