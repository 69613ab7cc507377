"""Plays badly behaved clients against the daemon at a port of 127.0.0.1, and checks its answers."""
import http.client
import re
import socket
import sys
import time

ADDRESS = ("127.0.0.1", int(sys.argv[1]))
PATIENCE = 120


def connect(first_bytes):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    client.settimeout(PATIENCE)
    client.connect(ADDRESS)
    client.sendall(first_bytes)
    return client


def answer(client):
    try:
        return client.recv(12)
    except ConnectionResetError:
        return b""


def intervals():
    client = http.client.HTTPConnection(*ADDRESS, timeout=PATIENCE)
    client.request("GET", "/metrics")
    return int(re.search(rb"\nstepscope_intervals_total (\d+)", client.getresponse().read())[1])


def goes_on():
    first, deadline = intervals(), time.monotonic() + PATIENCE
    while intervals() < first + 2:
        assert time.monotonic() < deadline, "the daemon completes no interval"
        time.sleep(0.02)


too_long = b"GET /" + b"a" * 20000
for garbage in (b"\x16\x03\x01\xff\r\n\r\n", b"GET /metrics HTTP/9.9\r\n\r\n", too_long):
    got = answer(connect(garbage))
    assert re.fullmatch(rb"|HTTP/1.. [45]\d\d", got), got

# Silent ones, half a request, and ones that never read their answer.
slow = [connect(text) for text in (b"", b"GET /met", b"GET /metrics HTTP/1.0\r\n\r\n") * 100]
intervals()
slow[0].settimeout(0)
assert answer(slow[0]) == b"", "the oldest client is still connected"
slow[-2].sendall(b"rics HTTP/1.0\r\n\r\n")
assert answer(slow[-2]).endswith(b" 200"), "a recent slow client got no answer"
goes_on()
for client in slow:
    client.close()
goes_on()
