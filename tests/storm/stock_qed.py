# SPDX-License-Identifier: GPL-2.0
"""What only patches/qed can cure, and how the storm lives with each of them on stock qed."""
from typing import NamedTuple

from guest import STOCK_QED


class Fault(NamedTuple):
    symptom: str
    after: tuple[str, ...]  # all of these must have happened on one adapter
    reload: bool = False    # the storm then reloads qedr
    report: str = ""        # a kernel report that is then allowed


FAULTS = (
    Fault("The RDMA device does not return after a recovery", ("recovery",), reload=True),
    Fault("A recovery leaks the DMA memory of QPs and endpoints, which an unbind then reports",
          ("recovery", "unbind"),
          report="DMA-API: .* pending DMA allocations|WARNING: .* dma_debug_device_change"),
)


def faults(*events: str) -> list[Fault]:
    return [fault for fault in FAULTS if STOCK_QED and set(fault.after) <= set(events)]
