// SPDX-License-Identifier: GPL-2.0
/* What a library may negotiate, and the commands for which the driver takes no request. */
#include <sys/param.h>

#include "qedr_harness.h"
#include "qedr_input.h"

#define COMPACT_RINGS	BIT(0)
#define IWARP_RENEWAL	BIT(1)
#define RESIZE_CQ	BIT(2)

/* Returns the extensions that were granted. */
static unsigned int open_extended(struct raw *raw, uint32_t extensions)
{
	raw_open_with(raw, (struct qedr_alloc_ucontext_req){ .reserved = extensions });
	return raw->context.reserved;
}

TEST_F(qedr, request_extensions)
{
	unsigned int optional = module_parameter("unproven") ? RESIZE_CQ : 0;
	struct raw raw;

	ASSERT_EQ(0, open_extended(&raw, 0));
	ASSERT_EQ(COMPACT_RINGS | IWARP_RENEWAL, open_extended(&raw, UINT32_MAX) & ~optional);
}

/* With one SGE and no inline data, a send takes 64 bytes at most and a receive 16. */
TEST_F(qedr, ring_compact)
{
	enum { ENTRIES = 5000 };
	size_t page = getpagesize();

	for (unsigned int extensions = 0; extensions <= COMPACT_RINGS; extensions++) {
		struct raw_command good, c;
		struct raw raw;

		step("extensions %#x", extensions);
		open_extended(&raw, extensions);
		good = raw_prepare(&raw, QP, ENTRIES);
		good.request.qp.sq_len = roundup(ENTRIES * 64, page);
		good.request.qp.rq_len = roundup(ENTRIES * 16, page);
		c = good;
		c.request.qp.sq_len -= page;
		raw_expect_refusal(&c, EINVAL);
		c = good;
		c.request.qp.rq_len -= page;
		raw_expect_refusal(&c, EINVAL);
		ASSERT_EQ(extensions ? 0 : EINVAL, raw_send(&good));
	}
}

/* libqedr posts an atomic request only if this allows it. */
TEST_F(qedr, reply_agrees_on_atomics)
{
	struct raw_command c;
	struct raw raw;

	raw_open(&raw, 0);
	c = raw_prepare(&raw, QP, 1);
	ASSERT_EQ(0, raw_send(&c));
	ASSERT_EQ(device_limits().atomic_cap != IBV_ATOMIC_NONE, c.reply.qp.atomic_supported);
}

/* These send @body with @request as the driver's part. */
static int send_plain(int fd, uint32_t code, const void *body, size_t size, size_t reply_size,
		      uint64_t request)
{
	uint8_t bytes[128];

	memcpy(mempcpy(bytes, body, size), &request, sizeof(request));
	return transact(fd, code, bytes, size + sizeof(request), reply_size);
}

static int send_extended(int fd, uint32_t code, const void *body, size_t size, size_t reply_size,
			 uint64_t request)
{
	uint64_t reply[64];
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_ex_cmd_hdr extension;
		uint8_t body[192];
	} message = {
		{ IB_USER_VERBS_CMD_FLAG_EXTENDED | code, size / 8, reply_size / 8 },
		{ .response = (uintptr_t)reply, .provider_in_words = 1 },
		{},
	};
	uint8_t *end = mempcpy(mempcpy(message.body, body, size), &request, sizeof(request));

	return write(fd, &message, end - (uint8_t *)&message) < 0 ? errno : 0;
}

static int move_raw_qp(const struct raw_command *qp, enum ibv_qp_state state, uint64_t request)
{
	struct ib_uverbs_ex_modify_qp modify = {
		.base = { .qp_handle = qp->handle, .qp_state = state, .port_num = 1 },
	};

	modify.base.attr_mask = IBV_QP_STATE;
	if (state == IBV_QPS_INIT)
		modify.base.attr_mask |= IBV_QP_PORT | IBV_QP_ACCESS_FLAGS |
					 (opt.iwarp ? 0 : IBV_QP_PKEY_INDEX);
	return send_extended(qp->fd, IB_USER_VERBS_EX_CMD_MODIFY_QP, &modify, sizeof(modify),
			     sizeof(struct ib_uverbs_ex_modify_qp_resp), request);
}

/* A newer library may add a request to any command. It works only while that is all zero. */
TEST_F(qedr, request_where_there_is_none)
{
	struct ib_uverbs_modify_srq arm = { .attr_mask = IBV_SRQ_LIMIT, .srq_limit = 1 };
	struct ib_uverbs_ex_query_device query = {};
	struct ib_uverbs_reg_mr_resp keys;
	struct ib_uverbs_reg_mr region = { .response = (uintptr_t)&keys, .length = 1 };
	struct raw_command qp, srq;
	struct raw raw;

	raw_open(&raw, 0);
	qp = raw_prepare(&raw, QP, 16);
	srq = raw_prepare(&raw, SRQ, 16);
	ASSERT_EQ(0, raw_send(&qp));
	ASSERT_EQ(0, raw_send(&srq));
	arm.srq_handle = srq.handle;
	region.pd_handle = raw.pd;
	region.start = (uintptr_t)map_pages(1);

	for (int request = 1; request >= 0; request--) {
		int error = request ? EOPNOTSUPP : 0;

		ASSERT_EQ(error, send_plain(raw.fd, IB_USER_VERBS_CMD_REG_MR, &region,
					    sizeof(region), sizeof(keys), request));
		ASSERT_EQ(error, send_plain(raw.fd, IB_USER_VERBS_CMD_MODIFY_SRQ, &arm, sizeof(arm),
					    0, request));
		ASSERT_EQ(error, send_extended(raw.fd, IB_USER_VERBS_EX_CMD_QUERY_DEVICE, &query,
					       sizeof(query),
					       sizeof(struct ib_uverbs_ex_query_device_resp),
					       request));
		ASSERT_EQ(error, move_raw_qp(&qp, IBV_QPS_INIT, request));
	}
}

/* An overflow must not replay a count from before a reset. Older libraries save none. */
TEST_F_NEEDS(qedr, saved_doorbells_are_reset, ROCE)
{
	for (int saves = 0; saves < 2; saves++) {
		uint32_t *saved[2] = {};
		struct raw_command qp;
		struct raw raw;

		raw_open(&raw, saves ? QEDR_ALLOC_UCTX_DB_REC : 0);
		qp = raw_prepare(&raw, QP, 16);
		ASSERT_EQ(0, raw_send(&qp));
		ASSERT_EQ(0, move_raw_qp(&qp, IBV_QPS_INIT, 0));
		for (int i = 0; saves && i < ARRAY_SIZE(saved); i++) {
			saved[i] = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
					raw.fd, i ? qp.reply.qp.rq_db_rec_addr :
						    qp.reply.qp.sq_db_rec_addr);
			ASSERT_NE(MAP_FAILED, saved[i]);
			*saved[i] = 1 << 16;
		}
		ASSERT_EQ(0, move_raw_qp(&qp, IBV_QPS_RESET, 0));
		for (int i = 0; saves && i < ARRAY_SIZE(saved); i++)
			ASSERT_EQ(0, *saved[i]);
	}
}
