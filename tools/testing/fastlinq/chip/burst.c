// SPDX-License-Identifier: GPL-2.0
#include "chip/burst.h"
#include "core/adapter.h"
#include "core/trace.h"

/* A slot, for as long as some writer owes it words. */
struct slot {
	LIST_ENTRY(slot) link;
	u16 dpi, index;
	/* Words do not name their writer, but each header says how many are to follow. */
	unsigned int owed;
	u16 first_icid;		/* of the header that found the slot free */
	bool spoilt;		/* a word was lost, or may be another writer's */

	size_t expected;	/* 0 once the burst is delivered */
	size_t len;
	union {
		struct db_rdma_dpm_data header;
		u8 bytes[BURST_MAX];
	};
};

struct bursts {
	void (*ring)(struct adapter *a, struct doorbell *doorbell);
	LIST_HEAD(, slot) slots;
	u64 begun, clashes;
};

static int misuse_is_violation;

void burst_misuse(struct adapter *a, const char *name, u16 icid, const char *detail)
{
	if (misuse_is_violation)
		violation(a, name, "CID %u: %s", icid, detail);
	else
		trace(a, "error", name, "icid=%u detail=\"%s\"", icid, detail);
}

static struct slot *slot_of(struct bursts *bursts, u16 dpi, u16 index)
{
	struct slot *slot;

	for (slot = LIST_FIRST(&bursts->slots); slot; slot = LIST_NEXT(slot, link))
		if (slot->dpi == dpi && slot->index == index)
			return slot;

	slot = xzalloc(sizeof(*slot));
	slot->dpi = dpi;
	slot->index = index;
	LIST_INSERT_HEAD(&bursts->slots, slot, link);
	return slot;
}

static void slot_free(struct slot *slot)
{
	LIST_REMOVE(slot, link);
	free(slot);
}

/* Assumed: a burst that is cut short or spoilt still counts as a plain doorbell. */
static void deliver(struct adapter *a, struct slot *slot)
{
	bool whole = slot->len == slot->expected && !slot->spoilt;

	if (!slot->expected)
		return;
	slot->expected = 0;
	trace_begin(a, "doorbell", "dpm");
	trace_add("dpi=%u whole=%d", slot->dpi, whole);
	if (slot->index)
		trace_add("slot=%u", slot->index);
	trace_struct("", LAYOUT(db_rdma_dpm_data), &slot->header);
	trace_end();
	a->bursts->ring(a, &(struct doorbell){
		.kind = DOORBELL_SQ,
		.dpi = slot->dpi,
		.icid = slot->header.icid,
		.value = slot->header.prod_val,
		.burst = whole ? slot->bytes : NULL,
		.burst_len = whole ? slot->len : 0,
	});
}

static void note_clash(struct adapter *a, struct slot *slot, const char *detail)
{
	a->bursts->clashes++;
	burst_misuse(a, "dpm-clash", slot->header.icid, detail);
	slot->spoilt = true;
}

static void write_header(struct adapter *a, struct slot *slot, u64 word, bool dropped)
{
	size_t size;

	if (slot->owed)
		note_clash(a, slot, "another burst begins in its slot before it has ended");
	deliver(a, slot);

	memcpy(&slot->header, &word, sizeof(word));
	size = sizeof(word) * HSI_GET(slot->header.params.params, DB_RDMA_DPM_PARAMS_SIZE);
	if (!size || size > BURST_MAX) {
		if (!dropped)
			violation(a, "doorbell-size", "a burst of %zu bytes on DPI %u", size,
				  slot->dpi);
		return;
	}
	if (!slot->owed) {
		slot->first_icid = slot->header.icid;
		slot->spoilt = false;
	}
	slot->owed += size / sizeof(word) - 1;
	slot->len = sizeof(word);
	slot->expected = dropped ? 0 : size;
	a->bursts->begun += !dropped;
}

/* A word that nobody owes is ignored: on XRC, libqedr can write one more than it announces. */
static void write_body(struct adapter *a, struct slot *slot, u32 offset, u64 word)
{
	if (!slot->owed)
		return;
	slot->owed--;
	if (!slot->expected)
		return;
	if (offset != slot->len && !slot->spoilt)
		note_clash(a, slot, "a word of its burst comes out of turn");
	memcpy(slot->bytes + slot->len, &word, sizeof(word));
	slot->len += sizeof(word);
}

void burst_write(struct adapter *a, u16 dpi, u32 offset, u64 word, bool dropped)
{
	struct slot *slot = slot_of(a->bursts, dpi, offset / BURST_SLOT_SIZE);

	if (offset % BURST_SLOT_SIZE)
		write_body(a, slot, offset % BURST_SLOT_SIZE, word);
	else
		write_header(a, slot, word, dropped);
	slot->spoilt |= dropped;

	if (slot->len == slot->expected)
		deliver(a, slot);
	if (!slot->owed && !slot->expected)
		slot_free(slot);
}

void bursts_end(struct adapter *a)
{
	for (struct slot *slot = LIST_FIRST(&a->bursts->slots); slot; slot = LIST_NEXT(slot, link))
		deliver(a, slot);
}

void bursts_forget(struct adapter *a, u16 icid)
{
	for (struct slot *slot = LIST_FIRST(&a->bursts->slots); slot; slot = LIST_NEXT(slot, link))
		if (slot->first_icid == icid)
			slot->owed = 0;
}

void bursts_start(struct adapter *a, void (*ring)(struct adapter *a, struct doorbell *doorbell))
{
	a->bursts = xzalloc(sizeof(*a->bursts));
	a->bursts->ring = ring;
}

void bursts_stop(struct adapter *a)
{
	while (!LIST_EMPTY(&a->bursts->slots))
		slot_free(LIST_FIRST(&a->bursts->slots));
	free(a->bursts);
}

static void burst_stats(struct adapter *a, struct request *req)
{
	reply(req, "dpm_bursts=%llu dpm_clashes=%llu", a->bursts->begun, a->bursts->clashes);
}

static const struct engine burst_engine = {
	.behaviours = (const struct behaviour[]){
		{ "dpm-misuse", "counted|violation", &misuse_is_violation },
		{}
	},
	.stats = burst_stats,
};

ENGINE(burst_engine);
