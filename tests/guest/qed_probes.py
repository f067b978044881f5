#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The verbs calls of qed-patches.sh.  Usage: qed_probes.py PROBE ARGUMENT..."""
import itertools
import signal
import socket
import subprocess
import sys
import time

import pyverbs.cm_enums as cm
import pyverbs.enums as e
from pyverbs.cmid import AddrInfo, CMID
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.pyverbs_error import PyverbsRDMAError
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttrEx


def number_is_reused(device, qp_type, to_init):
    """qed hands out the lowest free id, so a new number means a leak."""
    context = Context(name=device)
    pd, cq = PD(context), CQ(context, 4)
    receives = int(qp_type == e.IBV_QPT_RC)
    numbers = []
    for _ in range(4):
        qp = QP(context, QPInitAttrEx(
            qp_type=qp_type, pd=pd, scq=cq, rcq=cq if receives else None,
            cap=QPCap(1, receives, 1, receives), comp_mask=e.IBV_QP_INIT_ATTR_PD))
        if to_init:
            qp.to_init(QPAttr())
        numbers.append(qp.qp_num)
        qp.close()
    assert len(set(numbers)) == 1, f"QP numbers {[hex(n) for n in numbers]}"


def unmodified_qp(device):
    number_is_reused(device, e.IBV_QPT_RC, to_init=False)


def xrc_initiator(device):
    number_is_reused(device, e.IBV_QPT_XRC_SEND, to_init=True)


def deregister(device, *fault):
    """Print what deregistration gives once the model has been told `fault`."""
    mr = MR(PD(Context(name=device)), 4096, e.IBV_ACCESS_LOCAL_WRITE)
    subprocess.run(["fastlinq-ctl", *fault], check=True, stdout=sys.stderr)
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
