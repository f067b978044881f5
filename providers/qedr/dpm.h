/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Direct packet mode: a doorbell that carries its request, which saves firmware
 * a read from the host. It is only for a lone request on an empty SQ. A burst is
 * made from the WQE, which is in the ring too, as firmware may drop the burst.
 *
 * Bursts that mingle in one slot can hang the adapter. A QP has a slot, which it
 * may share, and rings plainly if that is busy. A thread domain owns a slot, which
 * its QPs use without the lock, or else they send no bursts.
 */
#ifndef QEDR_DPM_H
#define QEDR_DPM_H

#include "wq.h"

struct qedr_alloc_ucontext_resp;

int qedr_dpm_init(struct qedr_context *ctx, const struct qedr_alloc_ucontext_resp *resp);
struct qedr_dpm_slot *qedr_dpm_claim(struct qedr_context *ctx);
void qedr_dpm_unclaim(struct qedr_context *ctx, struct qedr_dpm_slot *slot);
void qedr_dpm_attach(struct qedr_context *ctx, struct qedr_sq *sq, const struct qedr_td *td,
		     uint32_t serial);
void qedr_dpm_detach(struct qedr_context *ctx, struct qedr_sq *sq);

/* These ring the SQ in one way or another, release its lock, and return 0. */
int qedr_sq_ring_and_unlock(struct qedr_sq *sq, uint32_t posted);
int qedr_dpm_send_legacy(struct qedr_sq *sq, const union qedr_wqe *wqe, uint32_t posted);
int qedr_dpm_send_roce(struct qedr_sq *sq, const union qedr_wqe *wqe, uint32_t posted);
int qedr_dpm_own_legacy(struct qedr_sq *sq, const union qedr_wqe *wqe, uint32_t posted);
int qedr_dpm_own_roce(struct qedr_sq *sq, const union qedr_wqe *wqe, uint32_t posted);

/* Likewise, for any lone request on an empty SQ. @owned says that the slot needs no lock. */
static QEDR_INLINE int qedr_dpm_send(struct qedr_sq *sq, const union qedr_wqe *wqe,
				     uint32_t posted, bool owned)
{
	uint32_t ctrl = le32toh(wqe->head.ctrl);

	if (ctrl & QEDR_WQE_INLINE)
		return (owned ? qedr_dpm_own_roce : qedr_dpm_send_roce)(sq, wqe, posted);
	/* No driver is known to burst a bind or an invalidation. */
	if (ctrl & QEDR_WQE_LOCAL)
		return qedr_sq_ring_and_unlock(sq, posted);
	return (owned ? qedr_dpm_own_legacy : qedr_dpm_send_legacy)(sq, wqe, posted);
}

static QEDR_INLINE bool qedr_dpm_take(struct qedr_dpm_slot *slot, bool owned)
{
	return owned || qedr_trylock(&slot->lock);
}

/* Writes the header to a slot just taken, and returns where the payload goes. */
static QEDR_INLINE __le64 *qedr_dpm_begin(struct qedr_sq *sq, struct qedr_dpm_slot *slot,
					  uint32_t posted, uint32_t params, bool owned)
{
	uint32_t doorbell = qedr_wq_doorbell(&sq->wq, posted);
	__le64 *to = slot->window;

	/* As in mmio_wc_spinlock(), x86's locked instruction was the fence. */
	if (!QEDR_X86 || owned)
		mmio_wc_start();
	qedr_wq_record(&sq->wq, doorbell);
	mmio_write64_le(to, htole64((uint64_t)params << QEDR_DPM_PARAMS_SHIFT | doorbell));
	return to + 1;
}

/* Both kinds of burst have each of a WQE's words with its bytes reversed. */
static QEDR_INLINE void qedr_dpm_put(__le64 *to, uint64_t word)
{
	mmio_write64_be(to, htobe64(word));
}

static QEDR_INLINE void qedr_dpm_end(struct qedr_dpm_slot *slot, bool owned)
{
	mmio_flush_writes();
	if (!owned)
		qedr_unlock(&slot->lock);
}

/* A legacy burst of a WQE with one SGE, which needs no fence halfway */
static QEDR_INLINE bool qedr_dpm_try_plain(struct qedr_sq *sq, const union qedr_wqe *wqe,
					   uint32_t posted, bool owned)
{
	struct qedr_dpm_slot *slot = sq->slot;
	__le64 *to;

	if (unlikely(!qedr_dpm_take(slot, owned)))
		return false;
	to = qedr_dpm_begin(sq, slot, posted, 1 + 2 * QEDR_WQE_PLAIN_ELEMS, owned);
	qedr_dpm_put(&to[0], le64toh(wqe[0].words[0]));
	qedr_dpm_put(&to[1], le64toh(wqe[0].words[1]));
	qedr_dpm_put(&to[2], le64toh(wqe[1].words[0]));
	qedr_dpm_put(&to[3], le64toh(wqe[1].words[1]));
	qedr_dpm_put(&to[4], le64toh(wqe[2].words[0]));
	qedr_dpm_put(&to[5], le64toh(wqe[2].words[1]));
	qedr_dpm_end(slot, owned);
	return true;
}

#endif
