// SPDX-License-Identifier: GPL-2.0
/* Many objects: what each takes in memory, and whether their number slows the verbs. */
#include <linux/mm.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "bench.h"

#define FOOTPRINT_QP_DEPTH	128
#define FOOTPRINT_CQ_SIZE	256
#define SCALE_QP_DEPTH		4
#define SCALE_FACTOR		10

struct crowd {
	struct bench_end end;
	unsigned int count;
	union {
		struct ib_qp *qp;
		struct ib_cq *cq;
	} members[];
};

static int with_crowd(unsigned int size, int (*run)(struct crowd *crowd, unsigned int size))
{
	struct crowd *crowd __free(kvfree) = kvzalloc_flex(*crowd, members, size);
	int err;

	if (!crowd)
		return -ENOMEM;
	err = bench_bind_near(&crowd->end) ?:
	      bench_end_open(&crowd->end, crowd->end.cm.id->device, BENCH_BATCH) ?:
	      run(crowd, size);
	while (crowd->count)
		ib_destroy_qp(crowd->members[--crowd->count].qp);
	bench_end_close(&crowd->end);
	return err;
}

/* Lowers *@least, if given, to the instructions that this took. */
static int add_qp(struct crowd *crowd, unsigned int depth, u64 *least)
{
	struct ib_qp_init_attr attr = bench_qp_attr(&crowd->end, depth);
	u64 start = rdtsc();
	struct ib_qp *qp = ib_create_qp(crowd->end.pd, &attr);

	if (least)
		*least = min(*least, rdtsc() - start);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	crowd->members[crowd->count++].qp = qp;
	return 0;
}

/* All that the page allocator has handed out, so slab, vmalloc and DMA memory alike */
static s64 bytes_in_use(void)
{
	static unsigned long events[NR_VM_EVENT_ITEMS];
	s64 pages;

	all_vm_events(events);
	pages = -events[PGFREE];
	for (int zone = 0; zone < MAX_NR_ZONES; zone++)
		pages += events[PGALLOC_NORMAL - ZONE_NORMAL + zone];
	return pages * PAGE_SIZE;
}

static int weigh(struct crowd *crowd, unsigned int count)
{
	struct ib_cq_init_attr attr = { .cqe = FOOTPRINT_CQ_SIZE };
	s64 before = bytes_in_use();
	unsigned int made;
	int err = 0;

	for (made = 0; made < count; made++) {
		struct ib_cq *cq = ib_create_cq(crowd->end.cm.id->device, NULL, NULL, NULL, &attr);

		err = PTR_ERR_OR_ZERO(cq);
		if (err)
			break;
		crowd->members[made].cq = cq;
	}
	bench_figure("cq_bytes", 0, bytes_in_use() - before, count);
	while (made)
		ib_destroy_cq(crowd->members[--made].cq);

	before = bytes_in_use();
	while (crowd->count < count && !err)
		err = add_qp(crowd, FOOTPRINT_QP_DEPTH, NULL);
	bench_figure("qp_bytes", 0, bytes_in_use() - before, count);
	return err;
}

int bench_footprint(unsigned int count)
{
	return with_crowd(count, weigh);
}

/* On RoCE. The first GID is a link-local one of RoCE v1, which needs no route. */
static int connect_to_itself(struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = 1,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = 20,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr.type = RDMA_AH_ATTR_TYPE_ROCE,
	};
	union ib_gid gid;
	int err = rdma_query_gid(qp->device, 1, 0, &gid);

	if (err)
		return err;
	rdma_ah_set_port_num(&attr.ah_attr, 1);
	rdma_ah_set_grh(&attr.ah_attr, &gid, 0, 0, 1, 0);
	rdma_get_ll_mac((struct in6_addr *)gid.raw, attr.ah_attr.roce.dmac);

	err = ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
			   IB_QP_ACCESS_FLAGS);
	attr.qp_state = IB_QPS_RTR;
	err = err ?: ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
				  IB_QP_DEST_QPN | IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC |
				  IB_QP_MIN_RNR_TIMER);
	attr.qp_state = IB_QPS_RTS;
	return err ?: ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
				   IB_QP_RNR_RETRY | IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC);
}

/*
 * One message on each of @busy QPs, spread evenly over the crowd, which shares
 * its CQs. The first @connected have been connected before.
 */
static int exercise(struct crowd *crowd, unsigned int busy, unsigned int connected)
{
	struct bench_end end = crowd->end;
	u64 receives = 0, sends = 0, polls = 0;
	int err = 0;

	for (unsigned int i = 0; i < busy && !err; i++) {
		unsigned int index = i * crowd->count / busy;

		end.qp = crowd->members[index].qp;
		err = index < connected ? 0 : connect_to_itself(end.qp);
		if (err)
			break;
		bench_count(&receives, err |= bench_receive(&end, 1));
		bench_count(&sends, err |= bench_send(&end, 1));
	}
	err = err ?: bench_count_polls(end.send_cq, busy, 1, &polls) ?:
	      bench_count_polls(end.recv_cq, busy, 1, &polls);
	bench_figure("scale_post_recv", crowd->count, receives, busy);
	bench_figure("scale_post_send", crowd->count, sends, busy);
	bench_figure("scale_poll", crowd->count, polls, 2 * busy);
	return err;
}

/* Creation is judged by the cheapest of the last hundred: no interrupt, no new slab. */
static int grow(struct crowd *crowd, unsigned int count)
{
	u64 least = U64_MAX;
	int err = 0;

	while (crowd->count < count && !err)
		err = add_qp(crowd, SCALE_QP_DEPTH, count - crowd->count <= 100 ? &least : NULL);
	if (!err)
		bench_figure("scale_create_qp", count, least, 1);
	return err;
}

static int compare_sizes(struct crowd *crowd, unsigned int many)
{
	unsigned int few = many / SCALE_FACTOR;

	return grow(crowd, few) ?: exercise(crowd, few, 0) ?: grow(crowd, many) ?:
	       exercise(crowd, few, few);
}

int bench_scale(unsigned int qps)
{
	return with_crowd(qps, compare_sizes);
}
