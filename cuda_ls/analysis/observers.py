"""The passes that watch the walk. `flow/observer.py` says how they do it."""

from cuda_ls.analysis.architecture.observer import UsesObserver
from cuda_ls.analysis.kernels.maxima import MaximaObserver
from cuda_ls.analysis.kernels.sides import SidesObserver
from cuda_ls.analysis.precision.observer import DoublesObserver
from cuda_ls.analysis.sizes.zeroing import ZeroingObserver
from cuda_ls.analysis.text.formats import PrintsObserver
from cuda_ls.flow.observer import Observer

OBSERVERS: tuple[Observer, ...] = (
    DoublesObserver(),
    MaximaObserver(),
    PrintsObserver(),
    SidesObserver(),
    UsesObserver(),
    ZeroingObserver(),
)
