/* SPDX-License-Identifier: GPL-2.0 */
/* A started device on plain memory, and what the fuzzers do in the RDMA core's place. */
#ifndef RIG_H
#define RIG_H

#include "../fuzz.h"
#include "cmd.h"
#include "verbs.h"

/* kernel.c */
extern struct kernel {
	int allocations;
	int locks;
	unsigned int allocation_fails_in;	/* 1 is the next */
	unsigned int copy_faults_in;		/* likewise, to or from user space */
} kernel;

/* Runs the oldest work item, whatever its delay. False if there is none. */
bool kernel_run_work(void);

/* rig.c */
extern struct rig {
	struct qedr_dev *dev;
	struct ib_pd *pd;

	/* What qed was last asked to create. On iWARP, @qp is given qed's own page lists. */
	struct qed_rdma_create_cq_in_params cq;
	struct qed_rdma_create_srq_in_params srq;
	struct qed_rdma_create_qp_in_params qp;
} rig;

/* A fuzzer adds the ops that it alone needs. */
extern struct qed_rdma_ops rig_qed;

void rig_open(bool iwarp);
/* Expects all that was taken since rig_open() to have been given back. */
void rig_close(void);

/* An object as the core allocates it, to be freed with kfree() */
#define rig_new(kind) ({							\
	struct ib_##kind *object = rig_zalloc(sizeof(struct qedr_##kind));	\
										\
	object->device = &rig.dev->ibdev;					\
	object;									\
})

void *rig_zalloc(size_t size);

/* qedr_alloc_xrcd() is static, and reached only through the core's table. */
struct ib_xrcd *rig_create_xrcd(void);
void rig_destroy_xrcd(struct ib_xrcd *xrcd);

/* A kernel consumer's verbs. Those named "new" only fill in what the core would. */
struct ib_cq *rig_create_cq(unsigned int entries);
void rig_destroy_cq(struct ib_cq *cq);
struct ib_qp *rig_new_qp(const struct ib_qp_init_attr *init);
void rig_destroy_qp(struct ib_qp *qp);
int rig_move(struct ib_qp *qp, enum ib_qp_state state);
struct ib_srq *rig_new_srq(const struct ib_srq_init_attr *init);
void rig_destroy_srq(struct ib_srq *srq);
/* Polls once, and hands each completion to @take. */
int rig_poll(struct ib_cq *cq, int budget, void (*take)(const struct ib_wc *wc));

#endif
