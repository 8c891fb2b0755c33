"""A worker process: it runs the jobs that it is sent, one at a time, for as long as its parent lives."""

import ctypes
import gc
import os
import signal
import sys
from multiprocessing.connection import Connection

from draftaudit.errors import AuditError

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def main() -> None:
    descriptor, parent, backend, number = sys.argv[1:]
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # this works even inside a kernel that never returns
    if os.getppid() != int(parent):
        return
    if hasattr(libc, "mallopt"):  # keep freed tensors' pages, or each round faults them in again
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**27)

    gc.disable()  # importing torch makes a great many objects and next to no garbage
    from draftaudit.audit import jobs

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
