"""What an edit to memory or sizes must satisfy before it is safe."""

from cuda_ls.analysis import Site
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.surroundings import has_conditional_text, is_in_template
from cuda_ls.sema.entities import Field
from cuda_ls.sema.types import Type


def has_one_meaning(site: Site) -> bool:
    """No other instance of a template, use of a macro or configuration reads this text."""
    return site.spelled is not None and not is_in_template(site) and not has_conditional_text(site.item)


def is_complete(type: Type, near: Site) -> bool:
    """`sizeof` may be taken of it here. The model also knows the structs that are defined further down."""
    scope = type.element.record.scope if type.element.record else None
    members = scope.names.values() if scope else ()
    return type.size is not None and all(
        member.item.order <= near.item.order for member in members if isinstance(member, Field)
    )


def is_shadowed(program: Program, name: str, near: Site) -> bool:
    """A variable or a member may hide a name here, as in `size_t free, total;`."""
    for summary in program.code:
        if summary.function.item is near.item:
            owner = summary.function.owner
            members = owner.record.scope if owner and owner.record else None
            if any(local.name == name for local in summary.locals) or (members and members.member(name)):
                return True
    return False
