// SPDX-License-Identifier: GPL-2.0
/* Finding the device, opening and importing it, and the limits that come with a context. */
#include "rig.h"

static bool matches(uint16_t vendor, uint16_t device)
{
	for (const struct verbs_match_ent *at = fake_driver->match_table; at->kind; at++)
		if (at->kind == VERBS_MATCH_PCI && at->vendor == vendor && at->device == device)
			return true;
	return false;
}

TEST(provider_claims_the_devices_that_libqedr_does)
{
	static const uint16_t devices[] = {
		0x1629, 0x1634, 0x1636, 0x1644, 0x1654, 0x1656, 0x1664, 0x1666, 0x8070, 0x8090,
		0x8170, 0x8190,
	};

	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		assert_true(matches(0x1077, devices[i]));
	assert_int_equal(fake_driver->match_table->u.driver_id, RDMA_DRIVER_QEDR);
	assert_string_equal(fake_driver->name, "qedr");
	assert_int_equal(fake_driver->match_min_abi_version, 8);
	assert_int_equal(fake_driver->match_max_abi_version, 8);
}

TEST(context_asks_for_all_that_a_kernel_may_have)
{
	ROCE();
	assert_int_equal(fake.driver_id, RDMA_DRIVER_QEDR);
	assert_int_equal(fake.context_req.context_flags, 7);
	assert_int_equal(fake.context_req.reserved, 7);
	rig_close(NULL);
	assert_true(fake.closed_fd);
}

TEST(iwarp_has_no_address_handles_or_xrc)
{
	IWARP();
	assert_false(fake.ops.create_ah || fake.ops.open_xrcd || fake.ops.create_srq_ex);
}

TEST(queries_give_the_kernels_answer)
{
	struct ibv_device_attr_ex attr;
	struct ibv_port_attr port;

	ROCE();
	assert_int_equal(fake.ops.query_device_ex(rig.context, NULL, &attr, sizeof(attr)), 0);
	assert_string_equal(attr.orig_attr.fw_ver, "136.185.2.129");
	assert_int_equal(fake.ops.query_port(rig.context, 1, &port), 0);
	assert_int_equal(port.state, IBV_PORT_ACTIVE);
	assert_int_equal(fake.ops.query_port(rig.context, 2, &port), EINVAL);
	fake.error = EIO;
	assert_int_equal(fake.ops.query_device_ex(rig.context, NULL, &attr, sizeof(attr)), EIO);
}

static const struct fake_config everything = {
	.windows = true, .dpm_flags = ROCE_DPM, .extensions = ALL_EXTENSIONS | QEDR_EXT_RESIZE_CQ,
};

static void *open_device(void)
{
	return fake_open(&everything);
}

static void *import_device(void)
{
	return fake_import(&everything);
}

TEST(failed_opening_leaves_nothing)
{
	fake_close(rig_sweep(open_device, &rig.allocation_fails_in, 4));
	fake_close(rig_sweep(open_device, &fake.fail_in, 2));
	fake_close(rig_sweep(import_device, &rig.allocation_fails_in, 4));
	fake_close(rig_sweep(import_device, &fake.fail_in, 2));
	assert_int_equal(rig.mapped_bytes, 0);
}

TEST(failed_import_leaves_the_descriptor_to_its_caller)
{
	fake.fail_in = 1;
	assert_int_equal(ERRNO_OF(open_device()), ENOMEM);
	assert_true(fake.closed_fd);

	fake.fail_in = 1;
	fake.fail_with = EPROTONOSUPPORT;
	assert_int_equal(ERRNO_OF(import_device()), EOPNOTSUPP);
	assert_false(fake.closed_fd);
}

static int error_with(const char *variable, const char *value, struct fake_config config)
{
	struct ibv_context *context;
	int err;

	setenv(variable, value, 1);
	err = ERRNO_OF(context = fake_open(&config));
	unsetenv(variable);
	if (context)
		fake_close(context);
	return err;
}

TEST(bad_variable_stops_only_a_device_that_would_use_it)
{
	assert_int_equal(error_with("QEDR_BIND_ELEMENTS", "3", everything), 0);
	assert_int_equal(error_with("QEDR_BIND_ELEMENTS", "4", everything), EINVAL);
	assert_logged("QEDR_BIND_ELEMENTS must be 2 or 3");
	assert_int_equal(error_with("QEDR_BIND_ELEMENTS", "4", (struct fake_config) {}), 0);

	assert_int_equal(error_with("QEDR_RESIZE_DOORBELL", "stop", everything), EINVAL);
	assert_logged("QEDR_RESIZE_DOORBELL must be restart or continue");
	assert_int_equal(error_with("QEDR_RESIZE_DOORBELL", "stop", (struct fake_config) {}), 0);
}

static void set_limits(struct qedr_alloc_ucontext_resp *reply)
{
	reply->max_send_wr = 10;
	reply->max_recv_wr = 20;
	reply->max_srq_wr = 30;
	reply->max_cqes = 255;
}

static int error_of_qp(struct ibv_qp_init_attr init)
{
	init.qp_type = IBV_QPT_RC;
	init.send_cq = rig.cq;
	init.recv_cq = rig.cq;
	return ERRNO_OF(fake.ops.create_qp(rig.pd, &init));
}

static int error_of_srq(uint32_t depth, uint32_t max_sge)
{
	struct ibv_srq_init_attr init = { .attr = { depth, max_sge } };

	return ERRNO_OF(fake.ops.create_srq(rig.pd, &init));
}

static void expect_refusal(int err, const char *why)
{
	assert_int_equal(err, EINVAL);
	assert_logged(why);
	assert_int_equal(fake.log_level, VERBS_LOG_ERR);
}

TEST(each_limit_is_granted_and_one_more_is_refused_with_a_reason)
{
	ROCE(.amend = set_limits);
	rig_new_qp(CAPS(10, 20, 4, 4, 256));
	rig_new_srq(30, 4, false);
	rig_new_cq(255);
	assert_string_equal(fake.log, "");

	expect_refusal(error_of_qp(CAPS(11)), "refused: max_send_wr is 11; the range is 0 to 10\n");
	expect_refusal(error_of_qp(CAPS(1, 21)), "max_recv_wr is 21; the range is 0 to 20\n");
	expect_refusal(error_of_qp(CAPS(1, 1, 5)), "max_send_sge is 5; the range is 0 to 4\n");
	expect_refusal(error_of_qp(CAPS(1, 1, 1, 5)), "max_recv_sge is 5; the range is 0 to 4\n");
	expect_refusal(error_of_qp(CAPS(1, 1, 1, 1, 257)),
		       "max_inline_data is 257; the range is 0 to 256\n");
	expect_refusal(error_of_srq(0, 1), "max_wr is 0; the range is 1 to 30\n");
	expect_refusal(error_of_srq(31, 1), "max_wr is 31; the range is 1 to 30\n");
	expect_refusal(error_of_srq(1, 5), "max_sge is 5; the range is 0 to 4\n");
	expect_refusal(ERRNO_OF(fake.ops.create_cq(rig.context, 256, NULL, 0)),
		       "cqe is 256; the range is 1 to 255\n");
}

TEST(imported_context_has_the_kernels_limits)
{
	struct ibv_context *context = fake_import(&(struct fake_config) { .amend = set_limits });

	assert_int_equal(fake.ops.destroy_cq(fake.ops.create_cq(context, 255, NULL, 0)), 0);
	assert_int_equal(ERRNO_OF(fake.ops.create_cq(context, 256, NULL, 0)), EINVAL);
	fake_close(context);
}

static void *open_xrcd(void)
{
	return fake.ops.open_xrcd(rig.context, NULL);
}

TEST(failed_xrc_domain_leaves_nothing)
{
	ROCE();
	assert_false(fake.ops.close_xrcd(rig_sweep(open_xrcd, &rig.allocation_fails_in, 1)));
	assert_false(fake.ops.close_xrcd(rig_sweep(open_xrcd, &fake.fail_in, 1)));
}
