/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef QEDR_MAD_PMA_H
#define QEDR_MAD_PMA_H

#include <rdma/ib_mad.h>

/* The port counters that have a source on this adapter. The rest read 0. */
enum qedr_pma_counter {
	QEDR_PMA_LINK_DOWNED,
	QEDR_PMA_RCV_ERRORS,
	QEDR_PMA_XMIT_WORDS,
	QEDR_PMA_RCV_WORDS,
	QEDR_PMA_XMIT_PACKETS,
	QEDR_PMA_RCV_PACKETS,
	QEDR_PMA_COUNTERS
};

#define QEDR_PMA_BASIC_FIELDS		6
#define QEDR_PMA_EXTENDED_FIELDS	6

/**
 * struct qedr_pma - state of a port's performance management agent
 * @total: what the port has counted so far; the caller keeps this current
 * @basic_zero: for each field of PortCounters, its total when last reset
 * @extended_zero: the same for PortCountersExtended
 *
 * The totals never go back. Resetting a field only moves its zero, so that
 * no other view of the same counter is disturbed.
 */
struct qedr_pma {
	u64 total[QEDR_PMA_COUNTERS];
	u64 basic_zero[QEDR_PMA_BASIC_FIELDS];
	u64 extended_zero[QEDR_PMA_EXTENDED_FIELDS];
};

bool qedr_pma_answers(const struct ib_mad_hdr *hdr);
void qedr_pma_answer(struct qedr_pma *pma, const struct ib_mad *request,
		     struct ib_mad *response);

#endif /* QEDR_MAD_PMA_H */
