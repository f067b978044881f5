/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM qedr

#if !defined(QEDR_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define QEDR_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>
#include <trace/misc/rdma.h>

#include "qedr.h"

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

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
