/* SPDX-License-Identifier: GPL-2.0 */
/* What the QP1 modules share. Each runs a scenario as it loads, and fails to if a check does. */
#ifndef SCENARIO_H
#define SCENARIO_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#define PORT		1
#define PATIENCE	(30 * HZ)

static char *device = "";
module_param(device, charp, 0);
MODULE_PARM_DESC(device, "Name of the RDMA device");

static char *scenario = "";
module_param(scenario, charp, 0);
MODULE_PARM_DESC(scenario, "What to run");

static int result = -ENODEV;

static bool expect(int line, const char *what, bool holds)
{
	if (!holds) {
		pr_info("line %d: %s does not hold\n", line, what);
		result = -EINVAL;
	}
	return holds;
}

#define EXPECT(condition) expect(__LINE__, #condition, condition)

/* From the default GID of @pd's port to that of @to's */
static struct ib_ah *address_of(struct ib_device *to, struct ib_pd *pd)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_ROCE };
	const struct ib_gid_attr *gid = rdma_get_gid_attr(to, PORT, 0);
	struct ib_ah *ah;
	int err;

	if (IS_ERR(gid))
		return ERR_CAST(gid);

	rdma_ah_set_port_num(&attr, PORT);
	rdma_ah_set_grh(&attr, NULL, 0, 0, 64, 0);
	rdma_ah_set_dgid_raw(&attr, (void *)gid->gid.raw);
	err = rdma_read_gid_l2_fields(gid, NULL, attr.roce.dmac);
	ah = err ? ERR_PTR(err) : rdma_create_ah(pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	rdma_put_gid_attr(gid);
	return ah;
}

#endif
