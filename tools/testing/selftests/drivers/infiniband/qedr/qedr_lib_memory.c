// SPDX-License-Identifier: GPL-2.0
/* Finds out which optional verbs there are, and uses keys from the far end. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "qedr_lib_memory.h"

#define UDMABUF "/dev/udmabuf"

const char * const verb_names[OPTIONAL_VERBS] = { "ah", "rereg", "dmabuf", "import", "window" };

struct ibv_ah_attr path_to_self(struct ibv_context *context)
{
	struct ibv_gid_entry gid = best_gid(context);

	return (struct ibv_ah_attr) {
		.grh = { .dgid = gid.gid, .sgid_index = gid.gid_index, .hop_limit = 64 },
		.is_global = 1,
		.port_num = 1,
	};
}

int rereg(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_rereg_mr(mr, flags, pd, addr, length, access) ? errno : 0;
}

struct ibv_context *import_context(struct ibv_context *context)
{
	int fd = dup(context->cmd_fd);
	struct ibv_context *imported = ibv_import_device(fd);
	int error = errno;

	if (!imported)
		close(fd);
	errno = error;
	return imported;
}

/* Returns 0 or an errno. */
static int try_verb(enum optional_verb verb, struct ibv_mr *mr)
{
	struct ibv_ah_attr path;
	void *object;

	switch (verb) {
	case VERB_AH:
		path = path_to_self(mr->context);
		object = ibv_create_ah(mr->pd, &path);
		return object ? ibv_destroy_ah(object) : errno;
	case VERB_REREG:
		return rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_RW);
	case VERB_DMABUF:
		CHECK(!ibv_reg_dmabuf_mr(mr->pd, 0, mr->length, 0, -1, ACCESS_RW));
		return errno == EBADF ? 0 : errno;
	case VERB_IMPORT:
		object = import_context(mr->context);
		return object ? ibv_close_device(object) : errno;
	default:
		object = ibv_alloc_mw(mr->pd, IBV_MW_TYPE_2);
		return object ? ibv_dealloc_mw(object) : errno;
	}
}

static unsigned int find_verbs(void)
{
	static uint8_t bytes[8];
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	struct ibv_mr *mr = MUST(ibv_reg_mr(pd, bytes, sizeof(bytes), IBV_ACCESS_LOCAL_WRITE));
	unsigned int found = BIT(OPTIONAL_VERBS);

	for (int verb = 0; verb < OPTIONAL_VERBS; verb++) {
		int error = try_verb(verb, mr);

		if (!error)
			found |= BIT(verb);
		else if (error != EOPNOTSUPP)
			FAIL("%s: %s", verb_names[verb], strerror(error));
	}
	CHECK_OK(ibv_dereg_mr(mr));
	CHECK_OK(ibv_dealloc_pd(pd));
	return found;
}

bool has_verb(enum optional_verb verb)
{
	static unsigned int found;

	if (!found)
		found = find_verbs();
	return found & BIT(verb);
}

void need_verb(enum optional_verb verb)
{
	if (!has_verb(verb))
		skip("the provider or the driver has no %s%s", verb_names[verb],
		     verb == VERB_WINDOW ? " (it needs unproven=1)" : "");
}

bool has_udmabuf(void)
{
	return !access(UDMABUF, R_OK | W_OK);
}

int open_dmabuf(size_t size, uint8_t **buf)
{
	struct udmabuf_create request = { .size = size };
	int device, fd;

	if (!has_udmabuf())
		skip("cannot use " UDMABUF);
	request.memfd = memfd_create("qedr", MFD_ALLOW_SEALING);
	CHECK_OK(ftruncate(request.memfd, size));
	CHECK_OK(fcntl(request.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	*buf = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, request.memfd, 0);
	CHECK(*buf != MAP_FAILED);
	memset(*buf, UNTOUCHED, size);

	device = open(UDMABUF, O_RDWR);
	fd = ioctl(device, UDMABUF_CREATE, &request);
	CHECK(fd >= 0);
	close(device);
	close(request.memfd);
	return fd;
}

long dmabuf_users(int fd)
{
	char path[64], text[512];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	CHECK(read_file(path, text, sizeof(text)));
	return atol((char *)MUST(strstr(text, "count:")) + strlen("count:"));
}

static enum ibv_wc_status complete(struct end *end, struct ibv_send_wr *wr,
				   enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc;

	post_wr(end, wr);
	wc = next_wc(end->cq);
	CHECK_EQ(wc.wr_id, wr->wr_id);
	if (wc.status == IBV_WC_SUCCESS)
		CHECK_EQ(wc.opcode, opcode);
	return wc.status;
}

enum ibv_wc_status try_bind(struct end *end, struct ibv_mw *mw, uint32_t rkey,
			    struct ibv_mw_bind_info info)
{
	struct ibv_send_wr wr = make_wr(IBV_WR_BIND_MW, rkey, NULL, NULL, 0);

	wr.bind_mw.mw = mw;
	wr.bind_mw.rkey = rkey;
	wr.bind_mw.bind_info = info;
	return complete(end, &wr, IBV_WC_BIND_MW);
}

void bind_window(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	CHECK_EQ(try_bind(end, mw, ibv_inc_rkey(mw->rkey), info), IBV_WC_SUCCESS);
	mw->rkey = ibv_inc_rkey(mw->rkey);
}

enum ibv_wc_status try_invalidate(struct end *end, uint32_t rkey)
{
	struct ibv_send_wr wr = make_wr(IBV_WR_LOCAL_INV, rkey, NULL, NULL, 0);

	wr.invalidate_rkey = rkey;
	return complete(end, &wr, IBV_WC_LOCAL_INV);
}

void invalidate_remotely(struct end *from, struct end *to, uint32_t rkey)
{
	struct ibv_send_wr wr = make_wr(IBV_WR_SEND_WITH_INV, 1, NULL, NULL, 0);
	struct ibv_wc wc;

	wr.invalidate_rkey = rkey;
	post_recv(to, 2, 0, 0);
	CHECK_EQ(complete(from, &wr, IBV_WC_SEND), IBV_WC_SUCCESS);
	wc = expect_wc(to, 2, IBV_WC_RECV);
	CHECK(wc.wc_flags & IBV_WC_WITH_INV);
	CHECK_EQ(wc.invalidated_rkey, rkey);
}

static void give_new_queues(struct end *end)
{
	struct ibv_qp_init_attr attr;

	end->id = NULL;
	end->channel = MUST(ibv_create_comp_channel(end->context));
	end->cq = MUST(ibv_create_cq(end->context, end->config.cqe, NULL, end->channel, 0));
	attr = end_qp_attr(end);
	end->qp = MUST(ibv_create_qp(end->pd, &attr));
}

struct pair pair_sibling(const struct pair *pair)
{
	struct pair sibling = *pair;

	give_new_queues(&sibling.a);
	give_new_queues(&sibling.b);
	connect_ends(&sibling.a, &sibling.b);
	/* With MPA revision 1 the active end must speak first. */
	exchange(&sibling.a, &sibling.b, 0);
	return sibling;
}

static enum ibv_wc_status transfer(struct pair *p, enum ibv_wr_opcode opcode, struct remote target)
{
	struct ibv_sge sge = sge_at(&p->b, 0, target.length);
	struct ibv_send_wr wr = make_wr(opcode, 1, &sge, NULL, 0);
	enum ibv_wc_status status;

	wr.wr.rdma.remote_addr = target.addr;
	wr.wr.rdma.rkey = target.rkey;
	if (opcode == IBV_WR_RDMA_READ)
		return complete(&p->b, &wr, IBV_WC_RDMA_READ);
	if (!opt.iwarp)
		return complete(&p->b, &wr, IBV_WC_RDMA_WRITE);

	/* An iWARP write completes once TCP has carried it; a read behind it shows its fate. */
	wr.next = &(struct ibv_send_wr) {
		.opcode = IBV_WR_RDMA_READ,
		.send_flags = IBV_SEND_SIGNALED,
	};
	status = complete(&p->b, &wr, IBV_WC_RDMA_WRITE);
	return next_wc(p->b.cq).status ?: status;
}

bool is_reachable(struct pair *p, enum ibv_wr_opcode opcode, struct remote target)
{
	enum ibv_wc_status status = transfer(p, opcode, target);

	if (status == IBV_WC_SUCCESS)
		return true;
	if (!opt.iwarp)
		CHECK_EQ(status, IBV_WC_REM_ACCESS_ERR);
	expect_async(p->a.context, IBV_EVENT_QP_ACCESS_ERR, p->a.qp);
	return false;
}

void expect_refused(struct pair *p, enum ibv_wr_opcode opcode, struct remote target)
{
	memset(p->b.buf, 0, target.length);
	if (is_reachable(p, opcode, target))
		FAIL("key %#x let the peer %s %zu bytes", target.rkey,
		     opcode == IBV_WR_RDMA_READ ? "read" : "write", target.length);
	for (size_t i = 0; i < target.length; i++)
		CHECK_EQ(p->b.buf[i], 0);
	memset(p->b.buf, UNTOUCHED, target.length);
}

void expect_reached(struct pair *p, struct remote target, uint8_t *memory)
{
	fill(p->b.buf, target.length, target.rkey);
	CHECK(is_reachable(p, IBV_WR_RDMA_WRITE, target));
	expect_filled(memory, target.length, target.rkey);

	fill(memory, target.length, target.rkey + 1);
	CHECK(is_reachable(p, IBV_WR_RDMA_READ, target));
	expect_filled(p->b.buf, target.length, target.rkey + 1);
	memset(memory, UNTOUCHED, target.length);
	memset(p->b.buf, UNTOUCHED, target.length);
}
