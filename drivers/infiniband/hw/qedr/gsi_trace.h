/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Trace events for QP1's packets. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM qedr

#if !defined(QEDR_GSI_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define QEDR_GSI_TRACE_H

#include <linux/if_vlan.h>
#include <linux/tracepoint.h>

#include "gsi_hdr.h"
#include "qedr.h"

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

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE gsi_trace
#include <trace/define_trace.h>
