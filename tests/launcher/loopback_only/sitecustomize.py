"""On the PYTHONPATH of each launcher under test. It ends the process before any SDK can reach another host."""

import os
import sys


def check(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", "localhost", "::1"):
        print(f"the launcher under test tried to reach {host}", file=sys.stderr, flush=True)
        os._exit(99)


sys.addaudithook(check)
