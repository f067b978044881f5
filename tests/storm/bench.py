# SPDX-License-Identifier: GPL-2.0
"""Two adapters with listeners and an NVMe-oF connection: a round on them, and its checks."""
import contextlib
import functools
import os
import signal
import socket
import struct
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import actions
import guest
import stock_qed
from actions import Harm, Round, Strike
from disk import Disk
from guest import ENDS, IWARP, PORT, Program, address, child, model, other, require, within
from nvme_outages import is_usable

TARGET, NVME_PORT, TCP_PORT = 2, 4420, 5000

MAC_PENDING = "iWARP is in use"


def tcp_connection(end: int, port: int, seconds: float) -> socket.socket:
    """Closing it resets it."""
    connection = socket.create_connection((address(other(end)), port), seconds, (address(end), 0))
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return connection


class Traffic:
    """Keeps a user program connecting and verifying data, and starts it again if it fails."""

    def __init__(self, this: Round) -> None:
        self.round = this
        self.flowing, self.stopping = threading.Event(), threading.Event()
        self.lock = threading.Lock()
        self.program: Program | None = None

    def run(self) -> None:
        while True:
            with self.lock:
                if self.stopping.is_set():
                    return
                program = self.program = Program.client("traffic", 1, 400)
            if program.says("verified"):
                self.flowing.set()
                program.says("to the end")
            program.finish(*(self.round.allowed_statuses if self.flowing.is_set() else ()))
            self.stopping.wait(2)

    def stop(self) -> None:
        with self.lock:
            self.stopping.set()
            if self.program:
                self.program.input.close()


class Bench:
    """Any failure, in any thread, goes to `report` and ends the process."""

    def __init__(self, seed: int, report: Callable[[str], None]) -> None:
        self.report = report
        self.failing = threading.Lock()
        self.stage, self.deadline = "setting up", time.monotonic() + 300
        self.unfinished: set[str] = set()
        self.log = guest.KernelLog(self.crashed)
        self.spawn(self.watch)
        self.servers: dict[int, Program] = {}
        # What has happened to each adapter since it was last bound: see stock_qed.py.
        self.history: dict[int, set[str]] = {end: set() for end in ENDS}
        self.guard(lambda: self.set_up(seed))

    def fail(self, why: str) -> NoReturn:
        with self.failing:
            reports = self.log.reports()
            self.report(f"kernel: {reports[0]}" if reports else why)
            # A thread may be stuck in the kernel, and a normal exit would wait for it.
            os.kill(os.getppid(), signal.SIGUSR1)
            os._exit(1)

    def guard(self, function: Callable[[], None]) -> None:
        try:
            function()
        except guest.Failure as failure:
            self.fail(str(failure))
        except Exception as error:
            traceback.print_exc()
            self.fail(f"{self.stage}: {error!r}")

    def spawn(self, function: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=self.guard, args=(function,), daemon=True)
        thread.start()
        return thread

    def crashed(self, _: str) -> None:
        self.deadline = min(self.deadline, time.monotonic() + 3)

    def watch(self) -> None:
        while time.monotonic() < self.deadline:
            time.sleep(1)
        Path("/proc/sysrq-trigger").write_text("w")
        self.fail(f"stuck while {self.stage} {', '.join(sorted(self.unfinished))}".strip())

    def set_up(self, seed: int) -> None:
        # Programs are killed under traffic, and use wrong keys on purpose.
        model("set application-errors allowed")
        self.tcp_listener = socket.create_server(("", TCP_PORT))
        self.disk = Disk(seed)
        for end in ENDS:
            guest.most_channels(end)
        self.await_devices()
        self.start_servers()
        self.disk.connect()
        self.baseline = guest.counts()

    def start_servers(self) -> None:
        new = {end: Program("serve", address(end), PORT) for end in ENDS if end not in self.servers}
        for server in new.values():
            require(server.says("listening"), f"{server.name}: {server.last_line}")
        self.servers |= new

    def stop_servers(self) -> None:
        while self.servers:
            self.servers.popitem()[1].finish(Program.CONNECTION_FAILED)

    def play(self, this: Round, title: str, seconds: int) -> None:
        self.deadline = time.monotonic() + seconds
        self.guard(lambda: self.play_and_check(this, title))

    def play_and_check(self, this: Round, title: str) -> None:
        self.log.say(f"test: {title}")
        self.allow_for_stock_qed(this)
        # A port that qede starts again just before a recovery rings queues that qed never started.
        model("expect doorbell-cid" + ("" if this.restarts_port_in_recovery else " off"))
        self.strike(this)
        self.enter("settling")
        self.settle(this)
        self.enter("verifying the disk")
        connected = self.disk.stop_and_verify()
        require(connected or this.idle or this.harm >= Harm.CONNECTIONS,
                "the NVMe-oF connection was lost")
        if not connected:
            self.disk.disconnect()
        self.enter("looking for the listeners")
        lost = self.find_lost_devices(this)
        if self.allow_iwarp_again(this) or self.needs_reload():
            self.enter("reloading")
            self.stop_servers()
            self.disk.disconnect()
            actions.reload()
            connected, lost = False, set(ENDS)
        self.enter("setting up again")
        if lost or this.harm >= Harm.CONNECTIONS:
            self.await_devices()
        self.start_servers()
        if TARGET in lost:
            self.disk.listen_again()
        self.check_connections(connected)
        self.enter("counting")
        self.check_counts(self.baseline, guest.counts)
        self.check_reports(this)

    def allow_iwarp_again(self, this: Round) -> bool:
        """With two engines iWARP needs iwarp_cmt, which an unbind clears, or stock qed's recovery.

        Return whether it had to be set, since qedr takes the adapter only at its next load.
        """
        ends = [end for end in ENDS if IWARP and guest.engines(end) > 1 and
                (this.has("unbind", end) or guest.STOCK_QED and self.recoveries(end))]
        for end in ends:
            guest.run(f"devlink dev param set pci/{guest.pci_name(end)} name iwarp_cmt "
                      "value true cmode runtime")
        return bool(ends)

    def needs_reload(self) -> bool:
        """The driver asks for one when iWARP's users keep it from a new MAC address."""
        return bool(self.log.count(MAC_PENDING) or self.recoveries() and
                    any(fault.reload for fault in stock_qed.faults("recovery")))

    def enter(self, stage: str) -> None:
        self.stage = stage
        Path("/dev/kmsg").write_text(f"storm: {stage}\n")

    def strike(self, this: Round) -> None:
        self.stage = "starting the traffic"
        traffic = Traffic(this)
        if this.idle:
            self.stop_servers()
            self.disk.disconnect()
            traffic.stop()
        else:
            self.disk.start_writing()
        user = self.spawn(traffic.run)

        with contextlib.ExitStack() as idle_connections:
            # On iWARP, firmware takes a connection to a listener and waits for its MPA request.
            ports = [(other(TARGET), NVME_PORT)] + ([] if this.idle else [(TARGET, PORT)])
            for end, port in ports if IWARP else []:
                idle_connections.enter_context(tcp_connection(end, port, 30))
            idle_connections.enter_context(tcp_connection(1, TCP_PORT, 30))
            idle_connections.enter_context(self.tcp_listener.accept()[0])
            if not this.idle:
                traffic.flowing.wait()

            self.enter("running")
            self.unfinished = {strike.name for strike in this.strikes}
            for thread in [self.spawn(functools.partial(self.act, s)) for s in this.strikes]:
                thread.join()
        self.enter("ending the traffic")
        traffic.stop()
        for end in ENDS:
            for line in f"unkind {end} off", f"ramrod {end} clear", f"ramrod {end} release":
                model(line, may_fail=True)
        user.join()

    def act(self, strike: Strike) -> None:
        strike.log, strike.delete_controller = self.log, self.disk.delete_controller
        time.sleep(strike.dice.uniform(0, 1))
        self.log.say(f"storm: {strike.name} on {strike.end} starts")
        strike.action.run(strike)
        self.log.say(f"storm: {strike.name} on {strike.end} has ended")
        self.unfinished.remove(strike.name)

    def recoveries(self, end: int | None = None) -> int:
        return self.log.count("Starting a recovery process", end)

    def settle(self, this: Round) -> None:
        """Wait for what qede has under way, and give the netdevs their settings back."""
        for end in ENDS:
            if (this.has("lost-command", end) and not this.has("unbind", end) and
                    self.log.count(actions.GIVEN_UP)):
                require(within(60, lambda: self.recoveries(end)), "a lost command had no recovery")
            require(not self.recoveries(end) or this.has("recovery", end) or
                    this.has("lost-command", end), f"adapter {end} had a recovery for no reason")
        require(within(200, lambda: self.log.count("Recovery handling is done") ==
                       self.recoveries()), "a recovery did not end")
        if this.harm < Harm.CONNECTIONS:
            return

        lines = []
        for end in ENDS:
            require(within(60, lambda: child(end, "net")), f"adapter {end} has no netdev")
            name = getattr(child(end, "net"), "name")
            for setting in "accept_local", "arp_ignore":
                Path("/proc/sys/net/ipv4/conf", name, setting).write_text("1")
            lines += [f"link set {name} name eth{end}", f"link set eth{end} mtu 1500 up",
                      f"address replace {address(end)}/24 dev eth{end}",
                      f"route replace {address(other(end))} dev eth{end} src {address(end)} "
                      "table 100"]
        guest.ip(*lines)
        for end in ENDS:
            state = Path(f"/sys/class/net/eth{end}/operstate")
            require(within(30, lambda: state.read_text() == "up\n"), f"eth{end} stays down")
        guest.ip(*(f"neighbour flush dev eth{end}" for end in ENDS))

    def await_devices(self) -> None:
        for end in ENDS:
            require(within(60, lambda: is_usable(end)), f"adapter {end} has no usable RDMA device")

    def drop_connections(self, end: int) -> bool:
        """Return whether the server still listens."""
        self.servers[end].prompt()
        return self.servers[end].says("dropped")

    def find_lost_devices(self, this: Round) -> set[int]:
        """A server ends with its device.  An idle round has none to tell by."""
        lost = set()
        for end in ENDS:
            if this.may_remove(end):
                if end in self.servers and self.drop_connections(end):
                    continue
                lost.add(end)
                if server := self.servers.pop(end, None):
                    server.says("the device was removed")
                    server.finish(Program.CONNECTION_FAILED)
            elif end in self.servers:
                require(self.drop_connections(end),
                        f"adapter {end} lost its listener: {self.servers[end].last_line}")
        return lost

    def allow_for_stock_qed(self, this: Round) -> None:
        for strike in this.strikes:
            self.history[strike.end].add(strike.name.replace("lost-command", "recovery"))
        for fault in (fault for end in ENDS for fault in stock_qed.faults(*self.history[end])):
            if fault.report:
                self.log.say(f"expect-splat: {fault.report}")

    def check_connections(self, disk_is_connected: bool) -> None:
        self.enter("connecting")
        for end in ENDS:
            with tcp_connection(end, TCP_PORT, 30):
                self.tcp_listener.accept()[0].close()
        before = guest.payload()
        probe = Program.client("both-ways", 1)
        if disk_is_connected:
            Program.client("knock", other(TARGET), NVME_PORT).complete()
        else:
            try:
                self.disk.connect()
            except OSError as error:
                raise guest.Failure(f"the NVMe-oF target does not answer: {error}") from None
        probe.complete()
        require(guest.payload() - before >= 12000, "the traffic did not cross the wire")
        for end in ENDS:
            require(self.drop_connections(end), f"adapter {end} lost its listener afterwards")

    def check_counts(self, want: dict[str, int], count: Callable[[], dict[str, int]]) -> None:
        """The longest that firmware may keep anything is a slow close."""
        if not within(60, lambda: count().items() >= want.items()):
            raise guest.Failure("; ".join(f"{name}: {got}, not {want[name]}" for name, got
                                          in count().items() if got != want.get(name, got)))

    def check_reports(self, this: Round) -> None:
        self.log.say("expect-splat-end")
        require(not self.log.reports(), "a kernel report")
        require(not guest.lockdep_is_off(), "lockdep is off")
        violations = model("violations")
        require(not violations["unexpected"], f"the model's violations: {violations}")

        self.log.forget_up_to("expect-splat-end")
        for end in ENDS:
            # Only what a recovery leaks outlasts a round, until the next unbind.
            self.history[end] &= set() if this.has("unbind", end) else {"recovery"}

    def close(self) -> None:
        self.deadline = time.monotonic() + 300
        self.enter("unloading")
        self.stop_servers()
        self.disk.disconnect()
        guest.run("rmmod qedr")
        self.check_counts(dict.fromkeys(guest.counts(False), 0), lambda: guest.counts(False))
        self.check_reports(Round())
