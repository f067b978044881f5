#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The verbs calls of qed-patches.sh.  Usage: qed_probes.py PROBE ARGUMENT..."""
import ctypes
import errno
import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyverbs.cm_enums as cm
import pyverbs.enums as e
from pyverbs.addr import AHAttr, GlobalRoute
from pyverbs.cmid import AddrInfo, CMID
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.pyverbs_error import PyverbsRDMAError
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttrEx
from pyverbs.wr import RecvWR, SendWR, SGE
from pyverbs.xrcd import XRCD, XRCDInitAttr

QP_TYPES = (e.IBV_QPT_RC, e.IBV_QPT_XRC_SEND, e.IBV_QPT_XRC_RECV)


def control(line):
    subprocess.run(["fastlinq-ctl", line], check=True, stdout=sys.stderr)


def wait_until(condition, what):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end, f"not within 60 s: {what}"
        time.sleep(0.05)


class Port:
    """Makes RoCE QPs, and connects each to itself."""

    def __init__(self, device, gid_index):
        self.context = Context(name=device)
        self.pd, self.cq = PD(self.context), CQ(self.context, 4)
        self.xrcd = XRCD(self.context, XRCDInitAttr(
            e.IBV_XRCD_INIT_ATTR_FD | e.IBV_XRCD_INIT_ATTR_OFLAGS, os.O_CREAT, -1))
        self.route = GlobalRoute(dgid=self.context.query_gid(1, int(gid_index)),
                                 sgid_index=int(gid_index))

    def create(self, qp_type=e.IBV_QPT_RC):
        if qp_type == e.IBV_QPT_XRC_RECV:
            return QP(self.context, QPInitAttrEx(
                qp_type=qp_type, xrcd=self.xrcd, comp_mask=e.IBV_QP_INIT_ATTR_XRCD))
        receives = int(qp_type == e.IBV_QPT_RC)
        return QP(self.context, QPInitAttrEx(
            qp_type=qp_type, pd=self.pd, scq=self.cq, rcq=self.cq if receives else None,
            cap=QPCap(1, receives, 1, receives), comp_mask=e.IBV_QP_INIT_ATTR_PD))

    def move(self, qp, states):
        """`states` is like "init rtr"."""
        attr = QPAttr()
        attr.dest_qp_num = qp.qp_num
        attr.path_mtu = e.IBV_MTU_1024
        attr.ah_attr = AHAttr(is_global=1, gr=self.route)
        for state in states.split():
            if state in ("err", "reset"):
                attr.qp_state = getattr(e, f"IBV_QPS_{state.upper()}")
                qp.modify(attr, e.IBV_QP_STATE)
            else:
                getattr(qp, f"to_{state}")(attr)

    def carries_a_message(self, qp):
        mr = MR(self.pd, 8, e.IBV_ACCESS_LOCAL_WRITE)
        mr.write(b"ping", 4)
        qp.post_recv(RecvWR(num_sge=1, sg=[SGE(mr.buf + 4, 4, mr.lkey)]))
        qp.post_send(SendWR(num_sge=1, sg=[SGE(mr.buf, 4, mr.lkey)]))
        wait_until(lambda: mr.read(4, 4) == b"ping", "the message")


def number_is_reused(port, qp_type, states):
    """qed hands out the lowest free id, so a new number means a leak."""
    numbers = []
    for _ in range(4):
        qp = port.create(qp_type)
        port.move(qp, states)
        numbers.append(qp.qp_num)
        qp.close()
    assert len(set(numbers)) == 1, f"QP numbers {[hex(n) for n in numbers]}"


def unmodified_qp(*port):
    number_is_reused(Port(*port), e.IBV_QPT_RC, "")


def xrc_initiator(*port):
    number_is_reused(Port(*port), e.IBV_QPT_XRC_SEND, "init")


def reset_keeps_number(*where):
    port = Port(*where)
    for qp_type, states in itertools.product(QP_TYPES, ("init", "init rtr", "init rtr rts")):
        qp = port.create(qp_type)
        for _ in range(3):
            port.move(qp, f"{states} err reset")
            other = port.create()
            assert other.qp_num != qp.qp_num, f"two QPs have the number {qp.qp_num:#x}"
            other.close()
        qp.close()


def numbers_return(*where):
    """From every state, though not before firmware has let go of them."""
    port = Port(*where)
    histories = list(itertools.product(QP_TYPES, (
        "", "init", "init err", "init err reset", "init rtr", "init rtr err reset",
        "init rtr rts", "init rtr rts err reset", "init rtr rts err reset init")))

    def numbers_after(states):
        qps = [port.create(qp_type) for qp_type, _ in histories]
        for qp, history in zip(qps, states):
            port.move(qp, history)
        numbers = {qp.qp_num for qp in qps}
        for qp in qps:
            qp.close()
        return numbers

    first = numbers_after(history for _, history in histories)
    numbers_after(itertools.repeat("init rtr rts"))
    wait_until(lambda: numbers_after([]) == first, "the first numbers again")


def reconnect(*where):
    port = Port(*where)
    qps = [port.create(qp_type) for qp_type in QP_TYPES]
    for states in ("init rtr rts err reset", "init rtr rts err reset", "init rtr rts"):
        for qp in qps:
            port.move(qp, states)
    port.carries_a_message(qps[0])


def reconnect_unreleased(*where):
    """qed does not look at the code with which firmware refuses a DESTROY_QP."""
    port = Port(*where)
    qp = port.create()
    control("ramrod 1 destroy_qp fail")
    port.move(qp, "init rtr err reset init")
    try:
        port.move(qp, "rtr")
    except PyverbsRDMAError as error:
        assert error.error_code == errno.ETIME, error
    else:
        raise AssertionError("connected on an id that firmware still has")


def threads_in(function):
    return sum(function in stack.read_text() for stack in Path("/proc/self/task").glob("*/stack"))


def stuck_together(device, until):
    """Far more ramrods are stuck than qed has PTTs.  pyverbs would hold the interpreter's lock."""
    count = 48
    verbs = ctypes.CDLL("libibverbs.so.1")
    pointer = ctypes.c_void_p
    for name in "get_device_list", "open_device", "alloc_pd", "reg_mr":
        getattr(verbs, f"ibv_{name}").restype = pointer
    verbs.ibv_get_device_name.restype = ctypes.c_char_p
    devices = ctypes.cast(verbs.ibv_get_device_list(None), ctypes.POINTER(pointer))
    ours = next(pointer(each) for each in devices
                if verbs.ibv_get_device_name(pointer(each)).decode() == device)
    pd = pointer(verbs.ibv_alloc_pd(pointer(verbs.ibv_open_device(ours))))
    buffer = ctypes.create_string_buffer(1)
    regions = [pointer(verbs.ibv_reg_mr(pd, buffer, ctypes.c_size_t(1), 0)) for _ in range(count)]

    control(f"ramrod 1 deregister_mr stall count={count}")
    with ThreadPoolExecutor(count) as pool:
        results = pool.map(verbs.ibv_dereg_mr, regions)
        wait_until(lambda: threads_in("qed_ptt_acquire"), "a wait for a PTT")
        if until == "all-have-tried":
            wait_until(lambda: not threads_in("qed_ptt_acquire"), "the end of those waits")
        control("ramrod 1 release")
        errors = [errno.errorcode[result] for result in results if result]
    assert not errors, f"{len(errors)} deregistrations gave {errors[0]}"


def deregister(device, *fault):
    """Print what deregistration gives once the model has been told `fault`."""
    mr = MR(PD(Context(name=device)), 4096, e.IBV_ACCESS_LOCAL_WRITE)
    control(" ".join(fault))
    try:
        mr.close()
        print("done")
    except PyverbsRDMAError:
        print("refused")


def hold_regions(device, count):
    """Say when `count` regions exist, and keep them until killed."""
    pd = PD(Context(name=device))
    regions = [MR(pd, 1, 0) for _ in range(int(count))]
    print(len(regions), flush=True)
    signal.pause()


def listen_and_close(address, port, seconds):
    info = AddrInfo(src=address, src_service=port, port_space=cm.RDMA_PS_TCP,
                    flags=cm.RAI_PASSIVE)
    end = time.monotonic() + int(seconds)
    for i in itertools.takewhile(lambda i: i < 100 or time.monotonic() < end, itertools.count()):
        listener = CMID(creator=info)
        listener.listen(1)
        time.sleep(i % 5 / 1000)
        listener.close()


def send_syns(address, port):
    while True:
        with socket.socket() as client:
            client.setblocking(False)
            client.connect_ex((address, int(port)))
            time.sleep(0.001)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
