"""A client of the control socket that misbehaves in a named way, and prints the answers.

usage: ctl_client.py SOCKET WAY
"""
import socket
import sys

STATUS = b"stepscope-ctl-1\0status\0" + b"0\0" * 6 + b"\0" * 3


def connect():
    client = socket.socket(socket.AF_UNIX)
    client.connect(sys.argv[1])
    return client


def answer(client):
    print(client.makefile().readline(), end="", flush=True)


def ask(request):
    client = connect()
    try:
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
    except ConnectionError:
        pass
    answer(client)


def gate():
    print("waiting: ready", file=sys.stderr, flush=True)
    sys.stdin.readline()


way = sys.argv[2]
if way == "garbage":
    for request in b"", bytes(range(256)), STATUS[:-1], STATUS + b"-a\0", b"x" * (8 << 20), STATUS:
        ask(request)
elif way == "slow":
    silent, slow = connect(), connect()
    slow.sendall(STATUS[:20])
    gate()
    answer(silent)
    answer(slow)
elif way == "crowd":
    clients = [connect() for _ in range(100)]
    answer(clients[-1])
    gate()
elif way == "listen":
    server = socket.socket(socket.AF_UNIX)
    server.bind(sys.argv[1])
    server.listen()
    print("waiting: ready", file=sys.stderr, flush=True)
    print(len(server.accept()[0].recv(100)))
