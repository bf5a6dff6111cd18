"""Makes an enum's members quick to reach under Python 3.11. The walk does so at nearly every node."""

import enum
import sys


def speed_up_members() -> None:
    """`EnumType.__getattr__` makes `Kind.MEMBER` several times slower, though it is not called for one.

    Python 3.12 deleted it for that reason.
    """
    if sys.version_info < (3, 12):
        delattr(enum.EnumType, "__getattr__")
