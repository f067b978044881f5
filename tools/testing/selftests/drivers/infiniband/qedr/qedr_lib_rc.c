// SPDX-License-Identifier: GPL-2.0
/* Builds ends, and moves their QPs from state to state. */
#include <ifaddrs.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <sys/mman.h>

#include "qedr_lib_rc.h"

/* Close to the wrap, so that every longer test crosses it. */
#define FIRST_PSN	0xfffff0

struct ibv_context *context_of(struct ibv_device *device)
{
	static struct ibv_context *contexts[2];
	struct ibv_context **context = &contexts[device != opt.device];

	if (!*context)
		*context = MUST(ibv_open_device(device));
	return *context;
}

struct ibv_device_attr device_limits(void)
{
	struct ibv_device_attr attr;

	CHECK_OK(ibv_query_device(context_of(opt.device), &attr));
	return attr;
}

struct ibv_gid_entry best_gid(struct ibv_context *context)
{
	struct ibv_gid_entry table[256];
	ssize_t count = ibv_query_gid_table(context, table, ARRAY_SIZE(table), 0);

	if (count <= 0)
		skip("the port has no GID: is its netdev up?");
	for (int i = 0; i < count; i++)
		if (table[i].gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    IN6_IS_ADDR_V4MAPPED((struct in6_addr *)table[i].gid.raw))
			return table[i];
	return table[0];
}

static bool owns_link(const struct ibv_gid_entry *gid, const struct ifaddrs *entry)
{
	const struct sockaddr_ll *link = (void *)entry->ifa_addr;

	if (!link || link->sll_family != AF_PACKET)
		return false;
	/* An iWARP port's one GID is its MAC address. */
	if (opt.iwarp)
		return !memcmp(link->sll_addr, gid->gid.raw, ETH_ALEN);
	return link->sll_ifindex == gid->ndev_ifindex;
}

struct sockaddr_in device_address(struct ibv_context *context, unsigned int *ifindex)
{
	struct ibv_gid_entry gid = best_gid(context);
	struct ifaddrs *all, *link, *ip;
	struct sockaddr_in address;

	CHECK_OK(getifaddrs(&all));
	for (link = all; link; link = link->ifa_next) {
		if (!owns_link(&gid, link))
			continue;
		for (ip = all; ip; ip = ip->ifa_next) {
			if (!ip->ifa_addr || ip->ifa_addr->sa_family != AF_INET ||
			    strcmp(ip->ifa_name, link->ifa_name))
				continue;
			memcpy(&address, ip->ifa_addr, sizeof(address));
			if (ifindex)
				*ifindex = if_nametoindex(ip->ifa_name);
			freeifaddrs(all);
			return address;
		}
	}
	skip("the netdev of %s has no IPv4 address", ibv_get_device_name(context->device));
}

struct ibv_qp_init_attr end_qp_attr(const struct end *end)
{
	return (struct ibv_qp_init_attr) {
		.qp_type = IBV_QPT_RC,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.sq_sig_all = end->config.signal_all,
		.cap = {
			.max_send_wr = end->config.depth,
			.max_recv_wr = end->srq ? 0 : end->config.depth,
			.max_send_sge = MAX_SGE,
			.max_recv_sge = end->srq ? 0 : MAX_SGE,
			.max_inline_data = end->config.max_inline,
		},
	};
}

void end_open(struct end *end, struct ibv_device *device, const struct end_config *wanted)
{
	struct end_config *config = &end->config;
	struct ibv_qp_init_attr attr;

	memset(end, 0, sizeof(*end));
	if (wanted)
		*config = *wanted;
	config->size = config->size ?: 16 * KIB;
	config->depth = config->depth ?: 16;
	config->cqe = config->cqe ?: 2 * config->depth + 2;

	end->context = context_of(device);
	end->pd = MUST(ibv_alloc_pd(end->context));
	end->channel = MUST(ibv_create_comp_channel(end->context));
	end->cq = MUST(ibv_create_cq(end->context, config->cqe, end, end->channel, config->vector));
	end->buf = map_pages(config->size);
	memset(end->buf, UNTOUCHED, config->size);
	end->mr = MUST(ibv_reg_mr(end->pd, end->buf, config->size, ACCESS_ALL));
	if (config->srq) {
		struct ibv_srq_init_attr srq = { .attr = { config->depth, MAX_SGE, 0 } };

		end->srq = MUST(ibv_create_srq(end->pd, &srq));
	}
	attr = end_qp_attr(end);
	end->qp = MUST(ibv_create_qp(end->pd, &attr));
}

void end_close(struct end *end)
{
	if (end->qp)
		CHECK_OK(ibv_destroy_qp(end->qp));
	if (end->id) {
		struct rdma_event_channel *channel = end->id->channel;

		CHECK_OK(rdma_destroy_id(end->id));
		rdma_destroy_event_channel(channel);
	}
	if (end->srq)
		CHECK_OK(ibv_destroy_srq(end->srq));
	CHECK_OK(ibv_dereg_mr(end->mr));
	CHECK_OK(ibv_destroy_cq(end->cq));
	CHECK_OK(ibv_destroy_comp_channel(end->channel));
	if (end->parent)
		CHECK_OK(ibv_dealloc_pd(end->parent));
	if (end->td)
		CHECK_OK(ibv_dealloc_td(end->td));
	CHECK_OK(ibv_dealloc_pd(end->pd));
	munmap(end->buf, end->config.size);
	end->qp = NULL;
}

static int rtr_attr(struct ibv_qp_attr *attr, struct ibv_qp *qp, struct ibv_qp *peer)
{
	int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;

	attr->path_mtu = IBV_MTU_1024;
	attr->dest_qp_num = peer->qp_num;
	attr->rq_psn = FIRST_PSN;
	attr->max_dest_rd_atomic = READ_DEPTH;
	attr->min_rnr_timer = 12;
	attr->ah_attr.is_global = 1;
	attr->ah_attr.port_num = 1;
	attr->ah_attr.grh.dgid = best_gid(peer->context).gid;
	attr->ah_attr.grh.sgid_index = best_gid(qp->context).gid_index;
	attr->ah_attr.grh.hop_limit = 64;
	if (qp->qp_type == IBV_QPT_XRC_SEND)
		return mask;
	return mask | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
}

int qp_attr_for(struct ibv_qp_attr *attr, struct ibv_qp *qp, enum ibv_qp_state state,
		struct ibv_qp *peer)
{
	int mask = IBV_QP_STATE;

	*attr = (struct ibv_qp_attr) { .qp_state = state };
	switch (state) {
	case IBV_QPS_INIT:
		attr->port_num = 1;
		attr->qp_access_flags = ACCESS_ALL & ~IBV_ACCESS_LOCAL_WRITE;
		return mask | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS |
		       (opt.iwarp ? 0 : IBV_QP_PKEY_INDEX);
	case IBV_QPS_RTR:
		return rtr_attr(attr, qp, peer);
	case IBV_QPS_RTS:
		attr->sq_psn = FIRST_PSN;
		attr->timeout = 18;
		attr->retry_cnt = 7;
		attr->rnr_retry = 7;
		attr->max_rd_atomic = READ_DEPTH;
		mask |= IBV_QP_SQ_PSN | IBV_QP_TIMEOUT;
		if (qp->qp_type == IBV_QPT_XRC_RECV)
			return mask;
		return mask | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	default:
		return mask;
	}
}

int qp_move(struct ibv_qp *qp, enum ibv_qp_state state, struct ibv_qp *peer)
{
	struct ibv_qp_attr attr;
	int mask = qp_attr_for(&attr, qp, state, peer);

	return ibv_modify_qp(qp, &attr, mask);
}

void qp_bring_to(struct ibv_qp *qp, enum ibv_qp_state state, struct ibv_qp *peer)
{
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= state; next++)
		CHECK_OK(qp_move(qp, next, peer));
}

enum ibv_qp_state qp_state(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_OK(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

void expect_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	long long start = now_ms();

	while (qp_state(qp) != state)
		if (!keep_waiting(start))
			FAIL("the QP stays in state %d, expected %d", qp_state(qp), state);
}
