#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print the headers of each RoCE v2 or TCP frame in a capture, one a line.

tshark can do the same, but takes most of a minute to start in a guest.
"""

import struct
import sys

TCP, UDP, ROCE_PORT = 6, 17, 4791
FIRST_RESPONSE, ACKNOWLEDGE, LAST_RESPONSE, UD_SEND = 0x0D, 0x11, 0x12, 0x64
SEQUENCE_NAK = 0x60


def frames(path):
    with open(path, "rb") as capture:
        capture.read(24)
        while record := capture.read(16):
            yield capture.read(struct.unpack("=4I", record)[2])


# Each of these two returns the packet's kind, whether it reports a gap, and
# what it would share with a retransmission of itself.
def roce(udp):
    opcode = udp[8]
    if opcode == UD_SEND:
        return "cm", False, None
    if FIRST_RESPONSE <= opcode <= LAST_RESPONSE:
        return "data", opcode == ACKNOWLEDGE and udp[20] == SEQUENCE_NAK, None
    return "data", False, udp[13:16] + udp[17:20]


def tcp(segment):
    is_empty = len(segment) == (segment[12] >> 4) * 4 and not segment[13] & 3
    return "tcp", False, None if is_empty else segment[:8]


def describe(frame, seen):
    vlan = priority = flow = "none"
    ethertype, packet = int.from_bytes(frame[12:14]), frame[14:]
    if ethertype == 0x8100:
        tag, ethertype = struct.unpack_from("!2H", packet)
        vlan, priority, packet = tag & 0xFFF, tag >> 13, packet[4:]

    if ethertype == 0x0800:
        tclass, hops, protocol = packet[1], packet[8], packet[9]
        payload = packet[20:int.from_bytes(packet[2:4])]
    elif ethertype == 0x86DD:
        word = int.from_bytes(packet[:4])
        tclass, flow = word >> 20 & 0xFF, word & 0xFFFFF
        hops, protocol, payload = packet[7], packet[6], packet[40:]
    else:
        return None

    if protocol == TCP:
        kind, gap, identity = tcp(payload)
    elif protocol == UDP and int.from_bytes(payload[2:4]) == ROCE_PORT:
        kind, gap, identity = roce(payload)
    else:
        return None

    source = frame[6:12].hex(":")
    resent = identity is not None and (source, identity) in seen
    seen.add((source, identity))
    return (f"kind={kind} src={source} vlan={vlan} priority={priority} "
            f"tclass={tclass} hops={hops} flow={flow} "
            f"sport={int.from_bytes(payload[:2])} gap={int(gap)} "
            f"resent={int(resent)} bytes={len(frame)}")


def main():
    seen = set()
    lines = (describe(frame, seen) for frame in frames(sys.argv[1]))
    print("\n".join(filter(None, lines)))


if __name__ == "__main__":
    main()
