# SPDX-License-Identifier: GPL-2.0
"""The guest as the storm sees it: the model, the kernel's log, programs and counts."""
import contextlib
import functools
import io
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

ENDS = (1, 2)
IWARP = os.environ.get("QEDR_ADAPTERS", "").startswith("iwarp")
STOCK_QED = os.environ.get("QEDR_QED") == "stock"
STOCK_DRIVER = os.environ.get("QEDR_DRIVER") == "stock"
QEDE = Path("/sys/bus/pci/drivers/qede")
TWO_ENGINE_DEVICE = 0x1644
PORT = 7000

DRIVER_COUNTS = ("active_qps", "active_cqs", "active_srqs", "active_mrs", "active_pds",
                 "active_doorbell_windows", "held_back_bytes")
MODEL_COUNTS = ("qps", "cqs", "srqs", "mrs", "ll2_queues") + (("connections",) if IWARP else ())


class Failure(Exception):
    pass


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def within(seconds: float, condition: Callable[[], object]) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.02
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause := min(2 * pause, 0.4))
    return True


def other(end: int) -> int:
    return 3 - end


def address(end: int) -> str:
    return f"192.0.2.{end}"


def pci_name(end: int) -> str:
    return f"0000:0{end}:00.0"


def child(end: int, kind: str) -> Path | None:
    """The adapter's "net" or "infiniband" device, if it is in this namespace."""
    with contextlib.suppress(OSError):
        return next((QEDE / pci_name(end) / kind).iterdir(), None)
    return None


def engines(end: int) -> int:
    device = Path("/sys/bus/pci/devices", pci_name(end), "device").read_text()
    return 2 if int(device, 16) == TWO_ENGINE_DEVICE else 1


@functools.cache
def most_channels(end: int) -> int:
    """Ask first while no action can hide the netdev."""
    limits = subprocess.check_output(["ethtool", "-l", f"eth{end}"], text=True)
    return int(re.findall(r"Combined:\s+(\d+)", limits)[0])


def run(line: str, text: str = "", may_fail: bool = False) -> bool:
    done = subprocess.run(line.split(), input=text, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    require(may_fail or not done.returncode, f"{line}: {' '.join(done.stdout.split())}")
    return not done.returncode


def ip(*lines: str, may_fail: bool = False) -> bool:
    return run("ip -force -batch -", "\n".join(lines) + "\n", may_fail)


model_lock = threading.Lock()


@functools.cache
def control_port() -> io.FileIO:
    """It stays open: it takes one opener, and a child between fork and exec still counts."""
    return io.FileIO("/dev/qedr-control", "r+")


def model(line: str, may_fail: bool = False) -> dict[str, int]:
    with model_lock:
        port = control_port()
        port.write(f"{line}\n".encode())
        answer = ""
        while not answer.endswith("\n"):
            answer += port.read(4096).decode()
    require(may_fail or answer.startswith("ok"), f"{line}: {answer.strip()}")
    return {key: int(value) for key, value in re.findall(r" ([\w-]+)=(\d+)", answer)}


def stat(end: int, key: str) -> int:
    return model(f"stats {end}")[key]


def payload() -> int:
    return model("stats wire")["iwarp_payload" if IWARP else "roce_payload"]


def counter(end: int, name: str) -> int:
    return int(Path(f"{child(end, 'infiniband')}/ports/1/hw_counters/{name}").read_text())


def pinned_pages() -> int:
    # Each processor keeps a part of the counts to itself.
    Path("/proc/sys/vm/stat_refresh").write_text("1")
    pins = dict(re.findall(r"nr_foll_pin_(\w+) (\d+)", Path("/proc/vmstat").read_text()))
    return int(pins["acquired"]) - int(pins["released"])


def counts(of_driver: bool = not STOCK_DRIVER) -> dict[str, int]:
    found = {"pinned pages": pinned_pages()}
    for end in ENDS:
        stats = model(f"stats {end}")
        found |= {f"firmware {end}'s {key}": stats.get(key, 0) for key in MODEL_COUNTS}
        if of_driver:
            found |= {f"adapter {end}'s {name}": counter(end, name) for name in DRIVER_COUNTS}
    return found


def lockdep_is_off() -> bool:
    stats = Path("/proc/lockdep_stats")
    return stats.exists() and not re.search(r"debug_locks: +1", stats.read_text())


class KernelLog:
    """What the kernel has said in this round."""

    def __init__(self, on_crash: Callable[[str], None]) -> None:
        self.lines: list[str] = []
        self.on_crash = on_crash
        self.reader = os.open("/dev/kmsg", os.O_RDONLY)
        os.lseek(self.reader, 0, os.SEEK_END)
        threading.Thread(target=self.follow, daemon=True).start()

    def follow(self) -> None:
        while True:
            try:
                record = os.read(self.reader, 8192).decode(errors="replace")
            except BrokenPipeError:
                record = ";BUG: the kernel's log overflowed"
            line = record.partition(";")[2].partition("\n")[0]
            self.lines.append(line)
            if line.startswith(("Oops", "kernel BUG")):
                self.on_crash(line)

    def say(self, text: str) -> None:
        """Return once the text, and so all before it, has been read."""
        start = len(self.lines)
        Path("/dev/kmsg").write_text(f"{text}\n")
        require(within(30, lambda: text in self.lines[start:]), "the kernel's log has stopped")

    def forget_up_to(self, text: str) -> None:
        del self.lines[:self.lines.index(text) + 1]

    def count(self, pattern: str, end: int | None = None) -> int:
        """qedr names an adapter by its PCI address, and qede by its netdev."""
        names = f"0{end}:00[.]0|eth{end}" if end else ""
        return sum(bool(re.search(pattern, line) and re.search(names, line))
                   for line in self.lines[:])

    def reports(self) -> list[str]:
        return subprocess.run("splats", input="\n".join(self.lines), text=True,
                              stdout=subprocess.PIPE).stdout.splitlines()


class Program:
    """A run of storm-user."""

    CONNECTION_FAILED, VERB_FAILED = 1, 2

    def __init__(self, *words: object, patience: int = 90, namespace: str = "") -> None:
        line = ["storm-user", *map(str, words)]
        self.name = " ".join(line)
        self.last_line = ""
        self.process = subprocess.Popen(
            (["ip", "netns", "exec", namespace] if namespace else []) + line,
            env=os.environ | {"PATIENCE": str(patience)},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout

    @classmethod
    def client(cls, command: str, end: int, *words: object, patience: int = 90) -> "Program":
        return cls(command, address(end), address(other(end)), PORT, *words, patience=patience)

    def says(self, text: str) -> bool:
        """Wait for that line, or for the program's end."""
        for line in self.output:
            self.last_line = line.decode().strip()
            if self.last_line == text:
                return True
        return False

    def prompt(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self.input.fileno(), b"\n")

    def finish(self, *allowed: int) -> None:
        self.input.close()
        self.says("to the end")
        self.output.close()
        status = self.process.wait()
        require(status in (0, *allowed), f"{self.name}: {self.last_line} (status {status})")

    def complete(self, *allowed: int) -> bool:
        done = self.says("done")
        self.finish(*allowed)
        return done
