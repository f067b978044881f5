// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A context's DPM slots, and bursts of any length. */
#include <infiniband/opcode.h>

#include "abi.h"
#include "dpm.h"

/* InfiniBand's opcode for a send of one packet that invalidates a key */
#define QEDR_OPCODE_SEND_ONLY_INV	0x17

#define QEDR_RETH_BYTES			16

/* The packet that an inline request becomes: its opcode, and its headers after the BTH */
#define QEDR_PACKET(opcode, bytes) \
	(QEDR_DPM_ROCE | (opcode) << QEDR_DPM_OPCODE_SHIFT | (bytes) << QEDR_DPM_BYTES_SHIFT)

static const uint32_t qedr_packets[] = {
	[QEDR_WQE_SEND] = QEDR_PACKET(IBV_OPCODE_RC_SEND_ONLY, 0),
	[QEDR_WQE_SEND_IMM] = QEDR_PACKET(IBV_OPCODE_RC_SEND_ONLY_WITH_IMMEDIATE, 4),
	[QEDR_WQE_SEND_INV] = QEDR_PACKET(QEDR_OPCODE_SEND_ONLY_INV, 4),
	[QEDR_WQE_WRITE] = QEDR_PACKET(IBV_OPCODE_RC_RDMA_WRITE_ONLY, QEDR_RETH_BYTES),
	[QEDR_WQE_WRITE_IMM] = QEDR_PACKET(IBV_OPCODE_RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE,
					   QEDR_RETH_BYTES + 4),
};

int qedr_dpm_init(struct qedr_context *ctx, const struct qedr_alloc_ucontext_resp *resp)
{
	uint32_t legacy = ctx->iwarp ? QEDR_DPM_TYPE_IWARP_LEGACY : QEDR_DPM_TYPE_ROCE_LEGACY;
	uint32_t ldpm_limit = QEDR_LDPM_MAX_SIZE, edpm_limit = QEDR_ROCE_MAX_INLINE;
	uint32_t types = resp->dpm_flags;

	if (types & QEDR_DPM_SIZES_SET) {
		ldpm_limit = resp->ldpm_limit_size;
		edpm_limit = resp->edpm_limit_size ?: edpm_limit;
		if (resp->edpm_trans_size != QEDR_DPM_FENCE_BYTES)
			types = 0;
	}
	if (types & legacy)
		ctx->ldpm_below = ldpm_limit + 1;
	if (types & QEDR_DPM_TYPE_ROCE_ENHANCED && !ctx->iwarp)
		ctx->edpm_below = edpm_limit + 1;
	ctx->edpm_always_acks = types & QEDR_DPM_TYPE_ROCE_EDPM_MODE;

	ctx->slot_count = resp->wids_enabled ? resp->wid_count : 1;
	ctx->slot_count = min_t(size_t, ctx->slot_count ?: 1, ctx->dpi_size / QEDR_DPM_SLOT_BYTES);
	ctx->slots = qedr_zalloc(ctx->slot_count * sizeof(*ctx->slots));
	if (!ctx->slots)
		return ENOMEM;
	for (uint32_t i = 0; i < ctx->slot_count; i++)
		ctx->slots[i].window = ctx->dpi + i * QEDR_DPM_SLOT_BYTES;
	return 0;
}

/* Returns a slot that nobody uses, or NULL. QPs take theirs from the other end. */
struct qedr_dpm_slot *qedr_dpm_claim(struct qedr_context *ctx)
{
	struct qedr_dpm_slot *slot = NULL;

	pthread_mutex_lock(&ctx->mutex);
	for (uint32_t i = ctx->slot_count; !slot && i--;)
		if (!ctx->slots[i].owned && !ctx->slots[i].sharers)
			slot = &ctx->slots[i];
	if (slot) {
		slot->owned = true;
		qedr_lock(&slot->lock);
	}
	pthread_mutex_unlock(&ctx->mutex);
	return slot;
}

void qedr_dpm_unclaim(struct qedr_context *ctx, struct qedr_dpm_slot *slot)
{
	pthread_mutex_lock(&ctx->mutex);
	slot->owned = false;
	qedr_unlock(&slot->lock);
	pthread_mutex_unlock(&ctx->mutex);
}

/* If thread domains own them all, the QP gets one that it will find busy. */
static struct qedr_dpm_slot *qedr_dpm_share(struct qedr_context *ctx, uint32_t serial)
{
	uint32_t index = serial % ctx->slot_count;

	pthread_mutex_lock(&ctx->mutex);
	for (uint32_t i = 0; i < ctx->slot_count && ctx->slots[index].owned; i++)
		index = (index + 1) % ctx->slot_count;
	ctx->slots[index].sharers++;
	pthread_mutex_unlock(&ctx->mutex);
	return &ctx->slots[index];
}

/* RoCE bursts stay off until the QP has a path. */
void qedr_dpm_attach(struct qedr_context *ctx, struct qedr_sq *sq, const struct qedr_td *td,
		     uint32_t serial)
{
	sq->slot = td ? td->slot : qedr_dpm_share(ctx, serial);
	sq->ldpm_below = sq->slot ? ctx->ldpm_below : 0;
	sq->edpm_params = ctx->edpm_always_acks ? QEDR_DPM_ACK_REQUEST : 0;
}

void qedr_dpm_detach(struct qedr_context *ctx, struct qedr_sq *sq)
{
	if (!sq->slot || sq->wq.unlocked)
		return;
	pthread_mutex_lock(&ctx->mutex);
	sq->slot->sharers--;
	pthread_mutex_unlock(&ctx->mutex);
}

QEDR_NOINLINE int qedr_sq_ring_and_unlock(struct qedr_sq *sq, uint32_t posted)
{
	qedr_wq_ring(&sq->wq, posted);
	qedr_unlock(&sq->wq.lock);
	return 0;
}

/* Each 64 bytes go out by themselves, and in order. */
static QEDR_INLINE __le64 *qedr_dpm_append(__le64 *to, uint64_t word)
{
	if (unlikely(!((uintptr_t)to % QEDR_DPM_FENCE_BYTES)))
		mmio_flush_writes();
	qedr_dpm_put(to, word);
	return to + 1;
}

static QEDR_INLINE int qedr_dpm_legacy(struct qedr_sq *sq, const union qedr_wqe *wqe,
				       uint32_t posted, bool owned)
{
	uint32_t size = (uint8_t)(le32toh(wqe->head.ctrl) >> QEDR_WQE_SIZE_SHIFT);
	struct qedr_dpm_slot *slot = sq->slot;
	__le64 *to;

	if (le32toh(wqe->head.length) >= sq->ldpm_below || !qedr_dpm_take(slot, owned))
		return qedr_sq_ring_and_unlock(sq, posted);

	to = qedr_dpm_begin(sq, slot, posted, 1 + 2 * size, owned);
	for (uint32_t i = 0; i < size; i++) {
		qedr_dpm_put(to++, le64toh(wqe[i].words[0]));
		to = qedr_dpm_append(to, le64toh(wqe[i].words[1]));
	}
	qedr_dpm_end(slot, owned);
	qedr_unlock(&sq->wq.lock);
	return 0;
}

static QEDR_INLINE int qedr_dpm_roce(struct qedr_sq *sq, const union qedr_wqe *wqe,
				     uint32_t posted, bool owned)
{
	uint32_t ctrl = le32toh(wqe->head.ctrl), length = le32toh(wqe->head.length);
	const __le64 *from = (const void *)&wqe[QEDR_WQE_DATA_START];
	struct qedr_dpm_slot *slot = sq->slot;
	uint32_t params, words;
	__le64 *to, *end;

	if (length >= sq->edpm_below || !qedr_dpm_take(slot, owned))
		return qedr_sq_ring_and_unlock(sq, posted);

	params = qedr_packets[ctrl & QEDR_WQE_TYPE] + (length << QEDR_DPM_BYTES_SHIFT);
	words = ((params >> QEDR_DPM_BYTES_SHIFT) + 7) / 8;
	params |= (1 + words) | sq->edpm_params;
	if (ctrl & QEDR_WQE_SIGNAL)
		params |= QEDR_DPM_SIGNAL | QEDR_DPM_ACK_REQUEST;
	if (ctrl & QEDR_WQE_SOLICITED)
		params |= QEDR_DPM_SOLICITED;
	to = qedr_dpm_begin(sq, slot, posted, params, owned);
	end = to + words;

	if ((ctrl & QEDR_WQE_TYPE) >= QEDR_WQE_WRITE) {
		qedr_dpm_put(to++, le64toh(wqe[1].remote.addr));
		qedr_dpm_put(to++, le64toh(wqe[1].remote.key) << 32 | length);
	}
	if (qedr_packets[ctrl & QEDR_WQE_TYPE] & 4 << QEDR_DPM_BYTES_SHIFT) {
		/* Immediate data, or a key, moves the payload along by half a word. */
		uint64_t carry = le32toh(wqe->head.imm_or_key);

		for (uint32_t i = 0; to != end; i++) {
			uint64_t word = 8 * i < length ? le64toh(from[i]) : 0;

			to = qedr_dpm_append(to, carry << 32 | word >> 32);
			carry = word;
		}
	} else {
		do
			to = qedr_dpm_append(to, le64toh(*from++));
		while (to != end);
	}
	qedr_dpm_end(slot, owned);
	qedr_unlock(&sq->wq.lock);
	return 0;
}

int qedr_dpm_send_legacy(struct qedr_sq *sq, const union qedr_wqe *wqe, uint32_t posted)
{
	return qedr_dpm_legacy(sq, wqe, posted, false);
}

int qedr_dpm_send_roce(struct qedr_sq *sq, const union qedr_wqe *wqe, uint32_t posted)
{
	return qedr_dpm_roce(sq, wqe, posted, false);
}

int qedr_dpm_own_legacy(struct qedr_sq *sq, const union qedr_wqe *wqe, uint32_t posted)
{
	return qedr_dpm_legacy(sq, wqe, posted, true);
}

int qedr_dpm_own_roce(struct qedr_sq *sq, const union qedr_wqe *wqe, uint32_t posted)
{
	return qedr_dpm_roce(sq, wqe, posted, true);
}
