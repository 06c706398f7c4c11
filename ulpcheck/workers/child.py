"""A worker process's life: it answers pickled tasks in turn, until an empty one comes."""

import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from ulpcheck.workers.tasks import answer
from ulpcheck.workers.watch import WATCH


def serve(folder: str, channel: int, watch: int, stderr: int) -> None:
    os.chdir(folder)
    for stream in (1, 2):  # What the user's code prints must not land in --json.
        os.dup2(stderr, stream)
    os.close(stderr)
    WATCH.attach(watch)
    sys.meta_path.insert(0, WATCH)
    connection, kept = Connection(channel), list[Any]()
    with suppress(EOFError, ConnectionError):
        while True:
            parcel, task = connection.recv_bytes(), connection.recv_bytes()
            if not task:
                return
            reply = answer(parcel, task, kept)
            WATCH.leave()
            connection.send_bytes(reply)
