# SPDX-License-Identifier: GPL-2.0
"""What a round can do to an adapter.  Each action runs in a thread of its own."""
import contextlib
import enum
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from guest import (ENDS, IWARP, QEDE, KernelLog, Program, child, engines, ip, model,
                   most_channels, other, pci_name, require, run, stat, within)

GIVEN_UP = r"Ramrod is stuck \["


class Harm(enum.IntEnum):
    """The most that an action may cost.  Each level allows those before it."""
    NOTHING = 0
    DELAY = 1        # a program may run out of patience; NVMe-oF stays connected
    CONNECTIONS = 2  # but no listener
    DEVICE = 3       # with its listeners, on the action's own adapter


@dataclass(frozen=True)
class Action:
    run: Callable[["Strike"], None]
    harm: Harm
    weight: int = 1
    hides_netdev: bool = False  # commands that name the netdev may fail meanwhile
    restarts_port: bool = False
    both_ends: bool = False
    iwarp_only: bool = False


@dataclass
class Round:
    strikes: list["Strike"] = field(default_factory=list)
    idle: bool = False  # no programs or connections: only the kernel's listener

    @property
    def harm(self) -> Harm:
        return max((strike.action.harm for strike in self.strikes), default=Harm.NOTHING)

    @property
    def patience(self) -> int:
        return 8 if self.harm >= Harm.CONNECTIONS else 90

    @property
    def allowed_statuses(self) -> tuple[int, ...]:
        return (Program.CONNECTION_FAILED, Program.VERB_FAILED)[:self.harm]

    @property
    def restarts_port_in_recovery(self) -> bool:
        return any(strike.action.restarts_port and
                   (self.has("recovery", strike.end) or self.has("lost-command", strike.end))
                   for strike in self.strikes)

    def has(self, name: str, end: int) -> bool:
        return any((strike.name, strike.end) == (name, end) for strike in self.strikes)

    def may_remove(self, end: int) -> bool:
        return any(strike.action.harm == Harm.DEVICE and
                   (strike.end == end or strike.action.both_ends) for strike in self.strikes)

    def may_hide_netdev(self, end: int) -> bool:
        return any(strike.action.hides_netdev and strike.end == end for strike in self.strikes)

    def __str__(self) -> str:
        return ", ".join(f"{strike.name} on {strike.end}" for strike in self.strikes)


@dataclass
class Strike:
    """One action, on one adapter, in one round."""
    name: str
    action: Action
    end: int
    dice: random.Random
    round: Round
    log: KernelLog = field(init=False)
    delete_controller: Callable[[], None] = field(init=False)

    @property
    def netdev(self) -> str:
        return f"eth{self.end}"

    def command(self, line: str) -> bool:
        return run(line, may_fail=self.round.may_hide_netdev(self.end))

    def client(self, command: str, end: int, *words: object) -> Program:
        return Program.client(command, end, *words, patience=self.round.patience)

    def linger(self) -> None:
        time.sleep(self.dice.uniform(0.2, 1.5))

    def await_effect(self, condition: Callable[[], object], what: str) -> bool:
        """It must come, unless another action may have taken the occasion away."""
        upset = any(strike.action.harm >= Harm.CONNECTIONS
                    for strike in self.round.strikes if strike is not self)
        # qed's 1000 sleeps of 5 ms before it asks for a drain take 12 s at 250 Hz.
        seen = within(20 if upset else 120, condition)
        require(seen or upset, f"{self.name}: {what}")
        return seen


# Firmware's faults.  They last until all of the round's actions have ended.

unkind_locks = {end: threading.Lock() for end in ENDS}


def connect_qps_to_fail(s: Strike, count: int) -> Program | None:
    """Twice if need be, or a link that bounces in the same round would void the action."""
    for _ in range(2):
        client = s.client("fail-together", other(s.end), count)
        if client.says("connected"):
            return client
        client.finish(*s.round.allowed_statuses)
    return None


def raise_event(s: Strike) -> None:
    """Healthy RoCE connections raise none.  A read with a wrong key does, at its responder."""
    if client := connect_qps_to_fail(s, 2):
        client.prompt()
        client.says("failed")
        client.finish(*s.round.allowed_statuses)


def unkind(kind: str, seconds: float) -> Callable[[Strike], None]:
    """Alone, a kind strikes at every chance and for its longest.  So kinds take turns."""
    def action(s: Strike) -> None:
        key = "unkind_" + kind.replace("-", "_")
        with unkind_locks[s.end]:
            before = stat(s.end, key)
            model(f"unkind {s.end} seed={s.dice.getrandbits(32)} only={kind}")
            if kind == "late-events" and not IWARP:
                raise_event(s)
            struck = s.await_effect(lambda: stat(s.end, key) > before, "it never struck")
        if struck and kind == "stuck":
            within(seconds, lambda: not stat(s.end, "unkind_held"))
        elif struck:
            time.sleep(seconds)
    return action


def whole_profile(s: Strike) -> None:
    with unkind_locks[s.end]:
        model(f"unkind {s.end} seed={s.dice.getrandbits(32)}")
        time.sleep(5)


def failing_qps(s: Strike) -> None:
    """QPs fail at once, and commands stall until a NIG drain ends.

    qed's eight PTTs serve three turns of drains in the 2 s that a command waits for one.
    """
    if client := connect_qps_to_fail(s, 32):
        drains = stat(s.end, "nig_drains")
        model(f"ramrod {s.end} any stall count=1000", may_fail=True)
        client.prompt()
        s.await_effect(lambda: stat(s.end, "nig_drains") > drains, "qed asked for no drain")
        # qed asks for a drain of 1000 ms, in which the commands behind ask for theirs.
        time.sleep(1)
        model(f"ramrod {s.end} clear", may_fail=True)
        model(f"ramrod {s.end} release", may_fail=True)
        client.says("failed")
        client.finish(*s.round.allowed_statuses)


def lost_command(s: Strike) -> None:
    """qed gives the command up, and asks for a recovery."""
    # A debug dump takes minutes under emulation.
    s.command(f"devlink health set pci/{pci_name(s.end)} reporter fw_fatal auto_dump false")
    model(f"ramrod {s.end} create_cq drop", may_fail=True)
    s.client("once", s.end).complete(*s.round.allowed_statuses)
    s.await_effect(lambda: s.log.count(GIVEN_UP), "qed did not miss it")


# Taking the device away

def recovery(s: Strike) -> None:
    model(f"recover {s.end} {s.dice.choice(('orderly', 'abrupt'))}",
          may_fail=s.round.has("unbind", s.end))
    s.await_effect(lambda: s.log.count("Starting a recovery", s.end), "qede did not start one")


def unbind(s: Strike) -> None:
    (QEDE / "unbind").write_text(pci_name(s.end))
    (QEDE / "bind").write_text(pci_name(s.end))


def reload(_: Strike | None = None) -> None:
    run("rmmod qedr")
    run("modprobe qedr")


@contextlib.contextmanager
def namespace(name: str) -> Iterator[str]:
    """Its end sends its devices home."""
    run(f"ip netns add {name}")
    try:
        yield name
    finally:
        run(f"ip netns delete {name}")


def move_device(s: Strike) -> None:
    """The RDMA core itself ends the listeners of a device that it moves."""
    upset = sum(strike.action.harm == Harm.DEVICE for strike in s.round.strikes) > 1
    with namespace("pod") as pod:
        if device := child(s.end, "infiniband"):
            run(f"rdma dev set {device.name} netns {pod}", may_fail=upset)
        s.linger()


# An owner's ordinary commands

def move_netdev(s: Strike) -> None:
    with namespace("box") as box:
        upset = sum(strike.action.hides_netdev for strike in s.round.strikes) > 1
        run(f"ip link set {s.netdev} netns {box}", may_fail=upset)
        run(f"ip -n {box} link set {s.netdev} up", may_fail=upset)
        s.linger()


def mtu(size: int) -> Callable[[Strike], None]:
    def action(s: Strike) -> None:
        s.command(f"ip link set {s.netdev} mtu {size}")
        s.linger()
    return action


def mac(s: Strike) -> None:
    tail = s.dice.randbytes(2).hex(":")
    s.command(f"ip link set {s.netdev} address 02:00:00:0{s.end}:{tail}")


def vlan(s: Strike) -> None:
    may_fail = s.round.may_hide_netdev(s.end) or s.round.has("link", s.end)
    ip(f"link add link {s.netdev} name vlan up type vlan id {s.dice.randint(2, 4094)}",
       f"address add 198.51.100.{s.end}/24 dev vlan", may_fail=may_fail)
    s.linger()
    ip("link delete vlan", may_fail=may_fail)


def link(s: Strike) -> None:
    s.command(f"ip link set {s.netdev} down")
    s.linger()
    s.command(f"ip link set {s.netdev} up")


def cable(s: Strike) -> None:
    model(f"link {s.end} down")
    s.linger()
    model(f"link {s.end} up")


def channels(s: Strike) -> None:
    for count in s.dice.choice((3, 4)), 1:
        count = min(count * engines(s.end), most_channels(s.end))
        s.command(f"ethtool -L {s.netdev} combined {count}")


def rings(s: Strike) -> None:
    s.command(f"ethtool -G {s.netdev} rx {s.dice.randint(128, 511)}")


# Programs

def kill(s: Strike) -> None:
    program = s.client("busy", s.end, 3)
    program.says("connected")
    s.linger()
    program.process.kill()
    program.finish(-signal.SIGKILL, *s.round.allowed_statuses)


def qp_reset(s: Strike) -> None:
    s.client("reset-in-pool", s.end, s.dice.randint(8, 24)).complete(*s.round.allowed_statuses)


def nvme_disconnect(s: Strike) -> None:
    s.delete_controller()


# The weights add up to less than 40, so 40 rounds deal every action at least twice.
ALL_ACTIONS = {
    "stalls": Action(unkind("stalls", 9), Harm.DELAY),
    "stuck": Action(unkind("stuck", 60), Harm.DELAY),
    "late-cid": Action(unkind("late-cid", 2), Harm.DELAY, 2),
    "slow-close": Action(unkind("slow-close", 0), Harm.DELAY, iwarp_only=True),
    "late-events": Action(unkind("late-events", 2), Harm.DELAY, 2),
    "drain": Action(unkind("drain", 1), Harm.NOTHING),
    "slow-flush": Action(unkind("slow-flush", 2), Harm.DELAY, 2),
    "unkind": Action(whole_profile, Harm.DELAY),
    "failing-qps": Action(failing_qps, Harm.DELAY),
    "lost-command": Action(lost_command, Harm.DEVICE, hides_netdev=True),
    "recovery": Action(recovery, Harm.DEVICE, hides_netdev=True),
    "unbind": Action(unbind, Harm.DEVICE, hides_netdev=True),
    "reload": Action(reload, Harm.DEVICE, both_ends=True),
    "move-device": Action(move_device, Harm.DEVICE),
    "move-netdev": Action(move_netdev, Harm.CONNECTIONS, hides_netdev=True, restarts_port=True),
    "mtu-up": Action(mtu(9000), Harm.CONNECTIONS, restarts_port=True),
    "mtu-down": Action(mtu(1400), Harm.CONNECTIONS, restarts_port=True),
    "mac": Action(mac, Harm.CONNECTIONS),
    "vlan": Action(vlan, Harm.NOTHING, 3),
    "link": Action(link, Harm.CONNECTIONS, restarts_port=True),
    "cable": Action(cable, Harm.CONNECTIONS),
    "channels": Action(channels, Harm.CONNECTIONS, restarts_port=True),
    "rings": Action(rings, Harm.CONNECTIONS, restarts_port=True),
    "kill": Action(kill, Harm.NOTHING, 4),
    "qp-reset": Action(qp_reset, Harm.NOTHING, 3),
    "nvme-disconnect": Action(nvme_disconnect, Harm.CONNECTIONS),
}
ACTIONS = {name: action for name, action in ALL_ACTIONS.items() if IWARP or not action.iwarp_only}


def deal(seed: int, actions: dict[str, Action]) -> Iterator[Round]:
    """Rounds of two or three actions from a shuffled deck.  Most of a round hits one adapter."""
    dice = random.Random(seed)
    deck: list[str] = []
    while True:
        hand: list[str] = []
        for _ in range(min(dice.choice((2, 3)), len(actions))):
            if set(deck) <= set(hand):
                cards = [name for name, action in actions.items() for _ in range(action.weight)]
                deck += dice.sample(cards, len(cards))
            hand.append(next(name for name in deck if name not in hand))
            deck.remove(hand[-1])
        dealt, target = Round(), dice.choice(ENDS)
        for name in hand:
            end = dice.choice((target, target, target, other(target)))
            dealt.strikes.append(
                Strike(name, actions[name], end, random.Random(dice.random()), dealt))
        yield dealt
