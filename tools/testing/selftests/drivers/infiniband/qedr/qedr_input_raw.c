// SPDX-License-Identifier: GPL-2.0
/* Builds and sends uverbs commands without libibverbs. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "qedr_harness.h"
#include "qedr_input.h"

/* Bytes of ring that libqedr sets aside for one entry. */
enum { CQ_ENTRY = 32, SQ_ENTRY = 288, RQ_ENTRY = 64, SRQ_ENTRY = 80 };

const char * const kind_names[KINDS] = { "context", "PD", "CQ", "QP", "SRQ" };

#define CORE(name) sizeof(struct ib_uverbs_##name)

static const struct {
	uint32_t create, destroy;
	size_t core_size, core_reply_size;
	size_t request_size, reply_size;
} formats[KINDS] = {
	[CONTEXT] = { IB_USER_VERBS_CMD_GET_CONTEXT, 0,
		      CORE(get_context), CORE(get_context_resp), 8, 56 },
	[PD]	  = { IB_USER_VERBS_CMD_ALLOC_PD, IB_USER_VERBS_CMD_DEALLOC_PD,
		      CORE(alloc_pd), CORE(alloc_pd_resp), 0, 8 },
	[CQ]	  = { IB_USER_VERBS_CMD_CREATE_CQ, IB_USER_VERBS_CMD_DESTROY_CQ,
		      CORE(create_cq), CORE(create_cq_resp), 16, 16 },
	[QP]	  = { IB_USER_VERBS_CMD_CREATE_QP, IB_USER_VERBS_CMD_DESTROY_QP,
		      CORE(create_qp), CORE(create_qp_resp), 40, 48 },
	[SRQ]	  = { IB_USER_VERBS_CMD_CREATE_SRQ, IB_USER_VERBS_CMD_DESTROY_SRQ,
		      CORE(create_srq), CORE(create_srq_resp), 24, 8 },
};

int transact(int fd, uint32_t code, const void *body, size_t size, size_t reply_size)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint8_t body[256];
	} message = { { code, (sizeof(message.header) + size) / 4, reply_size / 4 }, {} };

	memcpy(message.body, body, size);
	return write(fd, &message, sizeof(message.header) + size) < 0 ? errno : 0;
}

static void make_ring(__u64 *address, __u64 *length, size_t bytes)
{
	*length = roundup(bytes ?: 1, getpagesize());
	*address = (uintptr_t)map_pages(*length);
}

static int open_uverbs(void)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", opt.device->dev_name);
	fd = open(path, O_RDWR);
	ASSERT_GE(fd, 0)
		TH_LOG("%s: %s", path, strerror(errno));
	return fd;
}

struct raw_command raw_prepare(const struct raw *raw, enum kind kind, uint32_t depth)
{
	struct raw_command c;

	memset(&c, 0, sizeof(c));
	c.kind = kind;
	c.fd = kind == CONTEXT ? open_uverbs() : raw->fd;
	c.request_size = formats[kind].request_size;
	c.reply_size = formats[kind].reply_size;
	if (kind == CQ) {
		c.core.cq.cqe = depth;
		c.core.cq.comp_channel = -1;
		make_ring(&c.request.cq.addr, &c.request.cq.len, (depth + 1UL) * CQ_ENTRY);
	} else if (kind == QP) {
		c.core.qp.pd_handle = raw->pd;
		c.core.qp.send_cq_handle = raw->cq;
		c.core.qp.recv_cq_handle = raw->cq;
		c.core.qp.qp_type = IBV_QPT_RC;
		c.core.qp.max_send_wr = depth;
		c.core.qp.max_recv_wr = depth;
		c.core.qp.max_send_sge = 1;
		c.core.qp.max_recv_sge = 1;
		c.request.qp.qp_handle_lo = 1;
		make_ring(&c.request.qp.sq_addr, &c.request.qp.sq_len, (size_t)depth * SQ_ENTRY);
		make_ring(&c.request.qp.rq_addr, &c.request.qp.rq_len, (size_t)depth * RQ_ENTRY);
	} else if (kind == SRQ) {
		c.core.srq.pd_handle = raw->pd;
		c.core.srq.max_wr = depth;
		c.core.srq.max_sge = 1;
		c.request.srq.prod_pair_addr = (uintptr_t)map_pages(1);
		make_ring(&c.request.srq.srq_addr, &c.request.srq.srq_len,
			  (size_t)depth * SRQ_ENTRY);
	}
	return c;
}

int raw_send(struct raw_command *c)
{
	size_t core_size = formats[c->kind].core_size, page = getpagesize();
	size_t core_reply_size = formats[c->kind].core_reply_size;
	uint8_t *pages = map_pages(2 * page), *reply = pages + page - core_reply_size;
	uint64_t reply_address = (uintptr_t)reply;
	uint8_t body[256];
	int error;

	/* The driver's part of the reply starts the second page. */
	memset(pages + page, UNWRITTEN, sizeof(c->reply));
	if (c->reply_unwritable)
		ASSERT_EQ(0, mprotect(pages + page, page, PROT_READ));
	if (c->core_reply_unwritable)
		ASSERT_EQ(0, mprotect(pages, page, PROT_READ));
	memcpy(body, &c->core, core_size);
	memcpy(body, &reply_address, sizeof(reply_address));
	memcpy(body + core_size, &c->request, c->request_size);
	error = transact(c->fd, formats[c->kind].create, body, core_size + c->request_size,
			 core_reply_size + c->reply_size);
	/* For a context, this is its event descriptor. */
	memcpy(&c->handle, reply, sizeof(c->handle));
	memcpy(&c->reply, pages + page, sizeof(c->reply));
	munmap(pages, 2 * page);
	return error;
}

void raw_destroy(const struct raw_command *c)
{
	struct ib_uverbs_destroy_cq_resp reply;
	/* QPs and SRQs are destroyed with the same layout. */
	struct ib_uverbs_destroy_cq request = { (uintptr_t)&reply, c->handle, 0 };

	if (c->kind == CONTEXT) {
		close(c->handle);
		close(c->fd);
	} else if (c->kind == PD) {
		ASSERT_EQ(0,
			  transact(c->fd, formats[PD].destroy, &c->handle, sizeof(c->handle), 0));
	} else {
		ASSERT_EQ(0, transact(c->fd, formats[c->kind].destroy, &request, sizeof(request),
				      c->kind == CQ ? sizeof(reply) : sizeof(uint32_t)));
	}
}

void raw_open_with(struct raw *raw, struct qedr_alloc_ucontext_req request)
{
	struct raw_command c = raw_prepare(NULL, CONTEXT, 0);

	c.request.context = request;
	ASSERT_EQ(0, raw_send(&c));
	raw->fd = c.fd;
	raw->context = c.reply.context;
	c = raw_prepare(raw, PD, 0);
	ASSERT_EQ(0, raw_send(&c));
	raw->pd = c.handle;
	c = raw_prepare(raw, CQ, 16);
	ASSERT_EQ(0, raw_send(&c));
	raw->cq = c.handle;
}

void raw_open(struct raw *raw, uint32_t context_flags)
{
	raw_open_with(raw, (struct qedr_alloc_ucontext_req){ .context_flags = context_flags });
}

void raw_expect_refusal(struct raw_command *c, int error)
{
	long pinned = pinned_kib();

	new_log_lines();
	ASSERT_EQ(error, raw_send(c));
	ASSERT_EQ(pinned, pinned_kib());
	ASSERT_LE(new_log_lines(), 0);
	if (c->kind == CONTEXT)
		close(c->fd);
}
