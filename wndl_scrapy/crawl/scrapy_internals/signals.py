"""Scrapy's signals, without inspecting each handler anew, or starting a task for it, at every page and row."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable
from typing import Any

from pydispatch import dispatcher, robustapply
from scrapy import signals
from scrapy.exceptions import StopDownload
from scrapy.signalmanager import SignalManager
from scrapy.utils import signal as scrapy_signal
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import ensure_awaitable
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

# A handler's error is logged where Scrapy would log it.
logger = scrapy_signal.logger

_FREQUENT = {
    *(signals.request_scheduled, signals.request_reached_downloader, signals.request_left_downloader),
    *(signals.headers_received, signals.bytes_received, signals.response_downloaded),
    *(signals.response_received, signals.scheduler_empty, signals.item_scraped),
}
_ANY_SENDER = id(dispatcher.Any)


class FastSignalManager(SignalManager):
    """Handlers stay in pydispatch's tables, as a project may connect them there itself."""

    def __init__(self, sender: object) -> None:
        super().__init__(sender)
        # By the id of a handler's reference: the reference, and its parameters, or None if it takes any.
        self._parameters: dict[int, tuple[object, tuple[str, ...] | None]] = {}

    def send_catch_log(self, signal: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        if signal not in _FREQUENT or "sender" in kwargs:
            return super().send_catch_log(signal, **kwargs)
        results = self._send(signal, kwargs)
        for handler, result in results:
            if isinstance(result, Deferred):
                logger.error("Cannot return deferreds from signal handler: %s", handler)
        return results

    async def send_catch_log_async(self, signal: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        if signal not in _FREQUENT or "sender" in kwargs or not is_asyncio_available():
            return await super().send_catch_log_async(signal, **kwargs)
        results = self._send(signal, kwargs)
        waiting = [n for n, (_, result) in enumerate(results) if _is_awaitable(result)]
        if not waiting:
            return results
        awaited = await asyncio.gather(
            *(ensure_awaitable(results[n][1]) for n in waiting), return_exceptions=True
        )
        for n, result in zip(waiting, awaited, strict=True):
            handler = results[n][0]
            results[n] = (
                handler,
                _failure(result, handler, kwargs) if isinstance(result, Exception) else result,
            )
        return results

    def _send(self, signal: object, arguments: dict[str, Any]) -> list[tuple[Any, Any]]:
        quiet = StopDownload, arguments.pop("dont_log", ())
        arguments["signal"], arguments["sender"] = signal, self.sender
        results = []
        for reference in self._references(signal):
            handler = reference() if isinstance(reference, dispatcher.WEAKREF_TYPES) else reference
            if handler is None:
                continue
            if id(reference) not in self._parameters:
                self._parameters[id(reference)] = reference, _parameters(handler)
            names = self._parameters[id(reference)][1]
            try:
                taken = arguments if names is None else {n: arguments[n] for n in names if n in arguments}
                results.append((handler, handler(**taken)))
            except Exception as error:  # noqa: BLE001
                results.append((handler, _failure(error, handler, arguments, quiet)))
        return results

    def _references(self, signal: object) -> list[Any]:
        own = dispatcher.connections.get(id(self.sender), {})
        if _ANY_SENDER in dispatcher.connections or dispatcher.Any in own:
            return list(dispatcher.getAllReceivers(self.sender, signal))
        return list(own.get(signal, ()))


def _is_awaitable(result: object) -> bool:
    # Most handlers return None, and the test for an abstract class is slow.
    return result is not None and isinstance(result, Awaitable)


def _parameters(handler: object) -> tuple[str, ...] | None:
    _, code, first = robustapply.function(handler)
    return None if code.co_flags & inspect.CO_VARKEYWORDS else code.co_varnames[first : code.co_argcount]


def _failure(error: Exception, handler: object, arguments: dict[str, Any], quiet: Any = ()) -> Failure:
    if not isinstance(error, quiet):
        extra = {"spider": arguments.get("spider")}
        logger.error("Error caught on signal handler: %s", handler, exc_info=error, extra=extra)
    return Failure(error)  # type: ignore[no-untyped-call]
