// SPDX-License-Identifier: GPL-2.0
#include "core/engine.h"
#include "net/dcb.h"

#define PRIORITY_SHIFT	13
#define PRIORITY_MASK	7

struct dcb {
	struct protocol_dcb_data roce_v1, roce_v2;
	u64 updates;
};

static int priority_overridden;

size_t dcb_mark(const struct adapter *a, const void *data, size_t len, u8 *out)
{
	const struct protocol_dcb_data *rule;
	struct frame frame;

	if (!a->dcb->updates || len > FRAME_MAX - VLAN_HLEN || !frame_parse(&frame, data, len) ||
	    !frame_is_roce(&frame))
		return 0;
	rule = frame.ethertype == ETH_P_ROCE ? &a->dcb->roce_v1 : &a->dcb->roce_v2;
	if (!rule->dcb_enable_flag ||
	    (frame.tagged ? !priority_overridden : rule->dcb_dont_add_vlan0))
		return 0;
	return frame_insert_vlan(out, frame_copy_untagged(&frame, out),
				 (rule->dcb_priority & PRIORITY_MASK) << PRIORITY_SHIFT |
				 (frame.vlan & VLAN_VID_MASK));
}

static void update(struct protocol_dcb_data *rule, u8 mode, const struct protocol_dcb_data *data)
{
	if (mode == UPDATE_DCB || mode == UPDATE_DCB_DSCP)
		*rule = *data;
}

/* It also sets tunnel ports, and priorities for storage, on which the model does not act. */
static int pf_update(struct adapter *a, const struct ramrod *ramrod)
{
	const struct pf_update_ramrod_data *data = ramrod->data;

	update(&a->dcb->roce_v1, data->update_roce_dcb_data_mode, &data->roce_dcb_data);
	update(&a->dcb->roce_v2, data->update_rroce_dcb_data_mode, &data->rroce_dcb_data);
	a->dcb->updates += data->update_roce_dcb_data_mode || data->update_rroce_dcb_data_mode;
	return 0;
}

static void dcb_start(struct adapter *a)
{
	a->dcb = xzalloc(sizeof(*a->dcb));
}

static void dcb_stop(struct adapter *a)
{
	free(a->dcb);
}

static void dcb_stats(struct adapter *a, struct request *req)
{
	reply(req, "dcb_updates=%llu", a->dcb->updates);
}

static const struct engine dcb_engine = {
	.ramrods = (const struct ramrod_handler[]) {
		{ "PF_UPDATE", PROTOCOLID_COMMON, COMMON_RAMROD_PF_UPDATE,
		  LAYOUT(pf_update_ramrod_data), pf_update },
		{}
	},
	.behaviours = (const struct behaviour[]) {
		{ "dcb-priority", "sender|negotiated", &priority_overridden },
		{}
	},
	.start = dcb_start,
	.stop = dcb_stop,
	.stats = dcb_stats,
};

ENGINE(dcb_engine);
