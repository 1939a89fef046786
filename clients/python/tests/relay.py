"""A proxy on loopback that records what the client sends to the real server, and can fail on cue."""

import http.client
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Seen = namedtuple("Seen", "method path headers body")


class Relay(ThreadingHTTPServer):
    """Each of `faults` takes the place of one reply. It is called with the handler."""

    request_queue_size = 128

    def __init__(self, server_url):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target = server_url.removeprefix("http://")
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.faults = [], []
        self.lock = threading.Lock()
        self.under_way = self.most_under_way = 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    @property
    def posts(self):
        return [it for it in self.seen if it.method == "POST"]


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            self.server.seen.append(Seen(self.command, self.path, self.headers, self.body))
            fault = self.server.faults.pop(0) if self.server.faults else passes
        fault(self)

    do_GET = do_POST = do_PUT = do_DELETE = handle_request

    def forward(self):
        relay = self.server
        with relay.lock:
            relay.under_way += 1
            relay.most_under_way = max(relay.most_under_way, relay.under_way)
        connection = http.client.HTTPConnection(relay.target)
        connection.request(self.command, self.path, self.body or None, dict(self.headers))
        reply = connection.getresponse()
        body = reply.read()
        connection.close()
        with relay.lock:
            relay.under_way -= 1
        return reply.status, body, {"Content-Type": reply.getheader("Content-Type", "")}

    def answer(self, status, body, headers, length=None):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:length])

    def log_message(self, *details):
        pass


def passes(handler):
    handler.answer(*handler.forward())


def loses_the_reply(handler):
    handler.forward()


def breaks_at(mark):
    def fault(handler):
        status, body, headers = handler.forward()
        handler.answer(status, body, headers, body.index(mark) + len(mark))

    return fault


def answers(status, body=b'{"error": "queue is full"}', headers=None):
    return lambda handler: handler.answer(status, body, headers or {"Content-Type": "application/json"})
