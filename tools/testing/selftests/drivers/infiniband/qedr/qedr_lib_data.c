// SPDX-License-Identifier: GPL-2.0
/* Patterns, work requests, and waiting for completions and events. */
#include "qedr_lib_batch.h"
#include "qedr_lib_rc.h"

/* Differs from page to page, so that a misplaced page shows. */
static uint8_t pattern(size_t index, unsigned int seed)
{
	return ((uint32_t)index + seed * 7919 + 1) * 2654435761U >> 24;
}

void fill(uint8_t *buf, size_t length, unsigned int seed)
{
	for (size_t i = 0; i < length; i++)
		buf[i] = pattern(i, seed);
}

void expect_filled(const uint8_t *buf, size_t length, unsigned int seed)
{
	for (size_t i = 0; i < length; i++)
		if (buf[i] != pattern(i, seed))
			FAIL("byte %zu of %zu is %#x, expected %#x", i, length, buf[i],
			     pattern(i, seed));
}

void expect_untouched(const uint8_t *buf, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (buf[i] != UNTOUCHED)
			FAIL("stray write at byte %zu of a %zu-byte gap", i, length);
}

void expect_only(struct end *end, size_t offset, size_t length, unsigned int seed)
{
	expect_filled(end->buf + offset, length, seed);
	memset(end->buf + offset, UNTOUCHED, length);
	expect_untouched(end->buf, end->config.size);
}

struct ibv_sge sge_at(const struct end *end, size_t offset, size_t length)
{
	return (struct ibv_sge) { (uintptr_t)end->buf + offset, length, end->mr->lkey };
}

struct ibv_send_wr make_wr(enum ibv_wr_opcode opcode, uint64_t id, struct ibv_sge *sge,
			   const struct end *remote, size_t offset)
{
	struct ibv_send_wr wr = {
		.wr_id = id,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = sge,
		.num_sge = sge && sge->length,
	};

	if (remote) {
		wr.wr.rdma.remote_addr = (uintptr_t)remote->buf + offset;
		wr.wr.rdma.rkey = remote->mr->rkey;
	}
	return wr;
}

void post_wr(struct end *end, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	CHECK_OK(end->parent ? batch_post(end->qp, wr) : ibv_post_send(end->qp, wr, &bad));
}

void post_send(struct end *end, uint64_t id, size_t offset, size_t length)
{
	struct ibv_sge sge = sge_at(end, offset, length);
	struct ibv_send_wr wr = make_wr(IBV_WR_SEND, id, &sge, NULL, 0);

	post_wr(end, &wr);
}

void post_recv_sges(struct end *end, uint64_t id, struct ibv_sge *sges, int count)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = id, .sg_list = sges, .num_sge = count };

	if (end->srq)
		CHECK_OK(ibv_post_srq_recv(end->srq, &wr, &bad));
	else
		CHECK_OK(ibv_post_recv(end->qp, &wr, &bad));
}

void post_recv(struct end *end, uint64_t id, size_t offset, size_t length)
{
	struct ibv_sge sge = sge_at(end, offset, length);

	post_recv_sges(end, id, &sge, !!length);
}

static struct ibv_wc wait_for_wc(struct ibv_cq *cq, bool iterate)
{
	long long start = now_ms();
	struct ibv_wc wc = {};
	int count;

	while (!(count = (iterate ? iterate_cq : ibv_poll_cq)(cq, 1, &wc)))
		if (!keep_waiting(start))
			FAIL("no completion");
	CHECK_EQ(count, 1);
	return wc;
}

struct ibv_wc next_wc(struct ibv_cq *cq)
{
	return wait_for_wc(cq, false);
}

struct ibv_wc expect_status(struct end *end, uint64_t id, enum ibv_wc_status status)
{
	struct ibv_wc wc = wait_for_wc(end->cq, end->parent);

	if (wc.wr_id != id || wc.status != status)
		FAIL("request %llu completed with '%s', expected request %llu with '%s'",
		     (unsigned long long)wc.wr_id, ibv_wc_status_str(wc.status),
		     (unsigned long long)id, ibv_wc_status_str(status));
	CHECK_EQ(wc.qp_num, end->qp->qp_num);
	return wc;
}

struct ibv_wc expect_wc(struct end *end, uint64_t id, enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc = expect_status(end, id, IBV_WC_SUCCESS);

	CHECK_EQ(wc.opcode, opcode);
	return wc;
}

void expect_no_wc(struct end *end)
{
	struct ibv_wc wc;

	if ((end->parent ? iterate_cq : ibv_poll_cq)(end->cq, 1, &wc))
		FAIL("stray completion of request %llu with '%s'", (unsigned long long)wc.wr_id,
		     ibv_wc_status_str(wc.status));
}

void exchange(struct end *from, struct end *to, size_t length)
{
	static __thread unsigned int serial = 1000000;

	serial++;
	fill(from->buf, length, serial);
	post_recv(to, serial, 0, length);
	post_send(from, serial, 0, length);
	expect_wc(from, serial, IBV_WC_SEND);
	CHECK_EQ(expect_wc(to, serial, IBV_WC_RECV).byte_len, length);
	expect_filled(to->buf, length, serial);
	memset(from->buf, UNTOUCHED, length);
	memset(to->buf, UNTOUCHED, length);
}

void expect_cq_event(struct end *end)
{
	struct ibv_cq *cq;
	void *context;

	if (!wait_readable(end->channel->fd, WAIT_MS))
		FAIL("no completion event");
	CHECK_OK(ibv_get_cq_event(end->channel, &cq, &context));
	CHECK(cq == end->cq);
	ibv_ack_cq_events(cq, 1);
}

bool next_async(struct ibv_context *context, int ms, enum ibv_event_type *type, void **object)
{
	struct ibv_async_event event;

	if (!wait_readable(context->async_fd, ms))
		return false;
	CHECK_OK(ibv_get_async_event(context, &event));
	*type = event.event_type;
	switch (event.event_type) {
	case IBV_EVENT_CQ_ERR:
		*object = event.element.cq;
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		*object = event.element.srq;
		break;
	case IBV_EVENT_QP_FATAL ... IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		*object = event.element.qp;
		break;
	default:
		*object = NULL;
	}
	ibv_ack_async_event(&event);
	return true;
}

void expect_async(struct ibv_context *context, enum ibv_event_type type, const void *object)
{
	const char *other = "none";
	enum ibv_event_type got;
	void *owner;

	while (next_async(context, WAIT_MS, &got, &owner)) {
		if (got == type && owner == object)
			return;
		other = ibv_event_type_str(got);
	}
	FAIL("no '%s' event for the object (last other: %s)", ibv_event_type_str(type), other);
}
