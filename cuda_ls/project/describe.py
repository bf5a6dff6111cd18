"""A file's target as plain values, for `cuda-ls target` and for editors' status bars."""

from cuda_ls.project.settings import Settings


def describe(settings: Settings) -> dict[str, object]:
    target = settings.target
    return {
        "cubin": [str(arch) for arch in target.cubin],
        "ptx": [f"compute_{arch.digits}" for arch in target.ptx],
        "gpu": [str(arch) for arch in target.gpus],
        "toolkit": str(target.toolkit) if target.toolkit else None,
        "platform": str(target.platform),
        "source": target.arch_origin.label if target.arch_origin else None,
        "reason": target.unknown_reason,
    }
