#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Talk to adapter 1's QP1 from the peer, in hand-made RoCE v2 frames.

Neither the RDMA core nor the model builds or reads these frames, and they can
be wrong in ways that no MAD library allows.  Run it in the peer's network
namespace with the initial one's sysfs.  Prints KTAP.
"""

import argparse
import socket
import struct
import subprocess
import sys
import time
import traceback
import zlib
from pathlib import Path

PEER_IP, ADAPTER_IP = "192.0.2.100", "192.0.2.1"
PEER_QPN = 0x123456
ROCE_PORT = 4791
GSI_QKEY = 0x80010000
SO_RCVBUFFORCE = 33
PATIENCE = 30

PERF_CLASS, VENDOR_CLASS = 0x04, 0x09
GET, SET, REPORT, GET_RESP = 0x01, 0x02, 0x06, 0x81
CLASS_PORT_INFO, COUNTERS, COUNTERS_EXT = 0x01, 0x12, 0x1D


def ip_checksum(header):
    total = sum(struct.unpack("!10H", header))
    total = (total & 0xFFFF) + (total >> 16)
    return ~(total + (total >> 16)) & 0xFFFF


def icrc(packet):
    masked = bytearray(packet)
    for variant in (1, 8, 10, 11, 26, 27, 32):
        masked[variant] = 0xFF
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))


def mac_of(text):
    return bytes.fromhex(text.strip().replace(":", ""))


class Peer:
    def __init__(self, device, patience):
        self.port = Path("/sys/class/infiniband", device, "ports/1")
        self.sock = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.sock.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 25)
        self.sock.bind(("peer0", 0x0800))
        self.sock.settimeout(patience)
        adapter_mac = mac_of(Path("/sys/class/net/eth1/address").read_text())
        self.ethernet = adapter_mac + self.sock.getsockname()[4] + b"\x08\x00"
        self.tid = 0

    def mad(self, method, attr, select=0, port=1, mgmt_class=PERF_CLASS,
            version=1):
        self.tid += 1
        header = struct.pack("!4B4xQH6x", 1, mgmt_class, version, method,
                             self.tid, attr)
        data = struct.pack("!xBH", port, select)
        return (header + bytes(40) + data).ljust(256, b"\0")

    def send(self, payload, good_icrc=True):
        pad = -len(payload) % 4
        payload += bytes(pad)
        length = 8 + 12 + 8 + len(payload) + 4
        ip = bytearray(struct.pack(
            "!BxH2xHBB2x4s4s", 0x45, 20 + length, 0x4000, 64, 17,
            socket.inet_aton(PEER_IP), socket.inet_aton(ADAPTER_IP)))
        struct.pack_into("!H", ip, 10, ip_checksum(ip))
        udp = struct.pack("!3H2x", 0xC000, ROCE_PORT, length)
        bth_deth = struct.pack("!BBH4I", 0x64, pad << 4, 0xFFFF, 1, self.tid,
                               GSI_QKEY, PEER_QPN)
        packet = bytes(ip) + udp + bth_deth + payload
        crc = icrc(packet if good_icrc else packet + b"?")
        self.sock.send(self.ethernet + packet + crc)

    def receive(self):
        while True:
            packet = self.sock.recv(2048)[14:]
            if packet[9] == 17 and packet[22:24] == ROCE_PORT.to_bytes(2):
                break
        assert ip_checksum(packet[:20]) == 0
        assert packet[-4:] == icrc(packet[:-4])
        assert int.from_bytes(packet[32:36]) == PEER_QPN
        assert packet[40:48] == struct.pack("!2I", GSI_QKEY, 1)
        assert len(packet) == 48 + 256 + 4
        return packet[48:-4]

    def ask(self, request, status=0, method=GET_RESP):
        """Return the attribute in the next MAD, which must be the answer."""
        self.send(request)
        reply = self.receive()
        assert reply[8:18] == request[8:18], reply[:24].hex()
        assert reply[3:6] == struct.pack("!BH", method, status), reply[:6]
        return reply[64:]

    def counter(self, name):
        return int((self.port / name).read_text())

    def await_counter(self, name, want):
        await_value(lambda: self.counter(name), want)


def model(line):
    return subprocess.check_output(["fastlinq-ctl", line], text=True)


def frames_offered():
    stats = dict(word.split("=") for word in model("stats 1").split()[1:])
    return int(stats["ll2_received"]) + int(stats["ll2_discarded"])


def await_value(read, want):
    deadline = time.monotonic() + PATIENCE
    while (got := read()) != want:
        assert time.monotonic() < deadline, f"got {got}, want {want}"
        time.sleep(0.05)


def class_port_info(peer):
    """ClassPortInfo offers the extended counters"""
    assert peer.ask(peer.mad(GET, CLASS_PORT_INFO))[:4] == b"\1\1\2\0"


def counters_match_sysfs(peer):
    """both counter attributes agree with sysfs"""
    names = "xmit_data", "rcv_data", "xmit_packets", "rcv_packets"
    want = tuple(peer.counter(f"counters/port_{name}") for name in names)
    assert all(want) == (peer.port / "hw_counters/tx_pkts").exists(), want
    assert struct.unpack_from("!4I", peer.ask(peer.mad(GET, COUNTERS)),
                              24) == want
    assert struct.unpack_from("!4Q", peer.ask(peer.mad(GET, COUNTERS_EXT)),
                              8) == want


def set_clears_selected(peer):
    """a damaged packet is counted, and a Set clears that but not in sysfs"""
    errors = peer.counter("counters/port_rcv_errors")
    shown = int.from_bytes(peer.ask(peer.mad(GET, COUNTERS))[8:10])
    peer.send(peer.mad(GET, COUNTERS), good_icrc=False)
    peer.await_counter("counters/port_rcv_errors", errors + 1)
    before = peer.ask(peer.mad(GET, COUNTERS))
    assert int.from_bytes(before[8:10]) == shown + 1

    after = peer.ask(peer.mad(SET, COUNTERS, select=0x0008))
    assert after[4:] == before[4:8] + b"\0\0" + before[10:]
    assert peer.counter("counters/port_rcv_errors") == errors + 1


def errors_add_up(peer):
    """port_rcv_errors is the sum of the counters that the manual names"""
    parts = [*peer.port.glob("hw_counters/rx_icrc_errors"),
             *peer.port.glob("hw_counters/qp1_rx_*_errors")]
    want = sum(int(part.read_text()) for part in parts)
    assert want
    assert peer.counter("counters/port_rcv_errors") == want


def set_leaves_sysfs(peer):
    """a Set of every counter takes none in sysfs back"""
    files = sorted((peer.port / "counters").iterdir())
    before = [int(file.read_text()) for file in files]
    assert any(before)
    for attr in COUNTERS, COUNTERS_EXT:
        peer.ask(peer.mad(SET, attr, select=0xFFFF))
    for file, was in zip(files, before):
        assert int(file.read_text()) >= was, file


def refusals(peer):
    """unsupported requests get the status that names the cause"""
    peer.ask(peer.mad(GET, COUNTERS, version=2), status=0x04)
    peer.ask(peer.mad(REPORT, COUNTERS), status=0x08, method=0x86)
    peer.ask(peer.mad(GET, 0x7777), status=0x0C)
    peer.ask(peer.mad(GET, COUNTERS, port=2), status=0x1C)
    # This answer is the MAD layer's, so the request was passed through.
    peer.ask(peer.mad(GET, COUNTERS, mgmt_class=VENDOR_CLASS), status=0x0C)


def unanswered(peer):
    """responses, and requests cut short at any length, get no answer"""
    drops = peer.counter("hw_counters/qp1_rx_length_errors")
    peer.send(peer.mad(GET_RESP, COUNTERS))
    # The driver answers the first class, and the MAD layer the second.
    for mgmt_class in PERF_CLASS, VENDOR_CLASS:
        for length in range(256):
            peer.send(peer.mad(GET, COUNTERS, mgmt_class=mgmt_class)[:length])
        class_port_info(peer)
    peer.await_counter("hw_counters/qp1_rx_length_errors", drops + 2 * 256)


def oversized(peer):
    """oversized datagrams use up no receive buffers"""
    drops = peer.counter("hw_counters/qp1_rx_length_errors")
    for _ in range(queue_depth() // 128 + 1):
        for _ in range(128):
            peer.send(peer.mad(GET, COUNTERS) + bytes(4))
        drops += 128
        class_port_info(peer)
    peer.await_counter("hw_counters/qp1_rx_length_errors", drops)


def queue_depth():
    parameters = Path("/sys/module/ib_core/parameters")
    return int((parameters / "recv_queue_size").read_text())


def full_ring(peer):
    """fault 27: a whole ring of MADs in one batch is answered"""
    depth, excess = queue_depth(), 10
    dropped = "hw_counters/qp1_rx_no_buffer"
    has_counter = (peer.port / dropped).exists()
    drops = peer.counter(dropped) if has_counter else 0
    first = peer.tid + 1
    offered = frames_offered()

    model("set ll2-no-buffer drop")
    model("ll2 1 hold")
    try:
        for _ in range(depth + excess):
            peer.send(peer.mad(GET, CLASS_PORT_INFO))
        await_value(frames_offered, offered + depth + excess)
        if has_counter:
            peer.await_counter(dropped, drops + excess)
    finally:
        model("ll2 1 release")
        model("set ll2-no-buffer wait")

    for answered in range(depth):
        try:
            assert int.from_bytes(peer.receive()[8:16]) == first + answered
        except TimeoutError as error:
            error.add_note(f"{answered} of {depth} answered")
            raise
    class_port_info(peer)


CASES = (class_port_info, counters_match_sysfs, set_clears_selected,
         set_leaves_sysfs, refusals, unanswered, oversized, errors_add_up,
         full_ring)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True, help="adapter 1's name")
    parser.add_argument("--patience", type=int, default=PATIENCE,
                        help="seconds to wait for an answer")
    parser.add_argument("cases", nargs="*", help="default: all")
    args = parser.parse_args()
    cases = [c for c in CASES if not args.cases or c.__name__ in args.cases]

    print(f"KTAP version 1\n1..{len(cases)}")
    failures = 0
    for number, case in enumerate(cases, 1):
        peer = Peer(args.device, args.patience)
        try:
            case(peer)
            print(f"ok {number} {case.__doc__}")
        except (AssertionError, OSError):
            failures += 1
            for line in traceback.format_exc().splitlines():
                print("#", line)
            print(f"not ok {number} {case.__doc__}")
        peer.sock.close()
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
