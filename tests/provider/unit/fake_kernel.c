// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <infiniband/cmd_ioctl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/qedr-abi-ext.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fake_kernel.h"

#define OBJECTS		16384
#define FIRST_QP	0x40

struct fake_kernel fake;
const struct verbs_device_ops *fake_driver;

static struct verbs_device *device;
static struct fake_object objects[OBJECTS];
static uint32_t lowest_free, ever_used;

/* The driver's data follows the core's, which ends on a multiple of eight. */
#define DRIVER_DATA(core)	((void *)((core) + 1))

void verbs_register_driver(const struct verbs_device_ops *ops)
{
	fake_driver = ops;
}

void *_verbs_init_and_alloc_context(struct ibv_device *ibdev, int fd, size_t size,
				    struct verbs_context *offset, uint32_t driver_id)
{
	void *memory = calloc(1, size);
	struct verbs_context *context = memory + (uintptr_t)offset;

	if (!memory)
		return NULL;
	fake.driver_id = driver_id;
	context->context.device = ibdev;
	context->context.cmd_fd = fd;
	return memory;
}

void verbs_uninit_context(struct verbs_context *context)
{
	fake.closed_fd = context->context.cmd_fd != -1;
}

void __verbs_log(struct verbs_context *context, uint32_t level, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(fake.log, sizeof(fake.log), format, args);
	va_end(args);
	fake.log_level = level;
}

void verbs_set_ops(struct verbs_context *context, const struct verbs_context_ops *ops)
{
	struct ibv_context_ops *fast = &context->context.ops;

	for (size_t at = 0; at < sizeof(*ops); at += sizeof(void *))
		if (memcmp((const char *)ops + at, &(void *){ NULL }, sizeof(void *)))
			memcpy((char *)&fake.ops + at, (const char *)ops + at, sizeof(void *));
	fast->post_send = fake.ops.post_send;
	fast->post_recv = fake.ops.post_recv;
	fast->post_srq_recv = fake.ops.post_srq_recv;
	fast->poll_cq = fake.ops.poll_cq;
	fast->req_notify_cq = fake.ops.req_notify_cq;
}

int ibv_dontfork_range(void *base, size_t size)
{
	if (fake.fork_error)
		return fake.fork_error;
	fake.kept_from_fork++;
	fake.bytes_kept_from_fork += size;
	return 0;
}

int ibv_dofork_range(void *base, size_t size)
{
	fake.kept_from_fork--;
	fake.bytes_kept_from_fork -= size;
	return 0;
}

#undef ibv_query_gid
int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	*gid = (union ibv_gid) { .raw[15] = FAKE_OWN_GID };
	fake.gid_port = port;
	fake.gid_index = index;
	return fake.gid_error;
}

int fake_command(void)
{
	int err = fake.fail_in && !--fake.fail_in ? fake.fail_with ?: ENOMEM : fake.error;

	if (err)
		errno = err;
	return err;
}

int fake_create(uint32_t *handle)
{
	if (fake_command())
		return errno;
	while (objects[lowest_free].live)
		lowest_free++;
	assert(lowest_free < OBJECTS - 1);
	objects[lowest_free] = (struct fake_object) { .live = true };
	*handle = lowest_free;
	ever_used += lowest_free == ever_used;
	fake.live_objects++;
	return 0;
}

int fake_destroy(uint32_t handle)
{
	if (fake.error || fake.destroy_error)
		return fake.error ?: fake.destroy_error;
	assert(objects[handle].live);
	objects[handle].live = false;
	if (handle < lowest_free)
		lowest_free = handle;
	fake.live_objects--;
	return 0;
}

struct fake_object *fake_object(uint32_t handle)
{
	return &objects[handle];
}

/* The command file has the DPI, and then a page for each id. */
static struct fake_ring make_ring(struct ibv_context *context, uint64_t base, uint64_t bytes,
				  uint16_t id)
{
	off_t record = fake.config.no_records || !bytes ? 0 : (id + 1L) * getpagesize();
	static const uint64_t zero;

	assert(!((base | bytes) % getpagesize()));
	if (record && pwrite(context->cmd_fd, &zero, sizeof(zero), record) < 0)
		abort();
	return (struct fake_ring) { (uint8_t *)(uintptr_t)base, bytes, id, record };
}

uint64_t fake_record(struct ibv_context *context, const struct fake_ring *ring)
{
	uint64_t value;

	if (pread(context->cmd_fd, &value, sizeof(value), ring->record) < 0)
		abort();
	return value;
}

static int describe_context(struct qedr_alloc_ucontext_resp *reply, uint8_t dpm_flags,
			    uint8_t extensions)
{
	*reply = (struct qedr_alloc_ucontext_resp) {
		.db_size = FAKE_DPI_BYTES,
		.max_send_wr = FAKE_MAX_WR,
		.max_recv_wr = FAKE_MAX_WR,
		.max_srq_wr = FAKE_MAX_WR,
		.sges_per_send_wr = 18,
		.sges_per_recv_wr = 4,
		.sges_per_srq_wr = 4,
		.max_cqes = FAKE_MAX_CQE,
		.dpm_flags = dpm_flags,
		.wids_enabled = true,
		.wid_count = fake.config.dpm_slots ?: 1,
		.reserved = extensions,
	};
	if (fake.config.amend)
		fake.config.amend(reply);
	return fake_command();
}

int ibv_cmd_get_context(struct verbs_context *context, struct ibv_get_context *cmd,
			size_t cmd_size, struct ib_uverbs_get_context_resp *resp, size_t size)
{
	fake.context_req = *(struct qedr_alloc_ucontext_req *)DRIVER_DATA(cmd);
	return describe_context(DRIVER_DATA(resp), fake.config.dpm_flags,
				fake.context_req.reserved & fake.config.extensions);
}

int ibv_cmd_query_context(struct ibv_context *context, struct ibv_command_buffer *cmd)
{
	const struct ib_uverbs_attr *attr = cmd->hdr.attrs;

	assert(cmd->hdr.object_id == UVERBS_OBJECT_DEVICE &&
	       cmd->hdr.method_id == UVERBS_METHOD_QUERY_CONTEXT);
	assert(cmd->next_attr == attr + 1 && attr->attr_id == QEDR_ATTR_QUERY_CONTEXT_RESP &&
	       attr->len == sizeof(struct qedr_alloc_ucontext_resp));
	return describe_context((void *)(uintptr_t)attr->data, 0, fake.config.extensions);
}

int ibv_cmd_query_device_any(struct ibv_context *context,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size,
			     struct ib_uverbs_ex_query_device_resp *resp, size_t *size)
{
	memset(attr, 0, attr_size);
	memset(resp, 0, *size);
	resp->base.fw_ver = 0x88b90281;
	attr->orig_attr.atomic_cap = fake.config.no_atomics ? IBV_ATOMIC_NONE : IBV_ATOMIC_GLOB;
	if (fake.config.windows)
		attr->orig_attr.device_cap_flags = IBV_DEVICE_MEM_WINDOW_TYPE_2B;
	return fake_command();
}

int ibv_cmd_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		       struct ibv_query_port *cmd, size_t cmd_size)
{
	if (port != 1)
		return EINVAL;
	fake.port_queries++;
	attr->state = fake.port_down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE;
	return fake_command();
}

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, struct ibv_alloc_pd *cmd,
		     size_t cmd_size, struct ib_uverbs_alloc_pd_resp *resp, size_t size)
{
	pd->context = context;
	return fake.pd_error ?: fake_create(&pd->handle);
}

int ibv_cmd_dealloc_pd(struct ibv_pd *pd)
{
	return fake_destroy(pd->handle);
}

int ibv_cmd_open_xrcd(struct ibv_context *context, struct verbs_xrcd *xrcd, int xrcd_size,
		      struct ibv_xrcd_init_attr *attr, struct ibv_open_xrcd *cmd, size_t cmd_size,
		      struct ib_uverbs_open_xrcd_resp *resp, size_t size)
{
	xrcd->xrcd.context = context;
	return fake_create(&xrcd->handle);
}

int ibv_cmd_close_xrcd(struct verbs_xrcd *xrcd)
{
	return fake_destroy(xrcd->handle);
}

int ibv_cmd_create_cq(struct ibv_context *context, int cqe, struct ibv_comp_channel *channel,
		      int vector, struct ibv_cq *cq, struct ibv_create_cq *cmd, size_t cmd_size,
		      struct ib_uverbs_create_cq_resp *resp, size_t size)
{
	const struct qedr_create_cq_ureq *req = DRIVER_DATA(cmd);
	struct fake_ring *ring;

	/* The stock driver sizes the CQ from @cqe, and ours from the ring. */
	assert(cqe <= FAKE_MAX_CQE && req->len - (cqe + 1UL) * 32 < getpagesize());
	if (fake_create(&cq->handle))
		return errno;
	fake.cq_init = (struct ibv_cq_init_attr_ex) {
		.cqe = cqe, .channel = channel, .comp_vector = vector,
	};
	cq->context = context;
	cq->cqe = req->len / 32 - 1;
	ring = &objects[cq->handle].ring;
	*ring = make_ring(context, req->addr, req->len, 2 * cq->handle);
	*(struct qedr_create_cq_uresp *)DRIVER_DATA(resp) = (struct qedr_create_cq_uresp) {
		.db_offset = FAKE_DB_CQ, .icid = ring->id, .db_rec_addr = ring->record,
	};
	return 0;
}

int ibv_cmd_destroy_cq(struct ibv_cq *cq)
{
	return fake_destroy(cq->handle);
}

int ibv_cmd_create_qp_ex(struct ibv_context *context, struct verbs_qp *vqp,
			 struct ibv_qp_init_attr_ex *attr, struct ibv_create_qp *cmd,
			 size_t cmd_size, struct ib_uverbs_create_qp_resp *resp, size_t size)
{
	const struct qedr_create_qp_ureq *req = DRIVER_DATA(cmd);
	struct fake_object *qp;
	uint32_t handle;

	if (fake_create(&handle))
		return errno;
	memcpy(&fake.qp_init, attr, offsetof(struct ibv_qp_init_attr_ex, create_flags));
	vqp->qp = (struct ibv_qp) {
		.context = context, .handle = handle, .qp_num = FIRST_QP + handle, .pd = attr->pd,
		.send_cq = attr->send_cq, .recv_cq = attr->recv_cq, .srq = attr->srq,
		.qp_type = attr->qp_type,
	};
	qp = &objects[handle];
	qp->handle = (uint64_t)req->qp_handle_hi << 32 | req->qp_handle_lo;
	qp->ring = make_ring(context, req->sq_addr, req->sq_len, 2 * handle + 1);
	qp->rq = make_ring(context, req->rq_addr, req->rq_len, 2 * handle);
	*(struct qedr_create_qp_uresp *)DRIVER_DATA(resp) = (struct qedr_create_qp_uresp) {
		.qp_id = vqp->qp.qp_num,
		.atomic_supported = !fake.config.no_atomics,
		.sq_db_offset = FAKE_DB_SQ,
		.sq_icid = qp->ring.id,
		.sq_db_rec_addr = qp->ring.record,
		.rq_db_offset = fake.config.iwarp ? FAKE_DB_IWARP_RQ : FAKE_DB_ROCE_RQ,
		.rq_db2_offset = fake.config.iwarp ? FAKE_DB_IWARP_FLAGS : 0,
		.rq_icid = qp->rq.id,
		.rq_db_rec_addr = qp->rq.record,
	};
	return 0;
}

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		      struct ibv_modify_qp *cmd, size_t cmd_size)
{
	if (fake_command())
		return errno;
	if (mask & IBV_QP_STATE) {
		objects[qp->handle].state = attr->qp_state;
		objects[qp->handle].errors += attr->qp_state == IBV_QPS_ERR;
	}
	return 0;
}

int ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init, struct ibv_query_qp *cmd, size_t cmd_size)
{
	objects[qp->handle].queries++;
	*attr = (struct ibv_qp_attr) { .qp_state = objects[qp->handle].state };
	return fake_command();
}

int ibv_cmd_destroy_qp(struct ibv_qp *qp)
{
	return fake_destroy(qp->handle);
}

static int create_srq(struct ibv_context *context, struct ibv_srq *srq,
		      const struct qedr_create_srq_ureq *req, struct qedr_create_srq_uresp *resp)
{
	if (fake_create(&srq->handle))
		return errno;
	srq->context = context;
	objects[srq->handle].ring = make_ring(context, req->srq_addr, req->srq_len,
					      2 * srq->handle);
	objects[srq->handle].producers = (uint8_t *)(uintptr_t)req->prod_pair_addr;
	resp->srq_id = srq->handle;
	return 0;
}

int ibv_cmd_create_srq(struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_srq_init_attr *attr,
		       struct ibv_create_srq *cmd, size_t cmd_size,
		       struct ib_uverbs_create_srq_resp *resp, size_t size)
{
	return create_srq(pd->context, srq, DRIVER_DATA(cmd), DRIVER_DATA(resp));
}

int ibv_cmd_create_srq_ex(struct ibv_context *context, struct verbs_srq *srq,
			  struct ibv_srq_init_attr_ex *attr, struct ibv_create_xsrq *cmd,
			  size_t cmd_size, struct ib_uverbs_create_srq_resp *resp, size_t size)
{
	return create_srq(context, &srq->srq, DRIVER_DATA(cmd), DRIVER_DATA(resp));
}

int ibv_cmd_destroy_srq(struct ibv_srq *srq)
{
	return fake_destroy(srq->handle);
}

static struct ibv_context *new_context(const struct fake_config *config, bool import)
{
	int fd = memfd_create("uverbs", 0);
	struct verbs_context *context;

	if (fd < 0 || ftruncate(fd, (2L * OBJECTS + 1) * getpagesize()))
		abort();
	fake = (struct fake_kernel) {
		.config = *config, .fail_in = fake.fail_in, .fail_with = fake.fail_with,
	};
	memset(objects, 0, ever_used * sizeof(*objects));
	ever_used = 0;
	lowest_free = 0;

	device = fake_driver->alloc_device(NULL);
	if (device) {
		device->device.node_type = config->iwarp ? IBV_NODE_RNIC : IBV_NODE_CA;
		context = import ? fake_driver->import_context(&device->device, fd) :
				   fake_driver->alloc_context(&device->device, fd, NULL);
		if (context)
			return &context->context;
		fake_driver->uninit_device(device);
	}
	close(fd);
	return NULL;
}

struct ibv_context *fake_open(const struct fake_config *config)
{
	return new_context(config, false);
}

struct ibv_context *fake_import(const struct fake_config *config)
{
	return new_context(config, true);
}

void fake_close(struct ibv_context *context)
{
	close(context->cmd_fd);
	fake.ops.free_context(context);
	fake_driver->uninit_device(device);
}

void fake_write_cqe(struct ibv_cq *ibcq, const struct fake_cqe *entry)
{
	struct fake_object *cq = &objects[ibcq->handle];
	uint32_t entries = cq->ring.bytes / 32, count = cq->written++;
	uint8_t *to = cq->ring.base + count % entries * 32;
	uint64_t words[] = {
		htole64(entry->index_or_tag), htole64(entry->handle),
		htole64((uint64_t)entry->length << 32 | entry->imm_or_key),
	};
	uint16_t index = htole16(entry->rq_index_or_srq);

	memcpy(to, words, sizeof(words));
	memcpy(to + 28, &index, sizeof(index));
	__atomic_store_n((uint16_t *)(to + 30),
			 htole16(entry->status << 8 | entry->flags | !(count / entries % 2)),
			 __ATOMIC_RELEASE);
	if (fake.after_cqe)
		fake.after_cqe(to);
}

int fake_move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	return fake.ops.modify_qp(qp, &(struct ibv_qp_attr) { .qp_state = state }, IBV_QP_STATE);
}

int fake_connect(struct ibv_qp *qp, uint8_t peer_gid)
{
	struct ibv_qp_attr rtr = { .qp_state = IBV_QPS_RTR, .ah_attr.grh.dgid.raw[15] = peer_gid };

	if (fake.config.iwarp)
		return fake_move(qp, IBV_QPS_INIT);
	return fake_move(qp, IBV_QPS_INIT) ?:
	       fake.ops.modify_qp(qp, &rtr, IBV_QP_STATE | IBV_QP_AV) ?:
	       fake_move(qp, IBV_QPS_RTS);
}
