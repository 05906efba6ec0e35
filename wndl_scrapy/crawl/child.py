"""Running a function in a child process that ends when its parent does.

Scrapy's reactor runs only once in a process and takes over its thread, so a caller that crawls more than
once, or has work of its own, crawls in a child.

The call travels on the child's standard input, where no other user can see it. The parent then keeps that
pipe open and writes nothing more, so the pipe closes exactly when the parent ends, even by a kill. Pickled
messages come back on standard output.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import IO, Any, TypeAlias, TypeVar

from wndl_scrapy.errors import WndlError

Send: TypeAlias = Callable[[object], None]
_Result = TypeVar("_Result")

# The kinds of message. The child sends any number of items, and then a result or an error.
_ITEM, _RESULT, _ERROR = "item", "result", "error"
_STDIN, _STDOUT, _STDERR = 0, 1, 2


class ChildCrashedError(WndlError):
    """The child ended without a result. Its traceback, if it had one, is on standard error."""


def stream_from_child(function: Callable[..., _Result], *arguments: object) -> Generator[Any, None, _Result]:
    """Calls `function(send, *arguments)` in a child, yields what it sends, and returns its result.

    A WndlError of the function's is raised here. Closing the generator kills the child.
    """
    # The call is pickled by itself, as the child needs our sys.path before it can unpickle it.
    return _run_child(pickle.dumps((sys.path, pickle.dumps((function, arguments)))))


def call_in_child(function: Callable[..., _Result], *arguments: object) -> _Result:
    """Returns `function(*arguments)`, as computed in a child."""
    try:
        next(stream_from_child(_call_without_sending, function, *arguments))
    except StopIteration as end:
        result: _Result = end.value
    return result


def when_parent_ends(action: Callable[[], object], pipe: int = _STDIN) -> None:
    """In a child: calls `action` in a thread once the parent's end of the pipe is closed, or if it already is."""

    def wait() -> None:
        os.read(pipe, 1)
        action()

    threading.Thread(target=wait, daemon=True).start()


def _call_without_sending(send: Send, function: Callable[..., _Result], *arguments: object) -> _Result:
    return function(*arguments)


def _run_child(call: bytes) -> Generator[Any, None, Any]:
    # With -P, a module in the working directory cannot shadow a library.
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        try:
            child.stdin.write(call)
            child.stdin.flush()
            kind, payload = pickle.load(child.stdout)
            while kind == _ITEM:
                yield payload
                kind, payload = pickle.load(child.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise ChildCrashedError(f"the crawl's process ended early, with status {child.wait()}") from None
        finally:
            child.kill()
            with suppress(BrokenPipeError):
                child.stdin.close()
    if kind == _ERROR:
        raise payload
    return payload


def _write_message(channel: IO[bytes], kind: str, payload: object) -> None:
    try:
        channel.write(pickle.dumps((kind, payload)))
        channel.flush()
    except BrokenPipeError:
        # The parent has gone, so nobody wants the rest.
        os._exit(1)


def _main() -> None:
    sys.path[:], call = pickle.load(sys.stdin.buffer)
    # Both pipes move to other descriptors, so that a pipeline that prints or reads cannot disturb them.
    channel = os.fdopen(os.dup(_STDOUT), "wb")
    when_parent_ends(lambda: os._exit(1), os.dup(_STDIN))
    os.dup2(_STDERR, _STDOUT)
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)

    function, arguments = pickle.loads(call)
    try:
        _write_message(channel, _RESULT, function(partial(_write_message, channel, _ITEM), *arguments))
    except WndlError as error:
        _write_message(channel, _ERROR, error)


if __name__ == "__main__":
    _main()
