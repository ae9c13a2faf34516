"""Both sides of the process that reads the topic, so that reading takes no time from the writer's own core."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from ctypes import Array, c_bool, c_int64
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import RawArray, RawValue
from queue import Queue
from threading import Event, Thread

import msgspec

from consumer.kafka.reader import Reader
from consumer.pipeline.reading.stretches import Stretch, StretchMaker
from consumer.runtime.children import start_child
from consumer.runtime.clock import Clock
from consumer.settings import Settings

FROZEN_SECONDS = 30
_BUFFER_BYTES = 48_000_000
_WAIT_SECONDS = 0.05
_READS_AHEAD = 1000  # those that hold only queries weigh next to nothing, so bytes alone would not bound them
_READS_AT_ONCE = 50
_stretches = msgspec.msgpack.Decoder(list[Stretch]).decode


class ReaderEnded(Exception):
    """The process died, or froze and was killed. What it had not handed over must be read again."""


class ReadingProcess:
    """The parent's side. Each partition is read ahead only until its share of the buffer is in use."""

    def __init__(self, settings: Settings, topic: str, offsets: Sequence[int], clock: Clock) -> None:
        self._received = [0] * len(offsets)
        self._freed = RawArray(c_int64, len(offsets))
        self._pulse = RawValue(c_bool, False)
        self._is_frozen = False
        self._closed = Event()
        self._child, self._pipe = start_child(
            "reading", _read, settings, self._pulse, topic, offsets, self._freed, clock
        )
        Thread(target=self._watch, daemon=True).start()

    def read(self) -> list[Stretch]:
        """Return what has been read, after a short wait at most. Raises ReaderEnded."""
        try:
            reads: list[bytes] = self._pipe.recv() if self._pipe.poll(_WAIT_SECONDS) else []
        except (EOFError, OSError):
            self.close()
            fate = "stopped answering" if self._is_frozen else f"ended with status {self._child.exitcode}"
            raise ReaderEnded(f"the process that reads the topic {fate}") from None
        stretches = [stretch for read in reads for stretch in _stretches(read)]
        for stretch in stretches:
            self._received[stretch.partition] += stretch.size
        return stretches

    def note_held(self, sizes: Iterable[int]) -> None:
        """Say how many bytes of each partition's records the caller still holds."""
        self._freed[:] = [received - size for received, size in zip(self._received, sizes, strict=True)]

    def restart(self, partition: int, offset: int) -> None:
        """Go on with a partition that was out of range."""
        with suppress(OSError):  # the next read tells of it
            self._pipe.send((partition, offset))

    def close(self) -> None:
        """End the child at once. It is in no group and has nothing to commit."""
        self._closed.set()
        self._child.kill()
        self._child.join()
        self._pipe.close()

    def _watch(self) -> None:
        """Kill a frozen child, which may have left `read` waiting for the rest of a message.

        Beats are counted, not timed, so that a pause of the whole machine is not held against it.
        """
        missed = 0
        while not self._closed.wait(1):
            missed, self._pulse.value = 0 if self._pulse.value else missed + 1, False
            if missed >= FROZEN_SECONDS:
                self._is_frozen = True
                self._child.kill()


def _read(
    settings: Settings, pipe: Connection, topic: str, offsets: list[int], freed: "Array[c_int64]", clock: Clock
) -> None:
    reader, maker = Reader(settings, topic, dict(enumerate(offsets))), StretchMaker(settings)
    made, share = [0] * len(offsets), _BUFFER_BYTES // len(offsets)
    outbox: Queue[bytes] = Queue(_READS_AHEAD)
    Thread(target=_send, args=(outbox, pipe), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            while pipe.poll():
                reader.restart(*pipe.recv())
            for partition, size in enumerate(made):
                reader.hold(partition, size - freed[partition] > (share // 2 if reader.is_held(partition) else share))
            if stretches := list(maker.stretches(reader.read(), clock.now())):
                for stretch in stretches:
                    made[stretch.partition] += stretch.size
                outbox.put(msgspec.msgpack.encode(stretches))
    os._exit(0)  # the parent is gone, and librdkafka can hang while closing


def _send(outbox: Queue[bytes], pipe: Connection) -> None:
    with suppress(OSError):
        while True:
            reads = [outbox.get()]
            while not outbox.empty() and len(reads) < _READS_AT_ONCE:
                reads.append(outbox.get())
            pipe.send(reads)
