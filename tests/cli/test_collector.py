"""When the command line looks for garbage."""

from cuda_ls.cli import collector


def test_old_garbage_is_swept_once_memory_has_grown(monkeypatch):
    generations, blocks = [], iter([100, 100, 110, 120, 200, 130, 140])
    with monkeypatch.context() as patch:
        patch.setattr(collector, "_blocks_in_use", 0)
        patch.setattr(collector, "_OBJECTS_NEVER_SWEPT", -1)
        patch.setattr(collector.gc, "collect", generations.append)
        patch.setattr(collector.sys, "getallocatedblocks", lambda: next(blocks))
        list(collector.sweeping(range(5)))
    assert generations == [0, 2, 0, 0, 0, 2, 0]
