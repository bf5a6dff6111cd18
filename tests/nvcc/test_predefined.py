"""Every macro that nvcc defines is defined for us too, or at least in doubt."""

import re

import pytest

from cuda_ls.cuda import flags, predefined
from cuda_ls.cuda.archs import parse_arch
from cuda_ls.cuda.toolkits import parse_toolkit

SWITCHES = "-rdc=true --extended-lambda --expt-relaxed-constexpr --default-stream per-thread -G"


@pytest.mark.parametrize(("arch", "switches"), [("sm_80", ""), ("sm_90a", SWITCHES), ("sm_80", "-ewp")])
def test_against_a_dry_run(nvcc, arch, switches):
    toolkit = parse_toolkit(re.search(r"release (\S+),", nvcc("", "--version").stdout)[1])
    commands = nvcc("", "--dryrun", "-c", f"-arch={arch}", *switches.split()).stderr.splitlines()
    host, *_, device = [
        dict(re.findall(r" -D(\w+)=?(\S*)", command)) for command in commands if " -E " in command
    ]
    ours = predefined.compiler_macros(toolkit, as_cuda=True)
    ours |= dict.fromkeys(flags.implied_macros(list(flags.read_options(switches.split()))), "1")
    for theirs, known in ((host, ours), (device, ours | predefined.device_macros(parse_arch(arch)))):
        for name, value in theirs.items():
            if name in known or name in predefined.SWITCH_MACROS:
                assert known[name] in (None, value or "1"), name
            else:
                assert re.fullmatch(predefined.MAY_BE_PREDEFINED, name)
        assert {name for name in known if name.startswith(("__CUDACC", "__CUDA_A", "__NV"))} <= theirs.keys()
