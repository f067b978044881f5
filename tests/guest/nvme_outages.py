#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The cycles of nvme-recovery.sh, which sets up the target and the environment.

Usage: nvme_outages.py UNBINDS RECOVERIES SEED

Each cycle takes the host's or the target's adapter away after a random number
of writes, connects again and checks the whole disk.  It is one process because
starting programs would be most of a cycle's time on the debug kernel.
"""
import contextlib
import fcntl
import itertools
import mmap
import os
import random
import re
import signal
import socket
import struct
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ENV = os.environ
ROLES = {1: "host", 2: "target"}
SUBSYSTEM = Path(ENV["NVME_SUBSYSTEM"])
SPARE = SUBSYSTEM.with_name("spare")
QEDE = Path("/sys/bus/pci/drivers/qede")
BLOCK = 4096
REGION = 32 * BLOCK
WRITERS = 4
CYCLE_TIMEOUT = 150
SIOCSIFMTU = 0x8922


def wait_for(condition):
    while not (result := condition()):
        time.sleep(0.05)
    return result


def model(line):
    with open("/dev/qedr-control", "r+b", buffering=0) as port:
        port.write(f"{line}\n".encode())
        answer = b""
        while not answer.endswith(b"\n"):
            answer += port.read(4096)
    assert answer.startswith(b"ok"), answer
    return answer.decode()


def has_queue_pairs(end):
    return re.search(r" qps=[1-9]", model(f"stats {end}"))


def shell(line):
    assert os.spawnlp(os.P_WAIT, "bash", "bash", "-ec", line) == 0, line


class KernelLog:
    """What the kernel says from now on."""

    def __init__(self, title):
        self.file = open("/dev/kmsg", "r+b", buffering=0)
        self.file.seek(0, os.SEEK_END)
        self.seen = b""
        self.say(f"test: {title}")

    def say(self, text):
        self.file.write(f"{text}\n".encode())

    def wait_for(self, text):
        while text.encode() not in self.seen:
            self.seen += self.file.read(8192)

    def close(self):
        self.say("end of the cycle")
        self.wait_for("end of the cycle")
        self.file.close()


def pci_name(end):
    return f"0000:0{end}:00.0"


def rdma_device(end):
    return next((QEDE / pci_name(end)).glob("infiniband/*"), None)


def is_usable(end):
    """A device shows in sysfs before RDMA CM has it, and before it has its address."""
    try:
        if not (device := rdma_device(end)):
            return False
        known_to_cm = Path("/sys/kernel/config/rdma_cm", device.name)
        known_to_cm.mkdir()
        known_to_cm.rmdir()
        port = device / "ports/1"
        gids = ((port / f"gids/{index}").read_text() for index in range(8))
        return "ACTIVE" in (port / "state").read_text() and (
            ENV["QEDR_ADAPTERS"].startswith("iwarp") or any(":ffff:c000:" in gid for gid in gids))
    except OSError:
        return False


def export(subsystem):
    Path(ENV["NVME_PORT"], "subsystems", subsystem.name).symlink_to(subsystem)


def withdraw(subsystem):
    Path(ENV["NVME_PORT"], "subsystems", subsystem.name).unlink()


def disks():
    return [name for name in os.listdir("/sys/block") if name.startswith("nvme")]


def open_disk():
    for name in disks():
        # The node exists well before it can be opened; this link comes last.
        if os.path.exists(f"/sys/block/{name}/bdi"):
            with contextlib.suppress(OSError):
                return os.open(f"/dev/{name}", os.O_RDWR | os.O_DIRECT)
    return None


def take_rtnl():
    """Set the MTU of "lo" to what it is, as `ip link set` would."""
    with socket.socket() as sock:
        fcntl.ioctl(sock, SIOCSIFMTU, struct.pack("16si20x", b"lo", 65536))


def connect(queues):
    """The host does not reconnect, so that the loss of a connection fails its I/O."""
    Path("/dev/nvme-fabrics").write_text(
        f"transport=rdma,nqn={ENV['NVME_NQN']},host_traddr={ENV['NEAR_ADDR']},"
        f"traddr={ENV['FAR_ADDR']},trsvcid=4420,nr_io_queues={queues},queue_size=16,"
        "keep_alive_tmo=120,ctrl_loss_tmo=0")
    return wait_for(open_disk)


class Writer:
    """Writes at random within one region, and remembers what that must hold."""

    def __init__(self, index, seed):
        self.start = index * REGION
        self.random = random.Random(f"{seed} {index}")
        self.buffer = memoryview(mmap.mmap(-1, REGION))
        self.acknowledged = bytearray(REGION)
        self.attempted = bytearray(REGION)
        self.writes = 0

    def write_until_failure(self, disk, progress):
        while True:
            # One block travels inside the command; the target has to fetch more.
            size = self.random.choice((1, 2, 5, 16)) * BLOCK
            offset = self.random.randrange(0, REGION - size + 1, BLOCK)
            data = self.random.randbytes(size)
            self.buffer[:size] = self.attempted[offset:offset + size] = data
            try:
                written = os.pwrite(disk, self.buffer[:size], self.start + offset)
            except OSError:
                return
            assert written == size, f"wrote {written} of {size} bytes"
            self.acknowledged[offset:offset + size] = data
            self.writes += 1
            progress.release()

    def verify(self, disk):
        """Only the blocks of the one write that failed may hold either content."""
        if os.preadv(disk, [self.buffer], self.start) != REGION:
            raise OSError("the disk has lost its size, as it does with its controller")
        found = bytes(self.buffer)
        for offset in range(0, REGION, BLOCK):
            block = slice(offset, offset + BLOCK)
            assert found[block] in (self.acknowledged[block], self.attempted[block]), \
                f"the block at {self.start + offset} is wrong"
        self.acknowledged[:] = self.attempted[:] = found


class Unbind:
    name = "unbind"

    def __init__(self, end):
        self.end = end

    def strike(self):
        (QEDE / "unbind").write_text(pci_name(self.end))

    def repair(self, log):
        (QEDE / "bind").write_text(pci_name(self.end))
        shell(f"crosslink_rejoin {self.end}")
        return False


class Recovery:
    def __init__(self, end, manner):
        self.end, self.manner, self.name = end, manner, f"{manner} recovery"

    def strike(self):
        model(f"recover {self.end} {self.manner}")

    def repair(self, log):
        """Return whether that took a reload of the driver."""
        log.wait_for("Recovery handling is done")
        if ENV["QEDR_QED"] == "patched":
            return False
        assert not rdma_device(self.end), "stock qede brought the RDMA device back"
        shell("rmmod qedr; modprobe qedr")
        return True


class Cycles:
    def __init__(self, seed):
        self.writers = [Writer(index, seed) for index in range(WRITERS)]
        self.threads = ThreadPoolExecutor(WRITERS)
        self.queues = itertools.cycle((2, 1, 1, 1, 1))
        self.disk = connect(next(self.queues))

    def write_through(self, outage, writes):
        progress = threading.Semaphore(0)

        def start(writer):
            return self.threads.submit(writer.write_until_failure, self.disk, progress)

        running = [start(writer) for writer in self.writers[1:]]
        for _ in range(writes):
            progress.acquire()
        assert not any(job.done() for job in running), "a write failed before the outage"
        outage.strike()

        # A host whose commands have all been delivered learns that its target
        # is gone only when it next sends.  This spares the wait for a keep-alive.
        wait_for(lambda: not has_queue_pairs(outage.end))
        before = self.writers[0].writes
        running.append(start(self.writers[0]))
        for job in running:
            job.result()
        assert self.writers[0].writes == before, "a write succeeded without an adapter"

    def run(self, outage, writes, log):
        self.write_through(outage, writes)
        os.close(self.disk)
        wait_for(lambda: not disks())

        # This makes the target forget a host that left without a word.
        withdraw(SUBSYSTEM)
        reloaded = outage.repair(log)
        take_rtnl()
        wait_for(lambda: all(map(is_usable, ROLES)))
        if outage.end == 2 or reloaded:
            # The listener went with its device.
            withdraw(SPARE)
            export(SPARE)
        export(SUBSYSTEM)
        log.say("connecting again")
        self.disk = connect(next(self.queues))
        for writer in self.writers:
            writer.verify(self.disk)

        log.close()
        # A host may have to time out on a silent target, but never on its own adapter.
        assert outage.end == 2 or b") QID " not in log.seen, "a command was left to time out"


def time_is_up(*_):
    Path("/proc/sysrq-trigger").write_text("w")
    raise TimeoutError(f"the cycle took {CYCLE_TIMEOUT} s; the kernel's log has the blocked tasks")


def main(unbinds, recoveries, seed):
    chance = random.Random(seed)
    outages = [Unbind(1 + n % 2) for n in range(unbinds)]
    # The target's turn comes less often, since its host has to run out of retries.
    outages += [Recovery((1, 2, 1)[n % 3], ("orderly", "abrupt")[n % 2]) for n in range(recoveries)]
    signal.signal(signal.SIGALRM, time_is_up)
    signal.alarm(CYCLE_TIMEOUT)
    # It keeps the port open: see nvmeof_target_down for what closing does to lockdep.
    SPARE.mkdir()
    export(SPARE)
    cycles = Cycles(seed)

    print(f"KTAP version 1\n1..{len(outages)}")
    for number, outage in enumerate(outages, 1):
        writes = chance.randint(1, 60)
        title = f"{outage.name} of the {ROLES[outage.end]} after {writes} writes"
        signal.alarm(CYCLE_TIMEOUT)
        try:
            cycles.run(outage, writes, KernelLog(title))
        except Exception:
            traceback.print_exc()
            print(f"not ok {number} {title}", flush=True)
            # A writer may be stuck, and a normal exit would wait for it.
            os._exit(1)
        print(f"ok {number} {title}", flush=True)
    print(f"# {sum(writer.writes for writer in cycles.writers)} writes were acknowledged")
    withdraw(SPARE)
    SPARE.rmdir()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
