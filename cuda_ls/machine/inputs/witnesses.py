"""What runs with open inputs report besides a kernel's own faults."""

from cuda_ls.ir.nodes import Assume
from cuda_ls.machine.witnesses import Witness
from cuda_ls.text.structs import struct


@struct
class BrokenAssumption(Witness):
    """The program's own numbers contradict a comment."""

    assumption: Assume


@struct
class EmptyGrid(Witness):
    """The host's check lets a count of zero through to the launch."""

    count: str
