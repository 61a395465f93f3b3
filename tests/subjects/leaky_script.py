"""Loses blocks of telltale sizes from several kinds of Python frame. A comment names each line that a stack has."""

import ctypes
import threading
from collections.abc import Iterator

import leaky_extension  # type: ignore[import]

libc = ctypes.CDLL(None)
libc.malloc.restype = None


def plain(size: int) -> None:
    leaky_extension.lose(size)  # plain


def numbers() -> Iterator[int]:
    yield 1
    plain(1002)  # generator
    yield 2


def größe(_: int) -> int:
    return sum(numbers())  # callback


def worker() -> None:
    leaky_extension.lose_without_gil(1003)  # thread


def spin() -> None:
    while True:
        libc.free(ctypes.c_void_p(None))
        libc.realpath(b"/no/such/file", None)


def descend(depth: int) -> None:
    return descend(depth - 1) if depth else plain(1006)


def main() -> None:
    plain(1001)  # first
    plain(1005)  # second
    sorted([1], key=größe)  # sorted
    thread = threading.Thread(target=worker)
    thread.start()
    thread.join()
    for _ in range(32):
        libc.malloc(1004)  # ctypes
    descend(600)
    threading.Thread(target=spin, daemon=True).start()


main()
