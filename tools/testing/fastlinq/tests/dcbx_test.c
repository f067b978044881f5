// SPDX-License-Identifier: GPL-2.0
/* DCBX: management firmware's negotiation, and what its result does to RoCE frames. */
#include "chip/grc.h"
#include "chip/mcp.h"
#include "rig.h"
#include "test.h"

static struct public_port *port(void)
{
	return grc_at(near->f->a, MCP_FIELD(port[0]));
}

static const struct dcbx_mib *result(void)
{
	const struct dcbx_mib *mib = &port()->operational_dcbx_mib;

	assert_int_equal(mib->prefix_seq_num, mib->suffix_seq_num);
	return mib;
}

/* Acknowledges the attention, as qed does, and counts the announcements so far. */
static u8 announcements(void)
{
	const u8 *counters = grc_at(near->f->a, MCP_FIELD(mfw_mb[0].msg));

	fake_run();
	fake_write(near->f, MISC_REG_AEU_GENERAL_ATTN_0, 0);
	return counters[MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED ^ 3];
}

static void set_dcbx(u32 param)
{
	assert_int_equal(fake_mailbox(near->f, DRV_MSG_CODE_SET_DCBX, &param), FW_MSG_CODE_OK);
}

static void a_willing_card_takes_the_offer(void **state)
{
	set_dcbx(DRV_MB_PARAM_DCBX_NOTIFY_MASK);
	assert_int_equal(announcements(), 0);
	rig_control("dcbx 1 ieee pfc=0x28 roce=3");
	assert_int_equal(announcements(), 1);
	assert_int_equal(result()->flags, DCBX_CONFIG_VERSION_IEEE);
	assert_int_equal(result()->features.pfc, 0x18428);
	assert_int_equal(result()->features.ets.pri_tc_tbl[0], 0x00010100);
	assert_int_equal(result()->features.app.flags, 0x20003);
	assert_int_equal(result()->features.app.app_pri_tbl[0].entry, 0x89151008);
	assert_int_equal(result()->features.app.app_pri_tbl[1].entry, 0x12b73108);
	assert_int_equal(port()->remote_dcbx_mib.features.pfc, 0x10428);
	set_dcbx(DRV_MB_PARAM_DCBX_NOTIFY_MASK);
	assert_int_equal(announcements(), 2);

	assert_memory_equal(control_run("dcbx 1 cee roce=8"), "error", 5);
	assert_int_equal(result()->flags, DCBX_CONFIG_VERSION_IEEE);
	rig_control("dcbx 1 off");
	assert_int_equal(announcements(), 3);
	assert_int_equal(result()->flags, 0);
}

static void the_result_goes_with_the_link(void **state)
{
	rig_control("dcbx 1 cee pfc=8");
	announcements();
	rig_control("link 1 down");
	assert_int_equal(announcements(), 2);
	assert_int_equal(result()->flags, 0);
	rig_control("link 1 up");
	assert_int_equal(announcements(), 3);
	assert_int_equal(result()->flags, DCBX_CONFIG_VERSION_CEE);
}

static void the_drivers_settings_count_once_sent(void **state)
{
	struct dcbx_local_params *settings = &port()->local_admin_dcbx_mib;

	settings->features.pfc = DCBX_PFC_ENABLED_MASK | 0x40;
	rig_control("dcbx 1 ieee pfc=8 roce=3");
	assert_int_equal((u8)result()->features.pfc, 8);
	set_dcbx(DRV_MB_PARAM_LLDP_SEND_MASK);
	assert_int_equal((u8)result()->features.pfc, 0x40);
	assert_int_equal((u8)result()->features.app.app_pri_tbl[0].entry, 8);

	settings->config = DCBX_CONFIG_VERSION_CEE;
	set_dcbx(DRV_MB_PARAM_LLDP_SEND_MASK);
	assert_int_equal(result()->flags, 0);
	settings->config = DCBX_CONFIG_VERSION_STATIC;
	set_dcbx(DRV_MB_PARAM_LLDP_SEND_MASK);
	assert_int_equal(result()->flags, DCBX_CONFIG_VERSION_STATIC);
	assert_int_equal(result()->features.app.app_pri_tbl[0].entry, 0);
}

static void update_priority(u8 mode, u8 priority, bool without_tag)
{
	struct pf_update_ramrod_data update = {
		.update_roce_dcb_data_mode = UPDATE_DCB,
		.roce_dcb_data = { .dcb_enable_flag = 1, .dcb_priority = 7 },
		.update_rroce_dcb_data_mode = mode,
		.rroce_dcb_data = {
			.dcb_enable_flag = 1,
			.dcb_priority = priority,
			.dcb_dont_add_vlan0 = without_tag,
		},
	};

	assert_int_equal(fake_ramrod(near->f, PROTOCOLID_COMMON, COMMON_RAMROD_PF_UPDATE, 0,
				     &update, sizeof(update)), 0);
}

/* Of a write that arrives and completes. */
static u16 tag_on_the_wire(void)
{
	struct roce_packet write, ack;

	post(near, RDMA_SQ_REQ_TYPE_RDMA_WR, RIG_SIGNAL, 0, 8);
	rig_expect_sent(near, near->sq.wqes, 0);
	assert_true(rig_capture(&write));
	assert_true(rig_capture(&ack));
	return write.path.vlan;
}

static void untagged_frames_get_a_priority(void **state)
{
	rig_connect();
	assert_int_equal(tag_on_the_wire(), 0);
	update_priority(UPDATE_DCB, 3, false);
	assert_int_equal(tag_on_the_wire(), 0x6000);
	update_priority(DONT_UPDATE_DCB_DSCP, 5, false);
	assert_int_equal(tag_on_the_wire(), 0x6000);
	update_priority(UPDATE_DCB, 5, true);
	assert_int_equal(tag_on_the_wire(), 0);
}

static void a_vlans_priority_may_be_overridden(void **state)
{
	for (struct rig_end *end = near; end <= far; end++) {
		end->req.vlan_id = 0x2064;
		end->resp.vlan_id = 0x2064;
	}
	rig_connect();
	update_priority(UPDATE_DCB, 3, false);
	assert_int_equal(tag_on_the_wire(), 0x2064);
	rig_control("set dcb-priority negotiated");
	assert_int_equal(tag_on_the_wire(), 0x6064);
}

int main(void)
{
	const struct cmocka_case tests[] = {
		rig_test(a_willing_card_takes_the_offer),
		rig_test(the_result_goes_with_the_link),
		rig_test(the_drivers_settings_count_once_sent),
		rig_test(untagged_frames_get_a_priority),
		rig_test(a_vlans_priority_may_be_overridden),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
