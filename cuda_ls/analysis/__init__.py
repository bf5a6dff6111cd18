"""The passes: questions about summaries, in folders named like the families of the rules that ask them."""

from cuda_ls.syntax.items import Site as Site  # Rules meet places only through the analysis.
