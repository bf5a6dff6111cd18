"""Where the memory behind a variable lives."""

from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Buffer, Place
from cuda_ls.flow.walk.core import Walk
from cuda_ls.flow.walk.names import buffer_of, with_storage
from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.declarations import Declaration
from cuda_ls.ide.index.mentions import Mention, Observation
from cuda_ls.sema.entities import Declared
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.types import UNKNOWN, TypeKind
from cuda_ls.syntax import tree


def declared_home(declaration: Declaration) -> MemorySpace | None:
    """The memory space that `__shared__`, `__constant__` or a similar qualifier gives a variable."""
    node = declaration.node
    if not isinstance(node, tree.VariableDecl) or not node.attributes:
        return None
    home = buffer_of(node, UNKNOWN, declaration.sites[0], MemorySpace.UNKNOWN).home
    return None if home is MemorySpace.UNKNOWN else home


def variable_of(analysis: Analysis, mention: Mention) -> StoredVariable | None:
    entity = mention.entity
    if isinstance(entity, Declared) and isinstance(entity.node, tree.VariableDecl):
        walk = Walk(entity.item, entity.scope, analysis.unit_at(mention.site.span.start).cache)
        entity = with_storage(walk, resolve(walk.sema, entity))
    return entity if isinstance(entity, StoredVariable) else None


def buffer_here(mention: Mention) -> Buffer | None:
    """What it points to at this very place."""
    pointer = mention.value.pointer if mention.value else None
    return pointer.buffer if pointer else None


def buffers_of(analysis: Analysis, mention: Mention, observation: Observation | None) -> list[Buffer]:
    """What a pointer points to here or, if that is unknown, every buffer that it is given elsewhere."""
    variable = variable_of(analysis, mention)
    if buffer := buffer_here(mention) or (
        variable and variable.type.kind is TypeKind.ARRAY and variable.buffer
    ):
        return [buffer]
    if variable is None or variable.type.kind is not TypeKind.POINTER or observation is None:
        return []
    declaration = mention.declarations[0]
    if declaration.kind == "parameter":
        found = _passed(analysis, declaration, observation)
    elif not variable.is_local:
        found = _allocated(variable.place, analysis.programs[0].host_code)
    else:
        found = given_in(observation, variable)
    return list(
        {(buffer.site.span, buffer.bytes and buffer.bytes.constant): buffer for buffer in found}.values()
    )


def given_in(observation: Observation, variable: StoredVariable) -> list[Buffer]:
    found = _allocated(variable.place, observation.summaries)
    return found + [
        buffer for use in observation.mentions if use.entity is variable and (buffer := buffer_here(use))
    ]


def _allocated(place: Place, summaries: list[Summary]) -> list[Buffer]:
    found = []
    for summary in summaries:
        values = [
            transfer.memory[0].value
            for transfer in summary.transfers
            if transfer.effect is Effect.ALLOCATES
            and transfer.memory
            and transfer.value
            and transfer.value.value.pointer
            if transfer.value.value.pointer.pointee == place
        ]
        values += [summary.writes[place.root]] if place.root in summary.writes and not values else []
        found += [held.pointer.buffer for held in values if held.pointer and held.pointer.buffer]
    return found


def _passed(analysis: Analysis, parameter: Declaration, observation: Observation) -> list[Buffer]:
    owners = [
        summary.function
        for summary in observation.summaries
        if parameter.node in summary.function.node.parameters
    ]
    if not owners or not isinstance(parameter.node, tree.VariableDecl):
        return []
    index, span, program = (
        owners[0].node.parameters.index(parameter.node),
        owners[0].site.span,
        analysis.programs[0],
    )
    name = owners[0].name
    calls = [(launch.kernel.function, launch.arguments) for launch in program.launches if launch.kernel]
    calls += [
        (call.callee.function, call.arguments)
        for summary in program.code
        for call in summary.calls
        if call.callee
    ]
    pointers = [
        arguments[index].value.pointer
        for function, arguments in calls
        if function.name == name and index < len(arguments) and function.site.span == span
    ]
    return [pointer.buffer for pointer in pointers if pointer and pointer.buffer]
