// SPDX-License-Identifier: GPL-2.0
#include "chip/eq.h"
#include "core/unkind.h"
#include "lib/fifo.h"
#include "rdma/rdma_event.h"

/* The events that wait for one object, or for one CID. */
struct late_events {
	LIST_ENTRY(late_events) link;
	struct adapter *a;
	enum unkind_kind kind;
	u64 data;
	struct fifo opcodes;
	struct hold hold;
};

static void forget(struct late_events *late)
{
	hold_cancel(&late->hold);
	fifo_clear(&late->opcodes);
	LIST_REMOVE(late, link);
	free(late);
}

static void deliver(struct hold *hold)
{
	struct late_events *late = container_of(hold, struct late_events, hold);

	for (struct fifo_entry *entry = late->opcodes.first; entry; entry = entry->next)
		eq_async(late->a, late->a->protocol, entry->data[0], 0, late->data);
	forget(late);
}

static struct late_events *find(struct adapter *a, enum unkind_kind kind, u64 data)
{
	struct late_events *late;

	LIST_FOREACH(late, &a->rdma->late_events, link)
		if (late->kind == kind && late->data == data)
			break;
	return late;
}

static void raise_event(struct adapter *a, enum unkind_kind kind, u8 opcode, u64 data)
{
	struct late_events *late = find(a, kind, data);
	bool first = !late;

	if (first) {
		late = xzalloc(sizeof(*late));
		*late = (struct late_events){ .a = a, .kind = kind, .data = data };
		LIST_INSERT_HEAD(&a->rdma->late_events, late, link);
	}
	fifo_add(&late->opcodes, &opcode, sizeof(opcode));
	if (first && !unkind_holds(a, kind, &late->hold, deliver))
		deliver(&late->hold);
}

void rdma_affiliated_event(struct adapter *a, u8 opcode, u64 handle)
{
	raise_event(a, UNKIND_LATE_EVENTS, opcode, handle);
}

void rdma_event(struct adapter *a, u8 roce_opcode, u8 iwarp_opcode, u64 handle)
{
	rdma_affiliated_event(a, a->protocol == PROTOCOLID_ROCE ? roce_opcode : iwarp_opcode,
			      handle);
}

void rdma_events_deliver(struct adapter *a, u64 handle)
{
	struct late_events *late = find(a, UNKIND_LATE_EVENTS, handle);

	if (late)
		deliver(&late->hold);
}

void rdma_cid_cleaned(struct adapter *a, u16 cid)
{
	raise_event(a, UNKIND_LATE_CID, IWARP_EVENT_TYPE_ASYNC_CID_CLEANED, cid);
}

void rdma_events_drop_all(struct adapter *a)
{
	while (!LIST_EMPTY(&a->rdma->late_events))
		forget(LIST_FIRST(&a->rdma->late_events));
}
