/* SPDX-License-Identifier: GPL-2.0 */
/* An adapter's verbs objects, which RoCE and iWARP share. */
#ifndef FASTLINQ_RDMA_H
#define FASTLINQ_RDMA_H

#include "core/adapter.h"

/* CIDs and SRQ ids have 16 bits. */
#define RDMA_IDS	0x10000
#define RDMA_TIDS	(RDMA_MAX_TIDS + 1)

/* Its engine sets a->rdma->transport when it starts. */
struct rdma_transport {
	unsigned int (*count_qps)(const struct adapter *a);
	/* FUNC_CLOSE: forgets every QP. */
	void (*close)(struct adapter *a);
};

struct rdma {
	const struct rdma_transport *transport;
	bool running;		/* from FUNC_INIT to FUNC_CLOSE */
	u16 first_plain_srq;	/* lower ids are for XRC */

	struct cnq *cnqs;
	unsigned int first_cnq, cnq_count;
	u32 vectors_raised;	/* a bit for each MSI-X vector that has announced a CNQ entry */

	/* What was counted in another function's set */
	struct tally {
		u64 packets, bytes;
	} foreign_sent, foreign_received;

	struct cq *cqs[RDMA_IDS];
	struct srq *srqs[RDMA_IDS];
	struct rdma_sq *sqs[RDMA_IDS];
	struct rdma_rq *rqs[RDMA_IDS];
	struct mr *mrs[RDMA_TIDS];
	bool just_deregistered[RDMA_TIDS];
	/* Windows count as MRs too. */
	unsigned int cq_count, srq_count, mr_count, window_count, bound_count;
	LIST_HEAD(, mr) bound_windows;

	/* What "last" means in a control line. */
	u16 last_cq, last_srq, last_qp;
	/* How many deregistrations are to ask for a drain. */
	unsigned int drains_wanted;
	/* Live MRs for which the unkind profile has asked for one. */
	unsigned int mrs_draining;
	/* How late CQEs and CNQ entries arrive, in nanoseconds. */
	u64 cqe_delay, cnq_delay;
	LIST_HEAD(, injection) injections;
	LIST_HEAD(, late_events) late_events;

	u64 cqes, notifications, stray_doorbells, blind_retries, repeated_deregistrations;
	u64 binds, refused_deregistrations, resizes, refused_resizes;
	/* Bursts that were compared with their WQEs; those that libqedr takes care not to send. */
	u64 dpm_enhanced, dpm_legacy, dpm_unfit;
};

/* False, after a violation, outside FUNC_INIT and FUNC_CLOSE. */
bool rdma_check_running(struct adapter *a, const char *ramrod);

/*
 * A mistake that an application can make, and for which the adapter has an
 * error completion or event. A violation too, unless a test has switched that off.
 */
void application_error(struct adapter *a, const char *name, const char *format, ...) __printf(3, 4);

#endif
