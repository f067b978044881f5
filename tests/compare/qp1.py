# SPDX-License-Identifier: GPL-2.0
"""Split the headers of a packet from QP 1 into named fields."""

# Names and widths in bits.
ETHERNET = (("dmac", 48), ("smac", 48), ("type", 16))
VLAN = (("priority", 3), ("dei", 1), ("id", 12), ("type", 16))
IPV4 = (("version", 4), ("ihl", 4), ("traffic_class", 8), ("length", 16), ("id", 16),
        ("fragment", 16), ("hop_limit", 8), ("next", 8), ("checksum", 16), ("source", 32),
        ("destination", 32))
GRH = (("version", 4), ("traffic_class", 8), ("flow_label", 20), ("length", 16), ("next", 8),
       ("hop_limit", 8), ("source", 128), ("destination", 128))
UDP = (("source_port", 16), ("port", 16), ("length", 16), ("checksum", 16))
BTH = (("opcode", 8), ("flags", 8), ("pkey", 16), ("qp", 32), ("ack", 8), ("psn", 24))
DETH = (("qkey", 32), ("qp", 32))


def decode(header):
    """Return the fields that are not zero, as the trace would give them."""
    fields = {}
    bits = "".join(f"{byte:08b}" for byte in header)

    def take(layer, layout):
        nonlocal bits
        for name, width in layout:
            value, bits = int(bits[:width], 2), bits[width:]
            if value:
                fields[f"{layer}.{name}"] = hex(value)

    take("eth", ETHERNET)
    if fields["eth.type"] == "0x8100":
        take("vlan", VLAN)
    ethertype = fields.get("vlan.type", fields["eth.type"])
    take("ip", IPV4 if ethertype == "0x800" else GRH)
    if ethertype != "0x8915":
        take("udp", UDP)
    take("bth", BTH)
    take("deth", DETH)
    return fields
