# SPDX-License-Identifier: GPL-2.0
"""Read the model's trace, and take out what differs between two runs of one driver."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import qp1
import registers

# What a driver tells the adapter.  Ramrods in capitals are Ethernet's, but for QP 1's queues.
COMPARED = re.compile(r"ramrod ([a-z]|LL2_)|wqe |doorbell (?!ll2)|ll2 |register ")
ROCE_QPN_BASE = 0xff0000

# Fields that hold an id, and the kind of object.  The first names the record's subject.
# A zero is left out of the trace, so each must be listed where it occurs.
ID_FIELDS = {
    r"ramrod (create|destroy)_cq": {"cid": "cq"},
    r"ramrod (de)?register_mr": {"itid": "mr"},
    r"ramrod \w+_srq": {"srq_id.srq_idx": "srq"},
    r"ramrod (\w+_qp|tcp_offload|mpa_\w+|abort\w+)": {"cid": "qp"},
    r"wqe srq_recv": {"srq": "srq"},
    r"wqe (?!srq_recv)\w+": {"icid": "qp"},
    r"doorbell (sq|dpm|rq|rq-flags)": {"icid": "qp", "dpi": "dpi"},
    r"doorbell cq": {"icid": "cq", "dpi": "dpi"},
    r"ramrod create_(cq|qp)": {"dpi": "dpi"},
    r"ramrod register_mr": {"pd": "pd"},
    r"ramrod create_srq": {"pd_id": "pd"},
    r"ramrod mpa_offload": {"tcp_cid": "qp"},
}
# These give their subject's id a new meaning.
CREATES = re.compile(r"ramrod (create_(cq|srq)|register_mr|tcp_offload)$")
KEY = re.compile(r"(^|\.)(l_key|r_key|l_key_lo|inv_l_key)$")
# qed's own bookkeeping, which depends on how often an id has been used.
IGNORED = {"toggle_bit"}
# Where a record went.  It is compared only with those that went there too.
PLACE = ("adapter", "engine")
# Drawn at random by the connection managers.
RANDOM = re.compile(r"tcp\.(local|remote)_port")
RANDOM_IN_CM = re.compile(r"initial_psn")
# All that an iWARP abort says, besides its QP.
ABORT = {"transition_to_state": "0x2", "flags.state_trans_en": "0x1"}


@dataclass
class Record:
    name: str
    fields: dict


def read_scenarios(lines):
    """Yield the name and records of each part of the trace that follows a mark."""
    name, records = None, []
    for line in lines:
        kind, what, *words = line.split()
        if kind == "mark":
            if name:
                yield name, records
            name, records = what, []
        elif COMPARED.match(line):
            records.append(Record(f"{kind} {what}", dict(word.split("=") for word in words)))


class Names:
    """Calls the objects of one scenario qp0, qp1, cq0, ... in order of appearance."""

    def __init__(self, roce):
        self.roce = roce
        self.names = {}
        self.counts = Counter()

    def of(self, adapter, kind, number, new=False):
        half = ""
        if kind == "dpi" and not number:
            return "kernel"
        if kind == "cq" and not new and (adapter, kind, number) not in self.names:
            return "older-cq"
        if kind == "qp" and self.roce:
            half = ".requester" if number % 2 else ".responder"
            number -= number % 2
        if new or (adapter, kind, number) not in self.names:
            self.names[adapter, kind, number] = f"{kind}{self.counts[adapter, kind]}"
            self.counts[adapter, kind] += 1
        return self.names[adapter, kind, number] + half

    def of_key(self, adapter, key):
        """A key that names no region stays as it is."""
        if (adapter, "mr", key >> 8) not in self.names:
            return hex(key)
        return f"{self.of(adapter, 'mr', key >> 8)}+{key & 0xff}"


def id_fields(record, roce):
    found = {}
    for pattern, fields in ID_FIELDS.items():
        if re.fullmatch(pattern, record.name):
            found |= fields
    fields = record.fields
    if record.name == "ramrod create_qp":
        xrc_target = "flags.xrc_flag" in fields and int(fields["cid"], 0) % 2 == 0
        if not roce:
            found |= {"pd": "pd", "cq_cid_for_sq": "cq", "cq_cid_for_rq": "cq"}
        elif not xrc_target:
            found |= {"pd": "pd", "cq_cid": "cq"}
        if "flags.srq_flg" in fields:
            found["srq_id.srq_idx"] = "srq"
    if record.name == "ramrod create_srq" and "flags.xrc_flag" in fields:
        found["xrc_srq_cq_cid"] = "cq"
    return found


def normalise_value(scenario, record, names, field, value):
    adapter = record.fields["adapter"]
    if value.startswith("#"):
        return "handle"
    if record.name == "register ilt" and field == "value":
        return registers.ilt_entry(value)
    if field == "wr_id":
        return hex(int(value[1:], 16))
    if value.startswith("@"):
        return f"page+{int(value[1:], 16) % 4096}"
    if RANDOM.match(field) or (RANDOM_IN_CM.match(field) and "/connect/" in scenario):
        return "random"
    if KEY.search(field) or (record.name, field) == ("wqe send_inv", "inv_key_or_imm_data"):
        return names.of_key(adapter, int(value, 0))
    if field == "dst_qp_id":
        if record.fields["local_mac_addr[2]"] != record.fields["remote_mac_addr[2]"]:
            return "remote"
        return names.of(adapter, "qp", int(value, 0) - ROCE_QPN_BASE)
    return value


def normalise(scenario, record, names):
    """Return the record's stream, and the record with names in place of numbers."""
    adapter = record.fields["adapter"]
    ids = id_fields(record, names.roce)
    creates = CREATES.match(record.name) or (record.name == "ramrod create_qp" and not names.roce)
    fields = {}
    for field, kind in ids.items():
        number = int(record.fields.get(field, "0"), 0)
        fields[field] = names.of(adapter, kind, number, new=bool(creates and not fields))
    subject = next(iter(fields.values()), "function").split(".")[0]

    for field, value in record.fields.items():
        if field == "header":
            fields |= qp1.decode(bytes.fromhex(value))
        elif field not in ids and field not in IGNORED and field not in PLACE:
            fields[field] = normalise_value(scenario, record, names, field, value)
    stream = (*map(record.fields.get, PLACE), subject, queue_of(record.name))
    return stream, Record(record.name, fields)


def queue_of(name):
    """Records of one object keep their order only within one of these."""
    kind, what = name.split()
    if kind == "wqe":
        return "receives" if "recv" in what else "sends"
    if kind in ("ramrod", "register"):
        return kind
    return "doorbell sq" if what == "dpm" else name


def is_second_abort(scenario, record, aborted):
    """Whether an iWARP QP is aborted when its connection is already ending.

    qed sends that only if it has not yet heard of the end.  The scenarios about closing wait
    for each step, but the others have one connection and race their peer.
    """
    qp = record.fields["cid"]
    if (not scenario.startswith(("iwarp/verbs/", "iwarp/kernel/")) or qp in aborted or
            record.fields != {"cid": qp, **ABORT}):
        return False
    # These end in an access error, on which firmware closes by itself.
    ending = bool(aborted) or scenario.endswith("_invalidate")
    aborted.add(qp)
    return ending


def is_core_polling(record, counts):
    """Whether a CQ doorbell does no more than arm, or consume a drain's few entries.

    The core does both as often as it happens to find the CQ empty.
    """
    rest = dict(record.fields)
    cq, count = rest.pop("icid"), int(rest.pop("value", "0"), 0)
    step, counts[cq] = count - counts[cq], count
    arms = rest.pop("agg_flags", None)
    return (rest == {"dpi": "kernel", "params.agg_cmd": "0x3"} and
            ((arms == "0x10" and 0 <= step <= 4) or (not arms and 1 <= step <= 3)))


def depends_on_timing(scenario, record, earlier, aborted, counts):
    # A program that waits for a state asks as often as it takes.
    if record.name == "ramrod query_qp":
        return record in earlier
    if record.name == "ramrod modify_qp":
        return is_second_abort(scenario, record, aborted)
    if record.name == "doorbell cq" and scenario.endswith("/drain_a_chain"):
        return is_core_polling(record, counts)
    return record.name.startswith("register ") and registers.depends_on_timing(record)


def read(lines):
    """Return {scenario: {stream: [Record]}}."""
    result = {}
    scenarios = list(read_scenarios(lines))
    for scenario, records in scenarios:
        names = Names(roce=not scenario.startswith("iwarp/"))
        # A doorbell can come before firmware has heard of its RoCE QP; it must not name it.
        for record in records:
            if record.name == "ramrod create_qp" and names.roce:
                names.of(record.fields["adapter"], "qp", int(record.fields["cid"], 0))
        result[scenario] = defaultdict(list)
        aborted, counts = set(), Counter()
        for record in records:
            stream, record = normalise(scenario, record, names)
            if not depends_on_timing(scenario, record, result[scenario][stream], aborted, counts):
                result[scenario][stream].append(record)

    handlers = registers.interrupts([record for _, records in scenarios for record in records])
    if handlers:
        result["interrupts"] = {writes: [Record("register handler", {"writes": writes})]
                                for writes in sorted(handlers)}
    return result
