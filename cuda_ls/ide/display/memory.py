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
    """That of a variable with `__shared__` or its kin."""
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
    """What it points to here or, where that is unknown, all that is given to it elsewhere."""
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
    return list({(each.site.span, each.bytes and each.bytes.constant): each for each in found}.values())


def given_in(observation: Observation, variable: StoredVariable) -> list[Buffer]:
    found = _allocated(variable.place, observation.summaries)
    return found + [
        buffer for each in observation.mentions if each.entity is variable and (buffer := buffer_here(each))
    ]


def _allocated(place: Place, summaries: list[Summary]) -> list[Buffer]:
    found = []
    for summary in summaries:
        values = [
            each.memory[0].value
            for each in summary.transfers
            if each.effect is Effect.ALLOCATES and each.memory and each.value and each.value.value.pointer
            if each.value.value.pointer.pointee == place
        ]
        values += [summary.writes[place.root]] if place.root in summary.writes and not values else []
        found += [each.pointer.buffer for each in values if each.pointer and each.pointer.buffer]
    return found


def _passed(analysis: Analysis, parameter: Declaration, observation: Observation) -> list[Buffer]:
    owners = [
        each.function for each in observation.summaries if parameter.node in each.function.node.parameters
    ]
    if not owners or not isinstance(parameter.node, tree.VariableDecl):
        return []
    index, span, program = (
        owners[0].node.parameters.index(parameter.node),
        owners[0].site.span,
        analysis.programs[0],
    )
    name = owners[0].name
    calls = [(each.kernel.function, each.arguments) for each in program.launches if each.kernel]
    calls += [
        (each.callee.function, each.arguments)
        for summary in program.code
        for each in summary.calls
        if each.callee
    ]
    pointers = [
        arguments[index].value.pointer
        for function, arguments in calls
        if function.name == name and index < len(arguments) and function.site.span == span
    ]
    return [each.buffer for each in pointers if each and each.buffer]
