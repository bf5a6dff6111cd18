"""Finds two threads whose accesses meet at one address."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.kernels.dependence import BLOCK, DATA, INPUT, ROUND, THREAD, UNKNOWN
from cuda_ls.analysis.kernels.evaluation import Numbers, UnsureError
from cuda_ls.analysis.kernels.guards import may_pick_one, with_implied
from cuda_ls.analysis.kernels.scenes import Round, Scene
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.regions import Region
from cuda_ls.flow.symbolic import ZERO, Guards, Operation, SymInt, number

_FAR_ROUND = 45
"""The first rounds of a walk over an array may stay within one warp's slots."""
_FAR_APART = 2**40
_FEW_INDICES = 4
"""What a bound that we do not know surely lets through, if the kernel has work to share at all."""


class _Footprint(NamedTuple):
    addresses: set[int]
    rounds: list[tuple[Numbers, list[int]]]
    """The address of every thread, and the threads that get there."""

    def threads_at(self, wanted: set[int]) -> dict[int, set[int]]:
        found: dict[int, set[int]] = {address: set() for address in wanted}
        for addresses, threads in self.rounds:
            if isinstance(addresses, int):
                found.get(addresses, set()).update(threads)
                continue
            for thread in threads:
                if addresses[thread] in wanted:
                    found[addresses[thread]].add(thread)
        return found


class _Plan(NamedTuple):
    """What holds for an access in every round."""

    address: SymInt
    guards: Guards
    """Those that we can work out."""
    doubts: Guards
    """Those that may keep out most threads, for all we know."""
    has_unknown_end: bool
    data: Round
    """An index from data may well be 0."""


class Meetings:
    def __init__(
        self, scene: Scene, waiting: set[Region], uniform: set[SymInt], is_wary: bool = False
    ) -> None:
        self.scene = scene
        self.uniform = uniform
        """The guards that let all of a block through, or none."""
        self.is_wary = is_wary
        """A guard that we cannot work out lets only the first threads through, and not all."""
        self.waiting = waiting
        """The loops that hold a barrier."""
        self._rounds: dict[tuple[Region | None, bool], list[Round]] = {}
        self._footprints: dict[object, _Footprint] = {}
        self._plans: dict[tuple[Access, int], _Plan] = {}

    def witnesses(self, first: Access, second: Access, loop: Region | None) -> Iterator[tuple[int, int]]:
        """One pair, then one from different warps if there is any.

        `second` is in the next round of `loop`.
        """
        scene = self.scene
        is_read_after = first.writes and second.reads
        writer = first if is_read_after else second
        opens = [{guard for guard in each.guards if scene.is_open(guard)} for each in (first, second)]
        is_scattered = not writer.is_atomic and DATA in scene.dependence.of_place(writer.place)
        if is_scattered or not (opens[0] <= opens[1] or opens[1] <= opens[0]):
            return
        if loop and any(
            scene.dependence.is_loaded_by(step, frozenset({ROUND}))
            for step in (*first.place.steps, *second.place.steps)
            if isinstance(step, SymInt)
        ):
            return
        common = loop or next((each for each in first.region.loops if each.holds(second.region)), None)
        depth, is_first = min(len(first.place.steps), len(second.place.steps)), True
        for at, later in zip(
            self._rounds_of(common, False), self._rounds_of(common, bool(loop)), strict=True
        ):
            before = self._footprint(first, depth, common, at, is_earlier=True)
            after = (
                self._footprint(second, depth, common, later, is_earlier=False)
                if before.addresses
                else before
            )
            if shared := before.addresses & after.addresses:
                written, read = (before, after) if is_read_after else (after, before)
                for rival, reader in _pairs(
                    written.threads_at(shared), read.threads_at(shared), writer.is_atomic
                ):
                    is_far = reader // WARP_SIZE != rival // WARP_SIZE
                    if is_far or is_first:
                        yield (rival, reader) if is_read_after else (reader, rival)
                    if is_far:
                        return
                    is_first = False

    def _rounds_of(self, loop: Region | None, one_on: bool) -> list[Round]:
        """Of a loop and those around it."""
        if (loop, one_on) not in self._rounds:
            scene = self.scene
            self._rounds[loop, one_on] = (
                [scene.next_round(loop, at) for at in self._rounds_of(loop, False)]
                if loop and one_on
                else list(scene.nest(loop.loops if loop else [], scene.start()))
            )
        return self._rounds[loop, one_on]

    def _footprint(
        self, access: Access, depth: int, common: Region | None, at: Round, is_earlier: bool
    ) -> _Footprint:
        own = [each for each in access.region.loops if not (common and each.holds(common))]
        key = access, depth, id(at), is_earlier and bool(own)
        if key not in self._footprints:
            self._footprints[key] = self._work_out(self._plan(access, depth), own, at, is_earlier)
        return self._footprints[key]

    def _plan(self, access: Access, depth: int) -> _Plan:
        if (access, depth) not in self._plans:
            address, dependence = self._address(access, depth), self.scene.dependence
            tests = with_implied(access.guards)
            guards = tuple([test for test in tests if not self._may_let_all_through(test)])
            doubts = [
                test
                for test in tests
                if test not in self.uniform
                and (test not in guards or self.scene.is_open_count(test) or may_pick_one(dependence, test))
            ]
            self._plans[access, depth] = _Plan(
                address,
                guards,
                tuple(doubts) if self.is_wary else (),
                any(ROUND in dependence.of(test) for test in tests if test not in guards),
                {symbol: 0 for symbol in address.symbols if dependence.of_symbol(symbol) == {DATA}},
            )
        return self._plans[access, depth]

    def _address(self, access: Access, depth: int) -> SymInt:
        """The indices into an array within an array make one number."""
        scene, address = self.scene, ZERO
        for position, offset in enumerate(
            each for each in access.place.steps[:depth] if isinstance(each, SymInt)
        ):
            address += offset * number(_FAR_APART**position) if position else offset
        for atom in address.atoms:
            # Our large numbers would put all threads into one row.
            if (
                type(atom) is Operation
                and scene.dependence.of(atom.left) & THREAD
                and scene.open_symbols(atom.right)
            ):
                raise UnsureError
        if not scene.knows_block and scene.dependence.of(address) & THREAD:
            # A step that the caller chooses is likely the block's extent, which our numbers do not tie it to.
            counters = [scene.dependence.counters.get(each) for each in address.symbols]
            if any(each and each[0].stride and scene.open_symbols(each[0].stride) for each in counters):
                raise UnsureError
        return address

    def _work_out(self, plan: _Plan, own: list[Region], at: Round, is_earlier: bool) -> _Footprint:
        scene, (address, guards, doubts, has_unknown_end, data) = self.scene, plan
        at = at | data
        # A barrier in a loop leaves only its last round before what follows, and its first after what went
        # before.
        while any(each in self.waiting for each in own):
            outer = own.pop()
            at = scene.last_round(outer, at) if is_earlier else next(scene.rounds(outer, at))
        rounds = [next(scene.nest(own, at))] if has_unknown_end else list(scene.nest(own, at))
        if own and not has_unknown_end:
            rounds.append(scene.leap(own[0], rounds[0], _FAR_ROUND))
        found = _Footprint(set(), [])
        for each in rounds:
            try:
                threads = scene.passing(guards, each)
                for doubt in doubts:
                    threads = self._surely_passing(doubt, threads, each)
                values = scene.value(address, each) if threads else []
            except UnsureError:
                if each is rounds[0]:
                    raise
                continue
            found.rounds.append((values, threads))
            found.addresses.update([values] if isinstance(values, int) else map(values.__getitem__, threads))
        return found

    def _surely_passing(self, doubt: SymInt, threads: list[int], at: Round) -> list[int]:
        test, dependence = doubt.atom, self.scene.dependence
        if type(test) is Operation and test.name == "<" and not dependence.of(test.left) & {UNKNOWN, DATA}:
            indices = self.scene.each(test.left, at)
            lowest = sorted({indices[thread] for thread in threads})[:_FEW_INDICES]
            return [thread for thread in threads if indices[thread] <= lowest[-1]]
        return threads[:1]

    def _may_let_all_through(self, guard: SymInt) -> bool:
        """A test that we cannot work out, or one against a count that each block loads."""
        test, dependence = guard.atom, self.scene.dependence
        bound = dependence.of(test.right) if type(test) is Operation and test.name == "<" else frozenset()
        return UNKNOWN in dependence.of(guard) or bool(
            INPUT in bound and bound & BLOCK and not bound & THREAD
        )


def _pairs(
    writers: dict[int, set[int]], readers: dict[int, set[int]], is_atomic: bool
) -> Iterator[tuple[int, int]]:
    for address in sorted(writers):
        # A thread that stores there itself reads its own value, or one like it.
        others = readers[address] if is_atomic else readers[address] - writers[address]
        for reader in sorted({min(others), max(others)}) if others else ():
            for writer in sorted({min(writers[address]), max(writers[address])} - {reader}):
                yield writer, reader
