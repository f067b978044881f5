/* SPDX-License-Identifier: GPL-2.0 */
#ifndef QEDR_BENCH_H
#define QEDR_BENCH_H

#include <asm/tsc.h>

#include "cm.h"

/* Requests in one measurement: enough to include the turning of ring pages */
#define BENCH_BATCH	1024
#define BENCH_CHAIN	16
#define BENCH_MESSAGE	64
#define BENCH_TIMEOUT	(60 * HZ)

struct bench_end {
	struct kv_cm cm;
	struct ib_pd *pd;
	struct ib_cq *send_cq;
	struct ib_cq *recv_cq;
	struct ib_qp *qp;
	struct page *page;
	struct ib_sge sge;
	struct completion notified;
};

/* The two ends of a connection. Only the near one is measured. */
extern struct bench_end bench_near, bench_far;

/*
 * Adds the instructions that a statement takes to *total. Under QEMU's
 * -icount shift=0 the TSC counts them.
 */
#define bench_count(total, ...) do {			\
	unsigned long _flags;				\
	u64 _start;					\
							\
	local_irq_save(_flags);				\
	_start = rdtsc();				\
	barrier();					\
	__VA_ARGS__;					\
	barrier();					\
	*(total) += rdtsc() - _start - bench_overhead;	\
	local_irq_restore(_flags);			\
} while (0)

extern u64 bench_overhead;

/* Reports total / count as the figure NAME, or as NAME.ARG if @arg is not 0. */
void bench_figure(const char *name, unsigned int arg, u64 total, u64 count);

/* The steps. Each takes the number that follows its name. */
int bench_connect(unsigned int port);
int bench_disconnect(unsigned int unused);
int bench_floor(unsigned int chain);
int bench_post_send(unsigned int chain);
int bench_post_recv(unsigned int chain);
int bench_poll_send(unsigned int budget);
int bench_poll_recv(unsigned int budget);
int bench_poll_empty(unsigned int unused);
int bench_nvme_io(unsigned int count);
int bench_notify(unsigned int count);
int bench_shared_lines(unsigned int unused);
int bench_footprint(unsigned int count);
int bench_scale(unsigned int qps);

/* These are not measured. */
int bench_send(struct bench_end *end, unsigned int count);
int bench_receive(struct bench_end *end, unsigned int count);
int bench_reap(struct ib_cq *cq, unsigned int count);
int bench_count_polls(struct ib_cq *cq, unsigned int count, unsigned int budget, u64 *total);

int bench_end_open(struct bench_end *end, struct ib_device *device, unsigned int cq_size);
void bench_end_close(struct bench_end *end);
struct ib_qp_init_attr bench_qp_attr(const struct bench_end *end, unsigned int depth);
/* Gives @end an id on the near device, before there is a connection. */
int bench_bind_near(struct bench_end *end);

#endif
