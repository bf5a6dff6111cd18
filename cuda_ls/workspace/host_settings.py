"""The settings of an embedded source: no build compiles it, so its options are those that its host gives."""

import os
from typing import TYPE_CHECKING

from cuda_ls.cuda import flags
from cuda_ls.cuda.arch_lists import Host, UnknownArch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.predefined import ANY_NAME, Preamble
from cuda_ls.cuda.target import Origin, Target
from cuda_ls.embedded.values import Library, Module
from cuda_ls.project.settings import Project, Settings
from cuda_ls.text.paths import absolute

if TYPE_CHECKING:
    from cuda_ls.embedded.hosts import Embedding

_NEEDING_WHOLE_TEXT = {"syntax-error", "unknown-name", "call-arguments", "unused-suppression"}
_DEVICE_BY_DEFAULT = ("-default-device", "--device-as-default-execution-space")


def embedded_settings(project: Project, host: str, embedding: "Embedding") -> Settings:
    resolved, module = project.resolve(host), embedding.module
    base, folder = resolved.settings, os.path.dirname(host)
    stated = project.overrides.over(resolved.config.options) if resolved.config else project.overrides
    options = list(flags.read_options(module.options))
    defines, includes = flags.read_preprocessor(options, "nvcc")
    own = (*(stated.qualifier_macros or ()), *(stated.define or ()))
    overridden = {define.partition("=")[0] for define in own}

    target = (
        base.target._replace(contradiction=None) if stated.arch else _target(module, options, base.target)
    )
    is_fast = any(word in flags.FAST_MATH for word in module.options)
    is_relaxed = any(word in flags.RELAXED_CONSTEXPR for word in module.options)
    rules = base.rules if embedding.is_exact else base.rules - _NEEDING_WHOLE_TEXT
    if module.library is None or any(word in _DEVICE_BY_DEFAULT for word in module.options):
        rules -= {"execution-space"}
    return base._replace(
        target=target._replace(
            fast_math=is_fast if stated.fast_math is None else stated.fast_math,
            relaxed_constexpr=is_relaxed or (None if module.has_unknown_options else False),
        ),
        defines=(*(define for define in defines if define.partition("=")[0] not in overridden), *own),
        include_dirs=(folder, *(stated.include or ()), *(absolute(folder, each) for each in includes)),
        rules=rules,
        notices=(),
        built_like=None,
        preamble=Preamble(
            implied=(*flags.implied_macros(options), *["__CUDACC_RTC__"] * module.uses_nvrtc),
            opaque=tuple(sorted(module.source.holes)),
            possible=(ANY_NAME,) * (module.has_unknown_options or not embedding.is_exact),
            headers=tuple(flags.read_pre_includes(options)),
        ),
    )


def _target(module: Module, options: list[flags.Option], around: Target) -> Target:
    """nvcc has a default of its own. The libraries compile for the card that they find."""
    target = Target(gpus=around.gpus, toolkit=around.toolkit, platform=around.platform)
    is_nvcc = module.library is Library.NVCC
    try:
        requests = flags.read_requests(options, "nvcc", Host(around.toolkit, cards=around.gpus))
    except UnknownArch as error:
        return target._replace(unknown_reason=str(error))
    if requests:
        images = Images.union(request.images for request in requests)
        origin = "the nvcc line" if is_nvcc else f"the options for {module.library or 'NVRTC'}"
    elif module.has_unknown_options and module.library in (None, Library.NVCC, Library.NVRTC):
        return target._replace(unknown_reason="the options with which it is compiled are not in view")
    elif is_nvcc and around.toolkit:
        images, origin = Images.of(around.toolkit.default_arch), f"the default of toolkit {around.toolkit}"
        target = target._replace(arch_is_default=True, arch_is_assumed=True)
    elif is_nvcc:
        return target._replace(unknown_reason="the nvcc line does not set it, and the toolkit is unknown")
    elif around.gpus and module.library is not Library.NVRTC:
        images, origin = Images.union(map(Images.of, around.gpus)), "the card"
    else:
        return target._replace(unknown_reason="it is compiled for the card that it runs on; set `gpu`")
    return target._replace(
        cubin=images.cubin, ptx=images.ptx, virtual=images.virtual, arch_origin=Origin(origin)
    )
