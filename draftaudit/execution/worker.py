"""A worker process: it runs the jobs that it is sent, one at a time, for as long as its parent lives."""

import ctypes
import gc
import os
import signal
import sys
from multiprocessing.connection import Connection

from draftaudit.errors import AuditError

_PR_SET_PDEATHSIG = 1


def main() -> None:
    descriptor, parent, backend, number = sys.argv[1:]
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # it reaches into a stuck kernel too
    if os.getppid() != int(parent):
        return

    gc.disable()  # importing torch makes a great many objects and next to no garbage
    from draftaudit.execution import jobs

    gc.freeze()
    gc.enable()
    jobs.settle_in(backend, int(number))
    connection = Connection(int(descriptor))
    connection.send("ready")
    while True:
        function, arguments = connection.recv()
        try:
            connection.send((jobs.call(function, arguments), None, False))
        except AuditError as error:
            connection.send((None, error, backend == "cuda"))  # a fault on a GPU spoils its whole context
