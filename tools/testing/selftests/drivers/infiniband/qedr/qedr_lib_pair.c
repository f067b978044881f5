// SPDX-License-Identifier: GPL-2.0
/* Connects two ends: by hand on RoCE, through RDMA CM on iWARP. */
#include "qedr_lib_cm.h"

void connect_ends(struct end *active, struct end *passive)
{
	enum ibv_qp_state state = opt.iwarp ? IBV_QPS_INIT : IBV_QPS_RTS;

	qp_bring_to(active->qp, state, passive->qp);
	qp_bring_to(passive->qp, state, active->qp);
	if (opt.iwarp)
		link_ends(active, passive);
}

void pair_create(struct pair *pair, const struct end_config *config)
{
	struct end_config without_srq = config ? *config : (struct end_config){};

	without_srq.srq = false;
	end_open(&pair->a, opt.device, &without_srq);
	end_open(&pair->b, opt.peer, config);
}

void pair_open(struct pair *pair, const struct end_config *config)
{
	pair_create(pair, config);
	connect_ends(&pair->a, &pair->b);
}

void pair_close(struct pair *pair)
{
	end_close(&pair->a);
	end_close(&pair->b);
}
