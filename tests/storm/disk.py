# SPDX-License-Identifier: GPL-2.0
"""A disk of adapter 2's NVMe-oF target, as its host on adapter 1 writes and verifies it."""
import contextlib
import mmap
import os
import threading
from pathlib import Path

import nvme_outages as nvme
from guest import require, within


class Stopped(Exception):
    pass


class Disk:
    def __init__(self, seed: int) -> None:
        self.writer = nvme.Writer(0, seed)
        self.file: int | None = None
        self.thread: threading.Thread | None = None
        self.all_written = False
        self.stopping = threading.Event()
        # This keeps the port open: closing it would cost us lockdep (see nvmeof.sh).
        nvme.SPARE.mkdir()
        nvme.export(nvme.SPARE)

    def listen_again(self) -> None:
        """nvmet's listener goes with its device, and only a port that is opened anew has one."""
        for step in nvme.withdraw, nvme.export:
            step(nvme.SUBSYSTEM)
            step(nvme.SPARE)

    def connect(self) -> None:
        self.file = nvme.connect(1)
        self.writer.verify(self.file)

    def delete_controller(self) -> None:
        for controller in Path("/sys/class/nvme").iterdir():
            with contextlib.suppress(OSError):
                (controller / "delete_controller").write_text("1")

    def disconnect(self) -> None:
        if self.file is not None:
            os.close(self.file)
            self.file = None
        self.delete_controller()
        require(within(90, lambda: not os.listdir("/sys/class/nvme")), "the controller stays")
        # The target forgets a host that left without a word.
        nvme.withdraw(nvme.SUBSYSTEM)
        nvme.export(nvme.SUBSYSTEM)

    def release(self) -> None:
        """The writer calls this after each write."""
        if self.stopping.wait(0.25):
            raise Stopped

    def write(self) -> None:
        self.all_written = False
        try:
            self.writer.write_until_failure(self.file, self)
        except Stopped:
            self.all_written = True

    def start_writing(self) -> None:
        self.stopping.clear()
        self.thread = threading.Thread(target=self.write, daemon=True)
        self.thread.start()

    def stop_and_verify(self) -> bool:
        """Return whether the connection has lasted."""
        if self.file is None:
            return False
        self.stopping.set()
        # A host learns that its target has gone only when it next sends.
        with contextlib.suppress(OSError):
            os.preadv(self.file, [mmap.mmap(-1, nvme.BLOCK)], 0)
        if self.thread:
            self.thread.join()
        try:
            self.writer.verify(self.file)
        except OSError:
            return False
        return self.all_written
