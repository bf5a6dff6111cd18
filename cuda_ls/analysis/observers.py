"""The passes that watch the walk. `flow/observer.py` says how they do it."""

from cuda_ls.flow.observer import Observer

OBSERVERS: tuple[Observer, ...] = ()
