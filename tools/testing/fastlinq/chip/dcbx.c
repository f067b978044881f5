// SPDX-License-Identifier: GPL-2.0
#include "chip/dcbx.h"
#include "lib/frame.h"

#define PRIORITIES	8
#define CLASSES		NUM_PHYS_TCS_4PORT_K2
#define LOSSLESS_CLASS	1
#define BYTES(first, second)	((u32)(first) << 24 | (u32)(second) << 16)

static struct dcbx_features plain_features(void)
{
	return (struct dcbx_features) {
		.ets = {
			.flags = DCBX_ETS_ENABLED_MASK | CLASSES << DCBX_ETS_MAX_TCS_SHIFT |
				 DCBX_TCP_OOO_K2_4PORT_TC << DCBX_OOO_TC_SHIFT,
			.tc_bw_tbl = { BYTES(100, 0) },
			.tc_tsa_tbl = { BYTES(DCBX_ETS_TSA_ETS, DCBX_ETS_TSA_ETS) },
		},
		.pfc = DCBX_PFC_ENABLED_MASK | CLASSES << DCBX_PFC_CAPS_SHIFT,
		.app.flags = DCBX_APP_ENABLED_MASK,
	};
}

void dcbx_default_settings(struct dcbx_local_params *settings)
{
	*settings = (struct dcbx_local_params) {
		.config = DCBX_CONFIG_VERSION_IEEE | DCBX_CONFIG_VERSION_CEE,
		.features = plain_features(),
	};
	settings->features.ets.flags |= DCBX_ETS_WILLING_MASK;
	settings->features.pfc |= DCBX_PFC_WILLING_MASK;
	settings->features.app.flags |= DCBX_APP_WILLING_MASK;
}

/* Priorities with PFC get a class of their own, and half of the bandwidth. */
static void offer_pfc(struct dcbx_features *features, u8 priorities)
{
	features->pfc |= priorities;
	if (priorities)
		features->ets.tc_bw_tbl[0] = BYTES(50, 50);
	for (unsigned int priority = 0; priority < PRIORITIES; priority++)
		if (priorities & BIT(priority))
			features->ets.pri_tc_tbl[0] |= LOSSLESS_CLASS << 4 * (7 - priority);
}

static void offer_roce(struct dcbx_app_priority_feature *app, unsigned int priority)
{
	app->flags |= 2 << DCBX_APP_NUM_ENTRIES_SHIFT;
	app->app_pri_tbl[0].entry = BIT(priority) | (u32)ETH_P_ROCE << DCBX_APP_PROTOCOL_ID_SHIFT |
				    DCBX_APP_SF_ETHTYPE << DCBX_APP_SF_SHIFT |
				    DCBX_APP_SF_IEEE_ETHTYPE << DCBX_APP_SF_IEEE_SHIFT;
	app->app_pri_tbl[1].entry = BIT(priority) | ROCE_UDP_PORT << DCBX_APP_PROTOCOL_ID_SHIFT |
				    DCBX_APP_SF_PORT << DCBX_APP_SF_SHIFT |
				    DCBX_APP_SF_IEEE_UDP_PORT << DCBX_APP_SF_IEEE_SHIFT;
}

bool dcbx_parse_offer(struct request *req, struct dcbx_mib *offer)
{
	/* In the order of the DCBX_CONFIG_VERSION_ values. */
	int version = arg_choice(req, 0, "off|ieee|cee");
	u64 pfc = 0, roce = 0;

	if (version < 0 || !option_number(req, "pfc", UINT8_MAX, &pfc) ||
	    !option_number(req, "roce", PRIORITIES - 1, &roce))
		return false;
	*offer = (struct dcbx_mib) { .flags = version };
	if (!version)
		return true;
	offer->features = plain_features();
	offer_pfc(&offer->features, pfc);
	if (option_text(req, "roce"))
		offer_roce(&offer->features.app, roce);
	return true;
}

/* Sourced: qed reads a MIB until its two sequence numbers agree. */
static void publish(struct dcbx_mib *mib, u32 version, const struct dcbx_features *features)
{
	u32 sequence = mib->prefix_seq_num + 1;

	*mib = (struct dcbx_mib) { sequence, version, .suffix_seq_num = sequence };
	if (version)
		mib->features = *features;
}

/* The willing bits stay set, since qed builds its next settings from the result. */
static void adopt(struct dcbx_features *ours, const struct dcbx_features *theirs)
{
	if (ours->ets.flags & DCBX_ETS_WILLING_MASK) {
		ours->ets = theirs->ets;
		ours->ets.flags |= DCBX_ETS_WILLING_MASK;
	}
	if (ours->pfc & DCBX_PFC_WILLING_MASK)
		ours->pfc = theirs->pfc | DCBX_PFC_WILLING_MASK;
	if (ours->app.flags & DCBX_APP_WILLING_MASK) {
		ours->app = theirs->app;
		ours->app.flags |= DCBX_APP_WILLING_MASK;
	}
}

void dcbx_negotiate(struct public_port *port, const struct dcbx_local_params *settings,
		    const struct dcbx_mib *offer)
{
	struct dcbx_features result = settings->features;
	u32 version = offer ? offer->flags & settings->config : 0;

	if (settings->config & DCBX_CONFIG_VERSION_STATIC)
		version = DCBX_CONFIG_VERSION_STATIC;
	else if (version)
		adopt(&result, &offer->features);
	publish(&port->remote_dcbx_mib, offer ? offer->flags : 0, offer ? &offer->features : NULL);
	publish(&port->operational_dcbx_mib, version, &result);
}
