/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The tracepoint for iWARP endpoints. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM qedr

#if !defined(QEDR_CM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define QEDR_CM_TRACE_H

#include <linux/tracepoint.h>

#include "cm_ep.h"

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
#define TRACE_INCLUDE_FILE cm_trace
#include <trace/define_trace.h>
