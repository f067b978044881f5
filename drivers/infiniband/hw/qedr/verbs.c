// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device and port queries, user contexts and PDs. */
#include <linux/qed/roce_common.h>	/* qedr-abi.h needs it */
#include <rdma/ib_addr.h>
#include <rdma/qedr-abi.h>
#include <rdma/qedr-abi-ext.h>

#define UVERBS_MODULE_NAME qedr
#include <rdma/uverbs_named_ioctl.h>

#include "cmd.h"
#include "verbs.h"

#define QEDR_CONTEXT_FLAGS	(QEDR_ALLOC_UCTX_EDPM_MODE | \
				 QEDR_ALLOC_UCTX_DB_REC | QEDR_SUPPORT_DPM_SIZES)
#define QEDR_EXTENSIONS		(QEDR_EXT_COMPACT_RINGS | QEDR_EXT_IWARP_RENEWAL)

int qedr_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
		      struct ib_udata *udata)
{
	const struct qedr_dev *dev = to_qedr_dev(ibdev);
	const struct qedr_limits *limits = &dev->limits;
	const struct qed_rdma_device *caps = &dev->caps;
	int err = ib_no_udata_io(udata);

	if (err)
		return err;

	*attr = (struct ib_device_attr) {
		.fw_ver = caps->fw_ver,
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = caps->vendor_id,
		.vendor_part_id = caps->vendor_part_id,
		.hw_ver = caps->hw_ver,
		.device_cap_flags = IB_DEVICE_CURR_QP_STATE_MOD |
				    IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_MEM_MGT_EXTENSIONS |
				    (qedr_unproven ? IB_DEVICE_MEM_WINDOW_TYPE_2B : 0) |
				    (dev->iwarp ? 0 : IB_DEVICE_XRC),
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		/* qed never lets an iWARP QP answer an atomic request. */
		.atomic_cap = limits->atomics && !dev->iwarp ? IB_ATOMIC_GLOB :
							       IB_ATOMIC_NONE,
		.local_ca_ack_delay = caps->dev_ack_delay,
		.max_pkeys = caps->max_pkey,
		.max_pd = caps->max_pd,
		.max_ah = dev->iwarp ? 0 : QEDR_MAX_USER_AH,

		.max_mr = caps->max_mr,
		.max_mw = qedr_unproven ? caps->max_mr : 0,
		.max_mr_size = limits->mr_bytes,
		.page_size_cap = caps->page_size_caps,
		.max_fast_reg_page_list_len = limits->fast_reg_pages,

		.max_cq = caps->max_cq,
		.max_cqe = limits->cq_depth,

		.max_qp = caps->max_qp,
		.max_qp_wr = limits->qp_depth,
		.max_send_sge = limits->sge,
		.max_recv_sge = limits->sge,
		.max_sge_rd = limits->sge,
		.max_qp_rd_atom = limits->rd_atomic,
		.max_qp_init_rd_atom = limits->rd_atomic,
		.max_res_rd_atom = limits->rd_atomic * caps->max_qp,

		.max_srq = qedr_advertised_srqs(dev),
		.max_srq_wr = limits->srq_depth,
		.max_srq_sge = limits->sge,
	};
	return 0;
}

/* qed fills in one answer for all who ask, so they take turns. */
static u32 qedr_link_speed(struct qedr_dev *dev)
{
	lockdep_assert_held(&dev->qed_sem);
	guard(spinlock)(&dev->port_lock);
	if (dev->presence == QEDR_PRESENT)
		dev->link_speed = dev->ops->rdma_query_port(dev->rdma_ctx)->link_speed;
	return dev->link_speed;
}

int qedr_query_port(struct ib_device *ibdev, u32 port,
		    struct ib_port_attr *attr)
{
	struct qedr_dev *dev = to_qedr_dev(ibdev);
	bool up;

	if (!qedr_qed_get(dev))
		return -ENODEV;

	/* The core raises port events from the netdev, so agree with that. */
	up = netif_running(dev->ndev) && netif_carrier_ok(dev->ndev) &&
	     !qedr_is_dead(dev);
	attr->active_mtu = iboe_get_mtu(dev->iwarp ? READ_ONCE(dev->mtu) :
					READ_ONCE(dev->ndev->mtu));
	qedr_link_rate(qedr_link_speed(dev), &attr->active_speed, &attr->active_width);
	qedr_qed_put(dev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP :
				IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->max_msg_sz = QEDR_MAX_MESSAGE;
	attr->max_vl_num = 4;
	attr->ip_gids = true;
	attr->gid_tbl_len = dev->iwarp ? 1 : QEDR_ROCE_GIDS;
	attr->pkey_tbl_len = !dev->iwarp;
	return 0;
}

enum rdma_link_layer qedr_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

void qedr_get_dev_fw_str(struct ib_device *ibdev, char *str)
{
	const struct qed_dev_info *info = &to_qedr_dev(ibdev)->info.common;

	snprintf(str, IB_FW_VERSION_NAME_MAX, "%u.%u.%u.%u", info->fw_major,
		 info->fw_minor, info->fw_rev, info->fw_eng);
}

static u8 qedr_dpm_types(const struct qedr_dev *dev)
{
	if (!dev->info.user_dpm_enabled)
		return QEDR_DPM_TYPE_NONE;
	if (dev->iwarp)
		return QEDR_DPM_TYPE_IWARP_LEGACY;
	return QEDR_DPM_TYPE_ROCE_LEGACY | QEDR_DPM_TYPE_ROCE_ENHANCED |
	       QEDR_DPM_TYPE_ROCE_EDPM_MODE;
}

/* All but DPM */
static struct qedr_alloc_ucontext_resp qedr_describe_ucontext(struct qedr_ucontext *ucontext)
{
	const struct qedr_dev *dev = to_qedr_dev(ucontext->ibucontext.device);

	return (struct qedr_alloc_ucontext_resp) {
		.db_pa = rdma_user_mmap_get_offset(ucontext->dpi_entry),
		.db_size = ucontext->dpi.size,
		.max_send_wr = dev->limits.qp_depth,
		.max_recv_wr = dev->limits.qp_depth,
		.max_srq_wr = dev->limits.srq_depth,
		.sges_per_send_wr = QEDR_WQE_MAX_ELEMS,
		.sges_per_recv_wr = QEDR_MAX_SGE,
		.sges_per_srq_wr = QEDR_MAX_SGE,
		.max_cqes = dev->limits.cq_depth,
		.wids_enabled = true,
		.wid_count = ucontext->dpi.write_ids,
		.reserved = ucontext->extensions,
	};
}

static int qedr_respond_ucontext(struct qedr_ucontext *ucontext, struct ib_udata *udata)
{
	struct qedr_alloc_ucontext_resp resp = qedr_describe_ucontext(ucontext);

	resp.dpm_flags = qedr_dpm_types(to_qedr_dev(ucontext->ibucontext.device));
	if (ucontext->flags & QEDR_SUPPORT_DPM_SIZES) {
		resp.dpm_flags |= QEDR_DPM_SIZES_SET;
		resp.edpm_trans_size = QEDR_EDPM_TRANS_SIZE;
		resp.edpm_limit_size = QEDR_EDPM_MAX_SIZE;
		resp.ldpm_limit_size = QEDR_LDPM_MAX_SIZE;
	}
	return ib_respond_udata(udata, resp);
}

int qedr_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct qedr_ucontext *ucontext = to_qedr_ucontext(ibucontext);
	struct qedr_alloc_ucontext_req req = {};
	int err;

	if (udata->inlen) {
		err = ib_copy_validate_udata_in(udata, req, reserved);
		if (err)
			return err;
	}
	err = qedr_check_flags(ibucontext->device, "context_flags", req.context_flags,
			       QEDR_CONTEXT_FLAGS);
	if (err)
		return err;
	ucontext->flags = req.context_flags;
	ucontext->extensions = req.reserved & QEDR_EXTENSIONS;
	if (qedr_can_resize_cq(to_qedr_dev(ibucontext->device)))
		ucontext->extensions |= req.reserved & QEDR_EXT_RESIZE_CQ;

	err = qedr_dpi_open(ucontext);
	if (err)
		return err;

	err = qedr_respond_ucontext(ucontext, udata);
	if (err)
		qedr_dealloc_ucontext(ibucontext);
	return err;
}

/*
 * An importer shares the DPI, but not the locks that keep bursts in its slots
 * apart. So DPM stays with the library that opened the context.
 */
int qedr_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs)
{
	struct qedr_alloc_ucontext_resp resp = qedr_describe_ucontext(to_qedr_ucontext(ibucontext));

	return uverbs_copy_to_struct_or_zero(attrs, QEDR_ATTR_QUERY_CONTEXT_RESP, &resp,
					     sizeof(resp));
}

void qedr_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	rdma_user_mmap_entry_remove(to_qedr_ucontext(ibucontext)->dpi_entry);
}

/* The core revokes the mappings. Having this op is what allows it to. */
void qedr_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

int qedr_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibpd->device);
	struct qedr_pd *pd = to_qedr_pd(ibpd);
	struct qedr_alloc_pd_uresp resp = {};
	struct qedr_alloc_pd_ureq req;
	int err;

	if (udata && udata->inlen) {
		err = ib_copy_validate_udata_in(udata, req, rsvd1);
		if (err)
			return err;
	}

	init_rwsem(&pd->windows_sem);
	pd->object = qedr_object_alloc(dev, QEDR_RES_PD);
	if (IS_ERR(pd->object))
		return PTR_ERR(pd->object);

	err = qedr_cmd_alloc_pd(dev, &pd->id);
	if (!qedr_object_created(pd->object, pd->id, err) && udata) {
		resp.pd_id = pd->id;
		err = ib_respond_udata(udata, resp);
	}
	if (err)
		qedr_object_release(pd->object, NULL, NULL);
	return err;
}

int qedr_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	int err = ib_no_udata_io(udata);

	if (!err)
		qedr_object_release(to_qedr_pd(ibpd)->object, NULL, NULL);
	return err;
}

/* The core has looked the handle up by now, and that is all that is asked. */
static int UVERBS_HANDLER(QEDR_METHOD_CHECK_PD)(struct uverbs_attr_bundle *attrs)
{
	return 0;
}

DECLARE_UVERBS_NAMED_METHOD(QEDR_METHOD_CHECK_PD,
			    UVERBS_ATTR_IDR(QEDR_ATTR_CHECK_PD_HANDLE, UVERBS_OBJECT_PD,
					    UVERBS_ACCESS_READ, UA_MANDATORY));

ADD_UVERBS_METHODS(qedr_pd_uapi, UVERBS_OBJECT_PD, &UVERBS_METHOD(QEDR_METHOD_CHECK_PD));

ADD_UVERBS_ATTRIBUTES_SIMPLE(qedr_context_uapi, UVERBS_OBJECT_DEVICE,
			     UVERBS_METHOD_QUERY_CONTEXT,
			     UVERBS_ATTR_PTR_OUT(QEDR_ATTR_QUERY_CONTEXT_RESP,
						 UVERBS_ATTR_STRUCT(struct qedr_alloc_ucontext_resp,
								    padding),
						 UA_MANDATORY));

const struct uapi_definition qedr_uapi[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &qedr_context_uapi),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_PD, &qedr_pd_uapi),
	{}
};
