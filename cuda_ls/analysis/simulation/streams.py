"""The machine's witnesses about the order of work, as rules see them."""

from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.analysis.pointer_names import accessed_name, pointer_expression
from cuda_ls.analysis.simulation.faults import site_of
from cuda_ls.cuda import api
from cuda_ls.cuda.api import ApiRole
from cuda_ls.machine.streams.witnesses import CaptureViolation as CaptureViolation
from cuda_ls.machine.streams.witnesses import EarlyRead as EarlyRead
from cuda_ls.machine.streams.witnesses import Forbidden as Forbidden
from cuda_ls.machine.streams.witnesses import HostRace as HostRace
from cuda_ls.machine.streams.witnesses import LateUse as LateUse
from cuda_ls.machine.streams.witnesses import Operation as Operation
from cuda_ls.machine.streams.witnesses import PendingRead as PendingRead
from cuda_ls.machine.streams.witnesses import ReturnedLocal as ReturnedLocal
from cuda_ls.machine.streams.witnesses import StreamRace as StreamRace
from cuda_ls.machine.witnesses import AccessKind, Place
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def name_site(place: Place) -> Site:
    """Of the function or the kernel that is called there. Any other place is taken whole."""
    site = site_of(place.site)
    cursor = cursor_at(site)
    return cursor.callee.site if cursor and cursor.callee else site


def stream_argument(place: Place) -> Site | None:
    """Of a launch, or of a call of the runtime's."""
    cursor = cursor_at(site_of(place.site))
    if cursor is None or not isinstance(call := cursor.node, tree.Call):
        return None
    if call.launch is not None:
        return cursor.child(call.launch[3]).site if len(call.launch) > 3 else None
    return _argument(cursor, ApiRole.STREAM)


def memory_name(operation: Operation) -> str:
    """As the kernel or the call has it. Empty if that is not known."""
    touch, cursor = operation.touch, cursor_at(site_of(operation.place.site))
    role = ApiRole.SRC if touch.kind is AccessKind.READ else ApiRole.DST
    argument = _argument(cursor, role) if cursor and operation.kernel is None else None
    pointer = argument and pointer_expression(argument)
    if pointer and isinstance(pointer.node, tree.Member):
        return pointer.site.text
    return accessed_name(argument) if argument else touch.name


def _argument(call: Cursor, wanted: ApiRole) -> Site | None:
    callee = call.callee and call.callee.node
    function = api.lookup(callee.qualified) if isinstance(callee, tree.Name) else None
    roles = zip(function.roles if function else (), call.arguments, strict=False)
    return next((argument.site for role, argument in roles if role is wanted), None)


def outermost_without(site: Site, others: tuple[Site, ...]) -> Site:
    """The outermost loop or branch around a site that holds none of the others, or else the site."""
    cursor = cursor_at(site)
    for outer in cursor.ancestors() if cursor else ():
        is_control = isinstance(outer.node, tree.If | tree.Loop | tree.Switch)
        if is_control and not any(map(outer.site.contains, others)):
            site = outer.site
    return site
