"""An HTTPS server for stacks.toml. netbench tells it all that it needs in the environment."""

import contextlib
import socket
import ssl
from os import environ

REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def main() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(environ["NETBENCH_CERT"], environ["NETBENCH_KEY"])
    listener = socket.create_server((environ["NETBENCH_HOST"], int(environ["NETBENCH_PORT"])))
    # With Nagle's algorithm, the reply would wait a round trip behind the session tickets.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while True:
        plain, _ = listener.accept()
        with context.wrap_socket(plain, server_side=True) as connection:
            connection.recv(4096)
            connection.sendall(REPLY)
            # A client may leave without its own close_notify.
            with contextlib.suppress(OSError):
                connection.unwrap()


if __name__ == "__main__":
    main()
