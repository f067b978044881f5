/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM qedr

#if !defined(QEDR_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define QEDR_TRACE_H

#include <linux/if_vlan.h>
#include <linux/tracepoint.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>
#include <trace/misc/rdma.h>

#include "gsi.h"
#include "iwarp.h"

TRACE_DEFINE_ENUM(IB_QPS_RESET);
TRACE_DEFINE_ENUM(IB_QPS_INIT);
TRACE_DEFINE_ENUM(IB_QPS_RTR);
TRACE_DEFINE_ENUM(IB_QPS_RTS);
TRACE_DEFINE_ENUM(IB_QPS_SQD);
TRACE_DEFINE_ENUM(IB_QPS_SQE);
TRACE_DEFINE_ENUM(IB_QPS_ERR);

#define qedr_show_qp_state(state)					\
	__print_symbolic(state, { IB_QPS_RESET, "RESET" },		\
			 { IB_QPS_INIT, "INIT" }, { IB_QPS_RTR, "RTR" },\
			 { IB_QPS_RTS, "RTS" }, { IB_QPS_SQD, "SQD" },	\
			 { IB_QPS_SQE, "SQE" }, { IB_QPS_ERR, "ERR" })

TRACE_EVENT(qedr_command,
	    TP_PROTO(const struct qedr_dev *dev, const char *name, int err,
		     s64 usecs),
	    TP_ARGS(dev, name, err, usecs),
	    TP_STRUCT__entry(__string(dev, dev->ibdev.name)
			     __string(name, name)
			     __field(int, err)
			     __field(s64, usecs)),
	    TP_fast_assign(__assign_str(dev);
			   __assign_str(name);
			   __entry->err = err;
			   __entry->usecs = usecs;),
	    TP_printk("dev=%s command=%s err=%d usecs=%lld", __get_str(dev),
		      __get_str(name), __entry->err, __entry->usecs)
);

TRACE_EVENT(qedr_qp_state,
	    TP_PROTO(const struct qedr_qp *qp, enum ib_qp_state to),
	    TP_ARGS(qp, to),
	    TP_STRUCT__entry(__string(dev, qp->ibqp.device->name)
			     __field(u32, qpn)
			     __field(u8, from)
			     __field(u8, to)
			     __array(u8, peer, sizeof(union ib_gid))
			     __field(u32, peer_port)),
	    TP_fast_assign(__assign_str(dev);
			   __entry->qpn = qp->ibqp.qp_num;
			   __entry->from = qp->state;
			   __entry->to = to;
			   memcpy(__entry->peer, &qp->peer, sizeof(qp->peer));
			   __entry->peer_port = qp->peer_port;),
	    TP_printk("dev=%s qpn=%u from=%s to=%s peer=[%pI6c]:%u",
		      __get_str(dev), __entry->qpn,
		      qedr_show_qp_state(__entry->from),
		      qedr_show_qp_state(__entry->to),
		      __entry->peer, __entry->peer_port)
);

TRACE_EVENT(qedr_post_send,
	    TP_PROTO(const struct ib_qp *qp, const struct ib_send_wr *wr),
	    TP_ARGS(qp, wr),
	    TP_STRUCT__entry(__string(dev, qp->device->name)
			     __field(u32, qpn)
			     __field(const void *, wr_id)
			     __field(u32, opcode)
			     __field(u32, flags)),
	    TP_fast_assign(__assign_str(dev);
			   __entry->qpn = qp->qp_num;
			   __entry->wr_id = wr->wr_cqe;
			   __entry->opcode = wr->opcode;
			   __entry->flags = wr->send_flags;),
	    TP_printk("dev=%s qpn=%u wr_id=%p opcode=%u flags=%#x",
		      __get_str(dev), __entry->qpn, __entry->wr_id,
		      __entry->opcode, __entry->flags)
);

DECLARE_EVENT_CLASS(qedr_receive,
		    TP_PROTO(const struct ib_device *device, u32 queue,
			     const struct ib_recv_wr *wr),
		    TP_ARGS(device, queue, wr),
		    TP_STRUCT__entry(__string(dev, device->name)
				     __field(u32, queue)
				     __field(const void *, wr_id)
				     __field(u32, sges)),
		    TP_fast_assign(__assign_str(dev);
				   __entry->queue = queue;
				   __entry->wr_id = wr->wr_cqe;
				   __entry->sges = wr->num_sge;),
		    TP_printk("dev=%s qpn=%u wr_id=%p sges=%u", __get_str(dev),
			      __entry->queue, __entry->wr_id, __entry->sges)
);

DEFINE_EVENT(qedr_receive, qedr_post_recv,
	     TP_PROTO(const struct ib_device *device, u32 queue,
		      const struct ib_recv_wr *wr),
	     TP_ARGS(device, queue, wr)
);

DEFINE_EVENT_PRINT(qedr_receive, qedr_post_srq,
		   TP_PROTO(const struct ib_device *device, u32 queue,
			    const struct ib_recv_wr *wr),
		   TP_ARGS(device, queue, wr),
		   TP_printk("dev=%s srq=%u wr_id=%p sges=%u", __get_str(dev),
			     __entry->queue, __entry->wr_id, __entry->sges)
);

TRACE_EVENT(qedr_completion,
	    TP_PROTO(const struct ib_wc *wc),
	    TP_ARGS(wc),
	    TP_STRUCT__entry(__string(dev, wc->qp->device->name)
			     __field(u32, qpn)
			     __field(const void *, wr_id)
			     __field(u32, opcode)
			     __field(u32, status)
			     __field(u32, vendor_err)
			     __field(u32, length)),
	    TP_fast_assign(__assign_str(dev);
			   __entry->qpn = wc->qp->qp_num;
			   __entry->wr_id = wc->wr_cqe;
			   __entry->opcode = wc->opcode;
			   __entry->status = wc->status;
			   __entry->vendor_err = wc->vendor_err;
			   __entry->length = wc->byte_len;),
	    TP_printk("dev=%s qpn=%u wr_id=%p opcode=%u status=%s vendor_err=%#x length=%u",
		      __get_str(dev), __entry->qpn, __entry->wr_id,
		      __entry->opcode, rdma_show_wc_status(__entry->status),
		      __entry->vendor_err, __entry->length)
);

TRACE_EVENT(qedr_event,
	    TP_PROTO(const struct ib_event *event, u32 object),
	    TP_ARGS(event, object),
	    TP_STRUCT__entry(__string(dev, event->device->name)
			     __field(u32, type)
			     __field(u32, object)),
	    TP_fast_assign(__assign_str(dev);
			   __entry->type = event->event;
			   __entry->object = object;),
	    TP_printk("dev=%s event=%s object=%u", __get_str(dev),
		      rdma_show_ib_event(__entry->type), __entry->object)
);

TRACE_EVENT(qedr_qp1_send,
	    TP_PROTO(const struct qedr_dev *dev, const struct qedr_gsi_datagram *dgram),
	    TP_ARGS(dev, dgram),
	    TP_STRUCT__entry(__string(name, dev_name(&dev->ibdev.dev))
			     __array(u8, dgid, 16)
			     __array(u8, dmac, ETH_ALEN)
			     __field(u32, qpn)
			     __field(u32, flow_label)
			     __field(int, vlan)
			     __field(u16, length)
			     __field(u8, sl)
			     __field(u8, tclass)
			     __field(u8, hop_limit)),
	    TP_fast_assign(__assign_str(name);
			   memcpy(__entry->dgid, &dgram->route->dgid, 16);
			   memcpy(__entry->dmac, dgram->dmac, ETH_ALEN);
			   __entry->qpn = dgram->dest_qpn;
			   __entry->flow_label = dgram->route->flow_label;
			   __entry->vlan = dgram->vlan_id < VLAN_N_VID ? dgram->vlan_id : -1;
			   __entry->length = dgram->length;
			   __entry->sl = dgram->sl;
			   __entry->tclass = dgram->route->traffic_class;
			   __entry->hop_limit = dgram->route->hop_limit;),
	    TP_printk("dev=%s to=%pI6c mac=%pM qpn=%u vlan=%d sl=%u tclass=%u flow=%#x hops=%u length=%u",
		      __get_str(name), __entry->dgid, __entry->dmac, __entry->qpn,
		      __entry->vlan, __entry->sl, __entry->tclass, __entry->flow_label,
		      __entry->hop_limit, __entry->length)
);

TRACE_EVENT(qedr_qp1_recv,
	    TP_PROTO(const struct qedr_dev *dev, const struct ib_wc *wc),
	    TP_ARGS(dev, wc),
	    TP_STRUCT__entry(__string(name, dev_name(&dev->ibdev.dev))
			     __array(u8, smac, ETH_ALEN)
			     __field(u32, qpn)
			     __field(int, vlan)
			     __field(u32, length)
			     __field(u8, sl)),
	    TP_fast_assign(__assign_str(name);
			   memcpy(__entry->smac, wc->smac, ETH_ALEN);
			   __entry->qpn = wc->src_qp;
			   __entry->vlan = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : -1;
			   __entry->length = wc->byte_len - IB_GRH_BYTES;
			   __entry->sl = wc->sl;),
	    TP_printk("dev=%s mac=%pM qpn=%u vlan=%d sl=%u length=%u",
		      __get_str(name), __entry->smac, __entry->qpn, __entry->vlan,
		      __entry->sl, __entry->length)
);

TRACE_EVENT(qedr_endpoint,
	    TP_PROTO(const struct qedr_ep *ep, enum qedr_ep_event event,
		     enum qedr_ep_state next, int status),
	    TP_ARGS(ep, event, next, status),
	    TP_STRUCT__entry(__string(dev, dev_name(&ep->cm->dev->ibdev.dev))
			     __string(from, qedr_ep_state_names[ep->state])
			     __string(event, qedr_ep_event_names[event])
			     __string(to, qedr_ep_state_names[next])
			     __field(u32, id)
			     __field(u32, qpn)
			     __field(int, status)
			     __array(u8, local, sizeof(union qedr_sockaddr))
			     __array(u8, remote, sizeof(union qedr_sockaddr))),
	    TP_fast_assign(__assign_str(dev);
			   __assign_str(from);
			   __assign_str(event);
			   __assign_str(to);
			   __entry->id = ep->id;
			   __entry->qpn = ep->qp ? ep->qp->ibqp.qp_num : 0;
			   __entry->status = status;
			   memcpy(__entry->local, &ep->local, sizeof(ep->local));
			   memcpy(__entry->remote, &ep->remote, sizeof(ep->remote));),
	    TP_printk("dev=%s ep=%u qpn=%u local=%pISpc remote=%pISpc %s -> %s on %s status=%d",
		      __get_str(dev), __entry->id, __entry->qpn, __entry->local,
		      __entry->remote, __get_str(from), __get_str(to),
		      __get_str(event), __entry->status)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
