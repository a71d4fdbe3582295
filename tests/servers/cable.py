"""A connection to a real server on loopback, which a test can cut and mend."""

import select
import socket
import socketserver
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.servers.loopback import serving


class Cable:
    def __init__(self):
        self.url = None
        self.is_cut = False

    @contextmanager
    def cut(self):
        self.is_cut = True
        try:
            yield
        finally:
            self.is_cut = False


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 100


@contextmanager
def cable_to(url):
    cable, port = Cable(), urlsplit(url).port

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                ends = {self.request: far, far: self.request}
                for end in ends:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while not cable.is_cut:
                    for end in select.select(list(ends), [], [], 0.1)[0]:
                        if cable.is_cut or not (data := end.recv(65536)):
                            return
                        ends[end].sendall(data)

    with serving(Handler, server_class=_Server) as server:
        cable.url = url.replace(f":{port}", f":{server.server_address[1]}")
        yield cable
        cable.is_cut = True
