"""`cuda-ls server`."""

import gc
import logging

from cuda_ls.server.lifecycle import add_lifecycle
from cuda_ls.server.requests import add_actions, add_commands
from cuda_ls.server.shell import Server


def serve() -> int:
    server = create_server()
    logging.getLogger("pygls").setLevel(logging.ERROR)  # A late cancellation is no news.
    gc.freeze()  # lsprotocol's classes would be rescanned at every full collection.
    server.start_io()
    return 0


def create_server() -> Server:
    server = Server()
    add_lifecycle(server)
    add_actions(server)
    add_commands(server)
    return server
