# SPDX-License-Identifier: GPL-2.0
"""Tell the register writes that a driver decides from those that timing does."""

from collections import defaultdict

INTERRUPTS = ("register igu_ack", "register cnq_consumer", "register eq_consumer")
# Ethernet's receive producers are in this processor's memory, and nothing of RDMA's.
MSTORM_RAM = range(0x1d00000, 0x1d80000)
ILT_ADDRESS_BITS = 52
IGU_ENABLE = "0"


def depends_on_timing(record):
    """interrupts() compares what an interrupt writes, however many there are."""
    return (record.name in INTERRUPTS or
            (record.name == "register storm_ram" and int(record.fields["offset"], 0) in MSTORM_RAM))


def ilt_entry(value):
    """The entry without its page's address."""
    return hex(int(value.lstrip("@"), 16) >> ILT_ADDRESS_BITS)


def interrupts(records):
    """Return each distinct series of writes with which a CNQ's interrupt was handled.

    The guest has one CPU, so handlers do not overlap.  The CNQs' status blocks are those that
    loading the driver sets up.
    """
    blocks = {(record.fields["adapter"], record.fields["index"])
              for record in records if record.name == "register cau_sb_address"}
    if not blocks:
        return set()
    found, pending = set(), defaultdict(list)
    for record in records:
        fields = dict(record.fields)
        adapter = fields.pop("adapter")
        if record.name == "register cnq_consumer":
            pending[adapter].append(f"cnq_consumer({fields['index']})")
        elif record.name == "register igu_ack" and (adapter, fields["index"]) in blocks:
            del fields["sb_index"]
            pending[adapter].append(f"igu_ack({','.join(map(':'.join, fields.items()))})")
            if fields["enable_int"] == IGU_ENABLE:
                found.add(f"{adapter}:{'+'.join(pending.pop(adapter))}")
    return found | {f"{adapter}:{'+'.join(writes)}" for adapter, writes in pending.items()}
