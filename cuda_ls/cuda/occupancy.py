"""Theoretical occupancy: how many blocks of a kernel one multiprocessor holds at a time."""

from typing import NamedTuple

from cuda_ls.cuda.archs import KIB, WARP_SIZE, Arch


class Multiprocessor(NamedTuple):
    threads: int
    blocks: int
    shared_kib: int
    registers: int = 64 * KIB
    registers_per_block: int = 64 * KIB
    partitions: int = 4
    """The register file is split evenly, and all of a warp's registers lie in one part."""
    register_unit: int = 256


class Occupancy(NamedTuple):
    blocks: int
    """0 if even one block does not fit, so that the launch fails."""
    warps: int
    max_warps: int
    limited_by: tuple[str, ...]
    """Each of "warps", "blocks", "shared memory" and "registers" that leaves no room for another block."""

    @property
    def share(self) -> float:
        """From 0 to 1."""
        return self.warps / self.max_warps


_BY_NUMBERS = {
    (10, 11): Multiprocessor(768, 8, 16, 8 * KIB, 8 * KIB, 2),
    (12, 13): Multiprocessor(1024, 8, 16, 16 * KIB, 16 * KIB, 2, 512),
    (20, 21): Multiprocessor(1536, 8, 48, 32 * KIB, 32 * KIB, 2, 64),
    (30, 35): Multiprocessor(2048, 16, 48),
    (32,): Multiprocessor(2048, 16, 48, registers_per_block=32 * KIB),
    (37,): Multiprocessor(2048, 16, 112, 128 * KIB),
    (50,): Multiprocessor(2048, 32, 64),
    (52, 61, 70, 72): Multiprocessor(2048, 32, 96),
    (53, 62): Multiprocessor(2048, 32, 64, registers_per_block=32 * KIB),
    (60,): Multiprocessor(2048, 32, 64, partitions=2),
    (75,): Multiprocessor(1024, 16, 64),
    (80,): Multiprocessor(2048, 32, 164),
    (86, 88): Multiprocessor(1536, 16, 100),
    (87,): Multiprocessor(1536, 16, 164),
    (89, 120, 121): Multiprocessor(1536, 24, 100),
    (90, 100, 103): Multiprocessor(2048, 32, 228),
    (101, 110): Multiprocessor(1536, 24, 228),
    (107,): Multiprocessor(1024, 16, 328),
}
MULTIPROCESSORS = {
    Arch(*divmod(number, 10)): row for numbers, row in _BY_NUMBERS.items() for number in numbers
}
_SHARED_UNITS = {1: 512, 3: 256, 5: 256, 6: 256, 7: 256}


def occupancy(
    arch: Arch,
    threads_per_block: int,
    static_shared: int,
    dynamic_shared: int = 0,
    registers: int | None = None,
) -> Occupancy | None:
    """For a kernel that has opted in to the shared memory that it is given. `registers` are one thread's.

    None for an unknown arch, and for numbers that describe no block.
    """
    unit = MULTIPROCESSORS.get(arch.plain)
    if unit is None or threads_per_block <= 0 or min(static_shared, dynamic_shared, registers or 0) < 0:
        return None
    warps = _round_up(threads_per_block, WARP_SIZE) // WARP_SIZE
    max_warps = unit.threads // WARP_SIZE
    limits = {
        "warps": max_warps // warps if threads_per_block <= arch.max_threads_per_block else 0,
        "blocks": unit.blocks,
        "shared memory": _blocks_by_shared(arch, unit, static_shared + dynamic_shared),
        "registers": _blocks_by_registers(arch, unit, warps, registers) if registers else None,
    }
    blocks = min(limit for limit in limits.values() if limit is not None)
    return Occupancy(blocks, blocks * warps, max_warps, tuple(n for n in limits if limits[n] == blocks))


def _blocks_by_shared(arch: Arch, unit: Multiprocessor, size: int) -> int | None:
    if size > arch.max_shared:
        return 0
    kept_by_driver = KIB if arch.major >= 8 else 0
    taken = _round_up(size + kept_by_driver, _SHARED_UNITS.get(arch.major, 128))
    return unit.shared_kib * KIB // taken if taken else None


def _blocks_by_registers(arch: Arch, unit: Multiprocessor, warps: int, registers: int) -> int:
    if arch.major == 1:  # Registers go to a whole block, not to each warp.
        per_block = _round_up(warps, unit.partitions) * WARP_SIZE * registers
        return unit.registers // _round_up(per_block, unit.register_unit)
    per_warp = _round_up(registers * WARP_SIZE, unit.register_unit)
    # A block that no other Pascal card can launch is refused on 6.0 too, so all are counted in fours.
    counted_warps = _round_up(warps, 4 if arch.major >= 3 else unit.partitions)
    if per_warp * counted_warps > unit.registers_per_block or registers > (256 if arch.major >= 7 else 255):
        return 0
    return unit.registers // unit.partitions // per_warp * unit.partitions // warps


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit
