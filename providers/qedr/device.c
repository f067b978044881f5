// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The provider's entry: devices, contexts, and the verbs that are only a command. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi.h"
#include "dpm.h"

#define QEDR_PORT	1

static int qedr_query_device(struct ibv_context *ibctx,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct ib_uverbs_ex_query_device_resp resp;
	size_t size = sizeof(resp);
	uint32_t version;
	int err;

	err = ibv_cmd_query_device_any(ibctx, input, attr, attr_size, &resp, &size);
	if (err)
		return err;

	version = resp.base.fw_ver;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u.%u.%u",
		 version >> 24, (uint8_t)(version >> 16), (uint8_t)(version >> 8),
		 (uint8_t)version);
	return 0;
}

static int qedr_query_port(struct ibv_context *ibctx, uint8_t port, struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd;

	return ibv_cmd_query_port(ibctx, port, attr, &cmd, sizeof(cmd));
}

static struct ibv_xrcd *qedr_open_xrcd(struct ibv_context *ibctx, struct ibv_xrcd_init_attr *init)
{
	struct verbs_xrcd *xrcd = calloc(1, sizeof(*xrcd));
	struct ib_uverbs_open_xrcd_resp resp;
	struct ibv_open_xrcd cmd;
	int err;

	if (!xrcd)
		return NULL;
	err = ibv_cmd_open_xrcd(ibctx, xrcd, sizeof(*xrcd), init, &cmd, sizeof(cmd), &resp,
				sizeof(resp));
	return err ? qedr_abandon(xrcd, err) : &xrcd->xrcd;
}

static int qedr_close_xrcd(struct ibv_xrcd *ibxrcd)
{
	struct verbs_xrcd *xrcd = container_of(ibxrcd, struct verbs_xrcd, xrcd);

	return qedr_retire(xrcd, ibv_cmd_close_xrcd(xrcd));
}

/*
 * The core answers EIO once it has disassociated the context. A device that has
 * died but is still registered has its port down, and gives EIO for a new PD.
 */
bool qedr_device_answers(struct qedr_context *ctx)
{
	struct ibv_context *ibctx = &ctx->ibctx.context;
	struct ibv_port_attr port;
	struct ibv_pd *pd;
	int err;

	err = qedr_query_port(ibctx, QEDR_PORT, &port);
	if (err || port.state == IBV_PORT_ACTIVE)
		return err != EIO;

	pd = qedr_alloc_pd(ibctx);
	if (!pd)
		return errno != EIO;
	if (qedr_dealloc_pd(pd))
		free(pd);
	return true;
}

/* A QP's event may be from before a reset, so it says nothing certain of its state. */
static void qedr_async_event(struct ibv_context *ibctx, struct ibv_async_event *event)
{
	if (event->event_type == IBV_EVENT_DEVICE_FATAL)
		qedr_context_lost(to_qedr_context(ibctx));
}

static void qedr_free_context(struct ibv_context *ibctx)
{
	struct qedr_context *ctx = to_qedr_context(ibctx);

	if (ctx->dpi)
		munmap(ctx->dpi, ctx->dpi_size);
	free(ctx->slots);
	pthread_mutex_destroy(&ctx->mutex);
	verbs_uninit_context(&ctx->ibctx);
	free(ctx);
}

static const struct verbs_context_ops qedr_common_ops = {
	.free_context = qedr_free_context,
	.async_event = qedr_async_event,
	.query_device_ex = qedr_query_device,
	.query_port = qedr_query_port,

	.alloc_pd = qedr_alloc_pd,
	.alloc_parent_domain = qedr_alloc_parent_domain,
	.dealloc_pd = qedr_dealloc_pd,
	.import_pd = qedr_import_pd,
	.unimport_pd = qedr_unimport_pd,
	.alloc_td = qedr_alloc_td,
	.dealloc_td = qedr_dealloc_td,

	.reg_mr = qedr_reg_mr,
	.reg_dmabuf_mr = qedr_reg_dmabuf_mr,
	.rereg_mr = qedr_rereg_mr,
	.dereg_mr = qedr_dereg_mr,
	.import_mr = qedr_import_mr,
	.unimport_mr = qedr_unimport_mr,
	.alloc_mw = qedr_alloc_mw,
	.dealloc_mw = qedr_dealloc_mw,

	.create_cq = qedr_create_cq,
	.create_cq_ex = qedr_create_cq_ex,
	.destroy_cq = qedr_destroy_cq,
	.resize_cq = qedr_resize_cq,
	.req_notify_cq = qedr_req_notify_cq,
	.cq_event = qedr_cq_event,
	.poll_cq = qedr_poll_cq,

	.create_qp = qedr_create_qp,
	.create_qp_ex = qedr_create_qp_ex,
	.destroy_qp = qedr_destroy_qp,
	.modify_qp = qedr_modify_qp,
	.query_qp = qedr_query_qp,
	.post_send = qedr_post_send,

	.create_srq = qedr_create_srq,
	.destroy_srq = qedr_destroy_srq,
	.modify_srq = qedr_modify_srq,
	.query_srq = qedr_query_srq,
	.post_srq_recv = qedr_post_srq_recv,
};

static const struct verbs_context_ops qedr_roce_ops = {
	.post_recv = qedr_post_recv_roce,
	.create_ah = qedr_create_ah,
	.destroy_ah = qedr_destroy_ah,
	.open_xrcd = qedr_open_xrcd,
	.close_xrcd = qedr_close_xrcd,
	.create_srq_ex = qedr_create_srq_ex,
	.get_srq_num = qedr_get_srq_num,
};

static const struct verbs_context_ops qedr_iwarp_ops = {
	.post_recv = qedr_post_recv_iwarp,
};

/* No source says how long firmware wants a bind to be, so a probe may try both sizes. */
static int qedr_context_find_windows(struct qedr_context *ctx)
{
	const char *elems = getenv("QEDR_BIND_ELEMENTS") ?: "3";
	struct ibv_device_attr_ex attr;
	int err;

	err = qedr_query_device(&ctx->ibctx.context, NULL, &attr, sizeof(attr.orig_attr));
	if (err || !(attr.orig_attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B))
		return err;

	if (strcmp(elems, "2") && strcmp(elems, "3")) {
		verbs_err(&ctx->ibctx, "QEDR_BIND_ELEMENTS must be 2 or 3\n");
		return EINVAL;
	}
	ctx->bind_elems = atoi(elems);
	return 0;
}

static int qedr_get_context(struct qedr_context *ctx, struct qedr_alloc_ucontext_resp *reply)
{
	struct qedr_context_cmd cmd = {
		.context_flags = QEDR_ALLOC_UCTX_EDPM_MODE | QEDR_ALLOC_UCTX_DB_REC |
				 QEDR_SUPPORT_DPM_SIZES,
		.reserved = QEDR_EXT_COMPACT_RINGS | QEDR_EXT_IWARP_RENEWAL | QEDR_EXT_RESIZE_CQ,
	};
	struct qedr_context_cmd_resp resp = {};
	int err;

	err = qedr_cmd_get_context(&ctx->ibctx, &cmd.ibv_cmd, sizeof(cmd),
				   &resp.ibv_resp, sizeof(resp));
	*reply = resp.drv_payload;
	return err;
}

static int qedr_context_start(struct qedr_context *ctx, const struct qedr_alloc_ucontext_resp *resp)
{
	void *dpi;

	dpi = mmap(NULL, resp->db_size, PROT_WRITE, MAP_SHARED, ctx->ibctx.context.cmd_fd,
		   resp->db_pa);
	if (dpi == MAP_FAILED)
		return errno;
	ctx->dpi = dpi;
	ctx->dpi_size = resp->db_size;

	ctx->compact_rings = resp->reserved & QEDR_EXT_COMPACT_RINGS;
	ctx->renews_iwarp_qps = resp->reserved & QEDR_EXT_IWARP_RENEWAL;
	ctx->max_send_wr = resp->max_send_wr;
	ctx->max_recv_wr = resp->max_recv_wr;
	ctx->max_srq_wr = resp->max_srq_wr;
	ctx->max_cqe = resp->max_cqes;
	return qedr_resize_init(ctx, resp->reserved) ?: qedr_dpm_init(ctx, resp);
}

static struct verbs_context *qedr_new_context(struct ibv_device *ibdev, int cmd_fd, bool import)
{
	struct qedr_alloc_ucontext_resp resp = {};
	struct qedr_context *ctx;
	int err;

	ctx = verbs_init_and_alloc_context(ibdev, cmd_fd, ctx, ibctx, RDMA_DRIVER_QEDR);
	if (!ctx)
		return NULL;
	ctx->iwarp = ibdev->node_type == IBV_NODE_RNIC;
	ctx->page_size = sysconf(_SC_PAGESIZE);
	pthread_mutex_init(&ctx->mutex, NULL);
	list_head_init(&ctx->cqs);

	err = import ? qedr_query_context(ctx, &resp) : qedr_get_context(ctx, &resp);
	err = err ?: qedr_context_start(ctx, &resp) ?: qedr_context_find_windows(ctx);
	if (err) {
		/* As when a provider cannot import at all, the caller keeps its descriptor. */
		if (import)
			ctx->ibctx.context.cmd_fd = -1;
		qedr_free_context(&ctx->ibctx.context);
		return qedr_fail(err);
	}
	verbs_set_ops(&ctx->ibctx, &qedr_common_ops);
	verbs_set_ops(&ctx->ibctx, ctx->iwarp ? &qedr_iwarp_ops : &qedr_roce_ops);
	return &ctx->ibctx;
}

static struct verbs_context *qedr_alloc_context(struct ibv_device *ibdev, int cmd_fd,
						void *private_data)
{
	return qedr_new_context(ibdev, cmd_fd, false);
}

static struct verbs_context *qedr_import_context(struct ibv_device *ibdev, int cmd_fd)
{
	return qedr_new_context(ibdev, cmd_fd, true);
}

static struct verbs_device *qedr_alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void qedr_free_device(struct verbs_device *device)
{
	free(device);
}

/* The PCI ids are for kernels whose netlink does not name the driver. */
#define QEDR_PCI(id)	VERBS_PCI_MATCH(0x1077, id, NULL)

static const struct verbs_match_ent qedr_matches[] = {
	VERBS_DRIVER_ID(RDMA_DRIVER_QEDR),
	QEDR_PCI(0x1629), QEDR_PCI(0x1634), QEDR_PCI(0x1636), QEDR_PCI(0x1644),
	QEDR_PCI(0x1654), QEDR_PCI(0x1656), QEDR_PCI(0x1664), QEDR_PCI(0x1666),
	QEDR_PCI(0x8070), QEDR_PCI(0x8090), QEDR_PCI(0x8170), QEDR_PCI(0x8190),
	{}
};

static const struct verbs_device_ops qedr_device_ops = {
	.name = "qedr",
	.match_table = qedr_matches,
	.match_min_abi_version = QEDR_ABI_VERSION,
	.match_max_abi_version = QEDR_ABI_VERSION,
	.alloc_context = qedr_alloc_context,
	.import_context = qedr_import_context,
	.alloc_device = qedr_alloc_device,
	.uninit_device = qedr_free_device,
};

PROVIDER_DRIVER(qedr, qedr_device_ops);
