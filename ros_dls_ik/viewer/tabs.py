"""The line to each open tab. Either end must notice within seconds when the other has gone quiet.

A tab is sent `page.js`, and then a word twice a second. It is pinged in turn, which its browser answers.
"""

import asyncio
import contextlib
import json
import math
import time
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import NamedTuple

import viser
from websockets.exceptions import ConnectionClosed

from .server import run_script, socket_of
from .words import Chip

_INTERVAL = 0.5  # s between words, and between pings
_PATIENCE = 2.5  # s since a tab's last answered ping was sent
_PARTING = 0.5  # s for the last word to leave


class Word(NamedTuple):
    """Plain text, for over the scene."""

    title: str
    hint: str = ""
    alarm: str = ""  # in place of the hint
    legend: Sequence[Chip] = ()
    farewell: str = ""  # in place of all, for good


class Tabs:
    """`on_lost` is told of a tab that has closed or does not answer."""

    def __init__(self, server: viser.ViserServer, on_lost: Callable[[int], None]) -> None:
        self._server, self._on_lost, here = server, on_lost, files(__package__)
        style, script = ((here / name).read_text("utf-8") for name in ("page.css", "page.js"))
        self._script = f"const STYLE = {json.dumps(style)};\n{script}"
        self._pingers: dict[int, asyncio.Task] = {}
        self._heard: dict[int, float] = {}  # when each tab's last answered ping was sent
        self._word, self._due = Word(""), 0.0

    def is_in_touch(self, tab: int) -> bool:
        """A ping's answer comes behind all that the tab sent earlier. So while this is false, its events are old."""
        return time.monotonic() - self._heard.get(tab, -math.inf) < _PATIENCE

    def update(self, now: float, word: Word) -> None:
        clients = self._server.get_clients()
        for tab in self._pingers.keys() - clients.keys():
            self._pingers.pop(tab).cancel()
        for tab in [tab for tab in self._heard if tab not in clients or not self.is_in_touch(tab)]:
            del self._heard[tab]
            self._on_lost(tab)
        for tab in clients.keys() - self._pingers.keys():
            run_script(clients[tab], self._script)
            self._pingers[tab], self._due = asyncio.create_task(self._ping(tab)), now
        if now >= self._due or word != self._word:
            self._say(word)
            self._due = now + _INTERVAL

    async def part(self, farewell: str) -> None:
        self._say(self._word._replace(farewell=farewell))
        await asyncio.sleep(_PARTING if self._pingers else 0.0)
        for pinger in self._pingers.values():
            pinger.cancel()

    def _say(self, word: Word) -> None:
        self._word, text = word, json.dumps(word._asdict() | {"time": 1e3 * time.monotonic()})
        for tab, client in self._server.get_clients().items():
            if tab in self._pingers:
                run_script(client, f"window.dls?.hear({text})")

    async def _ping(self, tab: int) -> None:
        with contextlib.suppress(ConnectionClosed):
            while socket := socket_of(self._server, tab):
                sent = time.monotonic()
                await (await socket.ping())
                # An answer can be handled before the events that came just ahead of it. Those get time to be refused.
                if self.is_in_touch(tab):
                    self._heard[tab] = sent
                await asyncio.sleep(_INTERVAL)
                self._heard[tab] = sent
