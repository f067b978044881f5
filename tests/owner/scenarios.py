# SPDX-License-Identifier: GPL-2.0
"""An owner's scenarios, each on the storm's bench and followed by the storm's checks.

Usage: scenarios.py RESULTS [ERE]

Runs those that match and have no line in RESULTS yet, up to the first that fails.  A line
is "TITLE<tab>pass" or "TITLE<tab>FAIL<tab>WHY", and a title's last line counts.
"""
import mmap
import os
import random
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

from actions import ALL_ACTIONS, Action, Harm, Round, Strike, namespace
from bench import TARGET, Bench
from guest import (IWARP, PORT, Failure, Program, address, child, model, other, require, run,
                   within)

HOST = other(TARGET)


def move_if_allowed(s: Strike) -> None:
    """A refusal that does no harm passes."""
    try:
        ALL_ACTIONS["move-device"].run(s)
    except Failure as failure:
        if "not support" not in str(failure):
            raise


def pod(s: Strike) -> None:
    """The device stays in the pod under its name, and works there."""
    def works(after: str) -> None:
        def has_device() -> bool:
            return run(f"ip netns exec pod ibv_devinfo -d pod{s.end}", may_fail=True)

        time.sleep(2)  # qede tells the RDMA driver later, and nothing tells us
        require(within(20, has_device), f"the pod has no device after {after}")
        run(f"ip neighbour flush dev eth{other(s.end)}")
        server = Program("serve", address(s.end), PORT, namespace="pod")
        require(server.says("listening"), f"after {after}: {server.last_line}")
        Program.client("once", other(s.end), patience=20).complete()
        server.finish()

    with namespace("pod"):
        run(f"rdma dev set {getattr(child(s.end, 'infiniband'), 'name')} name pod{s.end}")
        run(f"ip link set {s.netdev} netns pod")
        run(f"ip -n pod address add {address(s.end)}/24 dev {s.netdev}")
        run(f"ip -n pod link set {s.netdev} up")
        run(f"rdma dev set pod{s.end} netns pod")
        for change in "mtu 9000", "mtu 1500", "address 02:00:00:00:41:02":
            run(f"ip -n pod link set {s.netdev} {change}")
            works(change)


def overflow_after_bursts(s: Strike) -> None:
    """After so many, a replayed producer of 0 is ahead of the queue and not behind it."""
    client = s.client("bursts", s.end, (1 << 15) + 200)
    require(client.says("sent"), client.last_line)
    model(f"doorbell-overflow {s.end} drop=0")
    require(within(30, lambda: s.log.count("Executing doorbell recovery")), "qed replayed nothing")
    time.sleep(1)  # it says nothing when it has finished
    client.prompt()
    client.complete()


def unbind_in_stall(s: Strike) -> None:
    """The host's goodbye to its target must get through, however late."""
    model(f"ramrod {s.end} destroy_qp stall ms=7000")
    ALL_ACTIONS["unbind"].run(s)
    require(not s.log.count("nvme.*timeout"), "an NVMe command timed out")


def zero_based(s: Strike) -> None:
    s.client("once", s.end, "zero-based").complete()


def read_together(s: Strike, readers: int, size: int) -> None:
    Path("/sys/block/sda/queue/max_sectors_kb").write_text(str(size >> 10))
    disk = os.open("/dev/sda", os.O_RDONLY | os.O_DIRECT)
    sizes: list[int] = []
    threads = [threading.Thread(target=lambda n=n: sizes.append(
        os.preadv(disk, [mmap.mmap(-1, size)], n * size))) for n in range(readers)]
    model("wire delay=20")
    for thread in threads:
        thread.start()
    within(10, lambda: int(Path("/sys/block/sda/inflight").read_text().split()[0]) >= readers - 2)
    time.sleep(2)  # for the target to queue its answers
    model("wire delay=0")
    require(not s.log.count("isert.*fail"), "isert could not post its work")
    for thread in threads:
        thread.join()
    require(sizes == [size] * readers, "a read failed")
    os.close(disk)


def large_iser_reads(s: Strike) -> None:
    """The link is slower than the target's disk, so its send queue fills."""
    script = f"{Path(__file__).parent}/iser.sh"
    require(not subprocess.run([script, "up"]).returncode, "cannot log in")
    read_together(s, 40, 2 << 20)
    require(not subprocess.run([script, "down"]).returncode, "cannot log out")


class Scenario(NamedTuple):
    title: str
    action: Action | str
    end: int = TARGET
    idle: bool = False
    applies: bool = True
    seconds: int = 60
    grows_cq_pool: bool = False  # the RDMA core keeps such CQs until the device goes


# Those that leave something changed come last.
SCENARIOS = (
    Scenario("Raise the MTU under an NVMe-oF listener", "mtu-up", idle=True),
    Scenario("Lower the MTU under an NVMe-oF listener", "mtu-down", idle=True),
    Scenario("Take the link down and up", "link"),
    Scenario("Add and delete a VLAN", "vlan"),
    Scenario("ethtool -L", "channels"),
    Scenario("Kill a program under traffic", "kill", HOST),
    Scenario("Register a zero-based MR", Action(zero_based, Harm.NOTHING), HOST),
    Scenario("QPs fail together in a stall", "failing-qps"),
    Scenario("Doorbells overflow after DPM bursts", Action(overflow_after_bursts, Harm.NOTHING),
             HOST, applies=not IWARP, seconds=150),
    Scenario("A close takes 45 s", "slow-close", HOST, applies=IWARP, seconds=150),
    Scenario("Move the netdev to a namespace", "move-netdev"),
    Scenario("Move the device to a namespace", Action(move_if_allowed, Harm.DEVICE)),
    Scenario("Reload with an idle TCP connection", "reload", idle=True, applies=IWARP),
    Scenario("Reload", "reload", idle=True, applies=not IWARP),
    Scenario("Unbind under I/O", "unbind", HOST),
    Scenario("Unbind while a command is slow", Action(unbind_in_stall, Harm.DEVICE), HOST),
    Scenario("Reset a QP in a pool", "qp-reset", HOST),
    Scenario("Firmware asks for a drain", "drain", HOST),
    Scenario("Change the MAC address", "mac"),
    Scenario("Recovery under I/O", "recovery", HOST, seconds=90 if IWARP else 45),
    Scenario("Give the device to a pod", Action(pod, Harm.DEVICE), idle=True),
    Scenario("Large iSER reads", Action(large_iser_reads, Harm.NOTHING), seconds=120,
             grows_cq_pool=True),
)


def main(results: Path, wanted: str = "") -> None:
    def record(*fields: str) -> None:
        with results.open("a") as file:
            print(*fields, sep="\t", file=file)

    def failed(why: str) -> None:
        print(f"{title}: {why}", flush=True)
        if title:
            record(title, "FAIL", why)

    title, bench = "", None
    seen = {line.partition("\t")[0] for line in results.read_text().splitlines()}
    for scenario in SCENARIOS:
        if not scenario.applies or scenario.title in seen or not re.search(wanted, scenario.title):
            continue
        bench = bench or Bench(1, failed)
        title, this = scenario.title, Round(idle=scenario.idle)
        name = scenario.action if isinstance(scenario.action, str) else "the scenario"
        action = ALL_ACTIONS.get(name, scenario.action)
        assert isinstance(action, Action)
        this.strikes.append(Strike(name, action, scenario.end, random.Random(1), this))
        if scenario.grows_cq_pool:
            bench.baseline = {name: n for name, n in bench.baseline.items() if "cqs" not in name}
        record(title, "FAIL", "the guest crashed")
        bench.play(this, title, scenario.seconds)
        record(title, "pass")
    results.with_suffix(".complete").touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
