"""`cuda-ls server`."""

import gc
import logging
import os
import sys
from typing import NoReturn

from cuda_ls.server.lazy_types import import_lsprotocol

_SWITCH_SECONDS = 0.001
"""How long the busy worker may keep a message waiting."""


def serve(cache_dir: str | None = None, no_cache: bool = False) -> NoReturn:
    # The cache is for the background process, which inherits these but has another working folder.
    if folder := cache_dir or os.environ.get("CUDA_LS_CACHE_DIR"):
        os.environ["CUDA_LS_CACHE_DIR"] = os.path.abspath(folder)
    if no_cache:
        os.environ["CUDA_LS_NO_CACHE"] = "1"
    gc.disable()  # Imports make no garbage.
    # asyncio does without it, and the server opens no socket. It would be a twentieth of its memory.
    sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]
    import_lsprotocol()
    from cuda_ls.server.features import add_features
    from cuda_ls.server.lifecycle import add_lifecycle
    from cuda_ls.server.ptx import add_ptx
    from cuda_ls.server.requests import add_actions, add_commands
    from cuda_ls.server.shell import Server
    from cuda_ls.server.transport import serve_stdio

    server = Server()
    add_lifecycle(server)
    add_actions(server)
    add_commands(server)
    add_features(server)
    add_ptx(server)
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # It logs refusals as errors.
    server.collector.start()
    sys.setswitchinterval(_SWITCH_SECONDS)

    def stop_backgrounds() -> None:
        for background in server.backgrounds:
            background.stop()

    serve_stdio(server.protocol, stop_backgrounds)
