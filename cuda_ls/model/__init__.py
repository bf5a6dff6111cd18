"""What a program means: names, types, values and effects. Knows nothing of rules or the disk."""

from cuda_ls.syntax.items import Site as Site  # Rules meet places only through the model.
