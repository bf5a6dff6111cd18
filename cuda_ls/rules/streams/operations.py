"""The wording that the rules about the order of work share."""

from cuda_ls.analysis.simulation.faults import AccessKind, Place, site_of
from cuda_ls.analysis.simulation.streams import Operation, name_site, stream_argument
from cuda_ls.lint.finding import Cause, Related


def title(operation: Operation) -> str:
    return f"`{operation.kernel.name if operation.kernel else name_site(operation.place).text}`"


def on_stream(operation: Operation) -> str:
    """` on `streams[i]``"""
    argument = stream_argument(operation.place)
    if operation.stream is None:
        return (
            " on the default stream" if argument is None or argument.text == "0" else f" on `{argument.text}`"
        )
    return f" on `{argument.text}`" if argument else ""


def doing(operation: Operation) -> str:
    return "reading" if operation.touch.kind is AccessKind.READ else "writing"


def calls(place: Place) -> list[Related]:
    return [Related(site.span, "called from here") for site in reversed(place.calls)]


def started(operation: Operation, note: str) -> list[Related]:
    """With the kernel's own access."""
    related = [Related(name_site(operation.place).span, note)]
    if operation.kernel and operation.touch.place.site:
        access = site_of(operation.touch.place.site)
        related.append(Related(access.span, f"{title(operation)} is {doing(operation)} it here"))
    return related


def on_wrong_stream(*places: Place) -> tuple[Cause, ...]:
    """`wrong-stream` says why such work is out of order."""
    return tuple(Cause(frozenset({"wrong-stream"}), site_of(place.site).span) for place in places)
