/* SPDX-License-Identifier: GPL-2.0 */
/* What the provider's tests add to the selftests' library. */
#ifndef PROVIDER_TEST_COMMON_H
#define PROVIDER_TEST_COMMON_H

#include <fcntl.h>
#include <sys/mman.h>

#include "qedr_harness.h"
#include "qedr_lib_cm.h"

/* The adapter's counters at one moment */
struct stats {
	char text[2048];
};

static struct stats take_stats(void)
{
	struct stats stats;

	snprintf(stats.text, sizeof(stats.text), "%s", inject("stats"));
	return stats;
}

static long long stat_of(const struct stats *stats, const char *key)
{
	char word[64];
	int length = snprintf(word, sizeof(word), " %s=", key);

	return atoll((char *)MUST(strstr(stats->text, word)) + length);
}

struct span {
	struct stats before, after;
};

static long long rise(const struct span *span, const char *key)
{
	return stat_of(&span->after, key) - stat_of(&span->before, key);
}

static void expect_rise(const struct span *span, const char *key, long long want)
{
	if (rise(span, key) != want)
		FAIL("%s rose by %lld, expected %lld", key, rise(span, key), want);
}

static unsigned int inline_limit(void)
{
	return opt.iwarp ? 128 : 256;
}

static bool has_windows(void)
{
	return device_limits().device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B;
}

static struct ibv_qp_cap granted(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	ASSERT_EQ(0, ibv_query_qp(qp, &attr, IBV_QP_CAP, &init));
	return attr.cap;
}

/* A signalled write of the buffer's first bytes to the same place at @to */
static void post_write(struct end *from, struct end *to, uint64_t id, size_t length, int flags)
{
	struct ibv_sge sge = sge_at(from, 0, length);
	struct ibv_send_wr wr = make_wr(IBV_WR_RDMA_WRITE, id, &sge, to, 0);

	wr.send_flags |= flags;
	post_wr(from, &wr);
}

/* On return, each write that @end has posted is in place, and all its CQEs are polled. */
static void read_back(struct end *end, struct end *remote)
{
	struct ibv_sge sge = sge_at(end, end->config.size - 8, 8);
	struct ibv_send_wr wr = make_wr(IBV_WR_RDMA_READ, 0, &sge, remote, end->config.size - 8);

	post_wr(end, &wr);
	expect_wc(end, 0, IBV_WC_RDMA_READ);
}

/* A send whose CQE has been written, and is left in the CQ */
static void send_unpolled(struct end *from, struct end *to, uint64_t id)
{
	post_recv(to, id, 0, 8);
	ASSERT_EQ(0, ibv_req_notify_cq(from->cq, 0));
	post_send(from, id, 0, 8);
	expect_cq_event(from);
	expect_wc(to, id, IBV_WC_RECV);
}

/* Another QP on all else that @end has */
static struct end sibling_of(const struct end *end)
{
	struct ibv_qp_init_attr attr = end_qp_attr(end);
	struct end sibling = *end;

	sibling.id = NULL;
	sibling.qp = MUST(ibv_create_qp(end->pd, &attr));
	return sibling;
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	return MUST(ibv_open_xrcd(context, &attr));
}

static struct ibv_srq *create_xrc_srq(const struct end *end, struct ibv_xrcd *xrcd)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = 4, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = end->pd,
		.xrcd = xrcd,
		.cq = end->cq,
	};

	return MUST(ibv_create_srq_ex(end->context, &attr));
}

/* Collects what the provider prints, until expect_silence(). */
struct capture {
	int file, out, err;
};

static struct capture capture_output(void)
{
	struct capture capture = { memfd_create("output", 0), dup(1), dup(2) };

	fflush(NULL);
	CHECK(dup2(capture.file, 1) == 1 && dup2(capture.file, 2) == 2);
	return capture;
}

static void expect_silence(struct capture capture)
{
	char text[100] = "";

	fflush(NULL);
	CHECK(dup2(capture.out, 1) == 1 && dup2(capture.err, 2) == 2);
	if (pread(capture.file, text, sizeof(text) - 1, 0))
		FAIL("the provider printed: %.*s", (int)strcspn(text, "\n"), text);
}

#endif
