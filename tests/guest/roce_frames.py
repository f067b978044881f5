#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print the headers of each RoCE v2 frame in a capture, one frame a line.

tshark can do the same, but takes most of a minute to start in a guest.
"""

import struct
import sys

ACKNOWLEDGE, UD_SEND = 0x11, 0x64
SEQUENCE_NAK = 0x60


def frames(path):
    with open(path, "rb") as capture:
        capture.read(24)
        while record := capture.read(16):
            yield capture.read(struct.unpack("=4I", record)[2])


def describe(frame):
    vlan = priority = flow = "none"
    ethertype, packet = int.from_bytes(frame[12:14]), frame[14:]
    if ethertype == 0x8100:
        tag, ethertype = struct.unpack_from("!2H", packet)
        vlan, priority, packet = tag & 0xFFF, tag >> 13, packet[4:]

    if ethertype == 0x0800 and packet[9] == 17:
        tclass, hops, udp = packet[1], packet[8], packet[20:]
    elif ethertype == 0x86DD and packet[6] == 17:
        word = int.from_bytes(packet[:4])
        tclass, flow = word >> 20 & 0xFF, word & 0xFFFFF
        hops, udp = packet[7], packet[40:]
    else:
        return None

    sport, dport = struct.unpack_from("!2H", udp)
    if dport != 4791:
        return None
    opcode, psn = udp[8], int.from_bytes(udp[17:20])
    gap = opcode == ACKNOWLEDGE and udp[20] == SEQUENCE_NAK
    return (f"kind={'cm' if opcode == UD_SEND else 'data'} "
            f"src={frame[6:12].hex(':')} vlan={vlan} priority={priority} "
            f"tclass={tclass} hops={hops} flow={flow} sport={sport} "
            f"gap={int(gap)} psn={psn} bytes={len(frame)}")


if __name__ == "__main__":
    for line in filter(None, map(describe, frames(sys.argv[1]))):
        print(line)
