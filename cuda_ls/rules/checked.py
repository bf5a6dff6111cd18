from cuda_ls.cuda.statuses import RUNTIME
from cuda_ls.model import Site
from cuda_ls.model.effects import Context
from cuda_ls.model.program import Program
from cuda_ls.rules.errors.fixes import _wrapper
from cuda_ls.text.edits import Edit


def checked_statement(program: Program, call: str, site: Site, context: Context) -> tuple[str, list[Edit]]:
    """A new call of the runtime's within a check, and the edits that define that check."""
    wrapper = _wrapper(program, RUNTIME, site, context, call, call.partition("(")[0])
    return f"{wrapper.opening}{call}{wrapper.closing};", wrapper.definition
