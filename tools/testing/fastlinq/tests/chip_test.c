// SPDX-License-Identifier: GPL-2.0
/* Registers, interrupts, management firmware, the slow path, doorbells and their faults. */
#include <linux/pci_regs.h>

#include "chip/eq.h"
#include "chip/grc.h"
#include "chip/mcp.h"
#include "chip/pci.h"
#include "core/engine.h"
#include "test.h"

#define ACK_UPDATE BIT(24)

static struct doorbell last_doorbell;
static unsigned int doorbells;

static void note_doorbell(struct adapter *a, const struct doorbell *doorbell)
{
	last_doorbell = *doorbell;
	doorbells++;
}

static const struct engine spy = { .doorbell = note_doorbell };

ENGINE(spy);

static int empty_ramrod(struct fake *f)
{
	return fake_ramrod(f, PROTOCOLID_COMMON, COMMON_RAMROD_EMPTY, FAKE_SPQ_CID, NULL, 0);
}

static void igu_command(struct fake *f, u32 command, u32 value)
{
	fake_write(f, IGU_COMMANDS + 8 * command, value);
	fake_run();
}

static void config_space_sizes_its_bars(void **state)
{
	struct fake *f = *state;
	u64 value = ~0ULL;

	pci_write(f->a, REGION_CONFIG, PCI_VENDOR_ID, &value, 4);
	pci_write(f->a, REGION_CONFIG, PCI_BASE_ADDRESS_2, &value, 8);
	pci_read(f->a, REGION_CONFIG, PCI_BASE_ADDRESS_2, &value, 8);
	assert_int_equal(value, 0xffffffffff80000c);
	pci_read(f->a, REGION_CONFIG, PCI_VENDOR_ID, &value, 4);
	assert_int_equal((u32)value, 0x80701077);

	assert_false(pci_read(f->a, REGION_CONFIG, 4094, &value, 4));
	assert_causes("bar-access", pci_write(f->a, REGION_REGISTERS, 2, &value, 4));
}

static void window_stays_inside_the_chip(void **state)
{
	struct fake *f = *state;
	u32 value;

	fake_write(f, GRC_SIZE - 4, 5);
	assert_int_equal(fake_read(f, GRC_SIZE - 4), 5);
	assert_causes("register-range", pci_read(f->a, REGION_REGISTERS, 0x1004, &value, 4));
}

static void run_dmae(struct fake *f, const struct dmae_cmd *cmd)
{
	for (u32 i = 0; i < sizeof(*cmd) / 4; i++)
		fake_write(f, DMAE_REG_CMD_MEM + 3 * sizeof(*cmd) + 4 * i, ((const u32 *)cmd)[i]);
	fake_write(f, DMAE_REG_GO_C0 + 3 * 4, 1);
}

static void dmae_completes_within_the_write(void **state)
{
	struct fake *f = *state;
	u64 addr = fake_alloc(f, 16);
	u32 *words = fake_ptr(f, addr);
	struct dmae_cmd cmd = {
		.opcode = 0x104, .src_addr_lo = addr, .dst_addr_lo = 0x700000 / 4, .length_dw = 2,
		.comp_addr_lo = addr + 12, .comp_val = 0xd1ae,
	};

	words[1] = 77;
	run_dmae(f, &cmd);
	assert_int_equal(words[3], 0xd1ae);
	assert_int_equal(fake_read(f, 0x700004), 77);

	cmd.dst_addr_lo = DMAE_REG_GO_C0 / 4;
	assert_causes("dmae-command", run_dmae(f, &cmd));
}

static void block_fires_once_until_acknowledged(void **state)
{
	struct fake *f = *state;

	sb_update(f->a, 5, 3, 10);
	sb_update(f->a, 5, 3, 11);
	fake_run();
	sb_update(f->a, 5, 3, 12);
	fake_run();
	assert_int_equal(f->interrupts[5], 1);
	assert_int_equal(fake_index(f, 5, 3), 12);

	igu_command(f, 5, ACK_UPDATE | 2);
	assert_int_equal(f->interrupts[5], 2);
	igu_command(f, 5, ACK_UPDATE | 3);
	assert_int_equal(f->interrupts[5], 2);
	assert_causes("status-block", sb_update(f->a, 5, 12, 0));
}

static void cleanup_forgets_unsent_news(void **state)
{
	struct fake *f = *state;

	fake_write(f, IGU_REG_PF_CONFIGURATION, 0);
	sb_update(f->a, 1, 0, 1);
	sb_update(f->a, 2, 0, 1);
	fake_write(f, IGU_REG_COMMAND_REG_32LSB_DATA, BIT(27));
	fake_write(f, IGU_REG_COMMAND_REG_CTRL, 0x401 << 16);
	assert_int_equal(fake_read(f, IGU_REG_CLEANUP_STATUS_0), BIT(1));

	fake_write(f, IGU_REG_PF_CONFIGURATION, 0xb);
	fake_run();
	assert_int_equal(f->interrupts[1], 0);
	assert_int_equal(f->interrupts[2], 1);
}

static u8 message_count(struct fake *f, unsigned int message)
{
	return fake_read(f, MCP_FIELD(mfw_mb[0].msg) + message / 4 * 4) >> (24 - message % 4 * 8);
}

static void link_change_waits_for_the_last_attention(void **state)
{
	struct fake *f = *state;
	const struct atten_status_block *block = fake_ptr(f, f->attention);

	control_run("link 1 down");
	igu_command(f, 0, 0);
	assert_int_equal(block->atten_bits, 0x100);
	assert_int_equal(fake_read(f, MCP_FIELD(port[0].link_status)), 0);

	control_run("link 1 up");
	fake_write(f, MISC_REG_AEU_GENERAL_ATTN_0, 0);
	igu_command(f, 0x1f1, 0x100);
	igu_command(f, 0, 0);
	assert_int_equal(block->atten_bits, 0);
	assert_int_equal(block->atten_ack, 0x100);
	assert_int_equal(message_count(f, MFW_DRV_MSG_LINK_CHANGE), 1);

	igu_command(f, 0x1f2, ~0x100);
	assert_int_equal(message_count(f, MFW_DRV_MSG_LINK_CHANGE), 2);
}

static void recovery_ends_with_the_master_enable(void **state)
{
	struct fake *f = *state;

	assert_string_equal(control_run("recover 1"), "ok");
	assert_int_equal(empty_ramrod(f), 0);
	assert_int_equal(message_count(f, MFW_DRV_MSG_ERROR_RECOVERY), 1);

	fake_write(f, PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER, 0);
	assert_int_equal(empty_ramrod(f), -1);
	fake_load(f);
	assert_int_equal(empty_ramrod(f), 0);

	control_run("recover 1 abrupt");
	assert_int_equal(empty_ramrod(f), -1);
}

static void load_type_is_a_switch(void **state)
{
	u32 param = 0;

	assert_int_equal(fake_mailbox(*state, DRV_MSG_CODE_LOAD_REQ, &param), 0x10120000);
	control_run("set load engine");
	assert_int_equal(fake_mailbox(*state, DRV_MSG_CODE_LOAD_REQ, &param), 0x10100000);
}

static void slow_path_wraps_and_checks(void **state)
{
	struct fake *f = *state;

	for (unsigned int i = 0; i < 1100; i++)
		assert_int_equal(empty_ramrod(f), 0);
	assert_causes("ramrod-unknown",
		      assert_int_equal(fake_ramrod(f, PROTOCOLID_FCOE, 1, 0, NULL, 0), 0xff));
	assert_causes("ramrod-order",
		      fake_ramrod(f, PROTOCOLID_COMMON, COMMON_RAMROD_PF_START, 0, NULL, 0));
	assert_causes("ring-overrun", fake_cid_doorbell(f, FAKE_SPQ_CID, f->spq_producer + 257));
	assert_causes("doorbell-cid", fake_cid_doorbell(f, 9, 1));
}

static void full_event_queue_loses_nothing(void **state)
{
	struct event_ring_entry entry;
	struct fake *f = *state;

	for (unsigned int i = 0; i < 3000; i++)
		eq_async(f->a, PROTOCOLID_ROCE, 1, 0, i);
	assert_int_equal(fake_index(f, 0, 0), 1024);
	for (unsigned int i = 0; i < 3000; i++) {
		fake_run();
		assert_true(fake_event(f, &entry));
		assert_int_equal(entry.data.rdma_data.async_handle.lo, i);
	}
}

static void ramrod_faults_strike_where_told(void **state)
{
	struct vport_start_ramrod_data start = {};
	struct vport_stop_ramrod_data stop = {};
	struct fake *f = *state;

	control_run("ramrod 1 empty fail skip=1 count=2 code=5");
	assert_int_equal(empty_ramrod(f), 0);
	assert_int_equal(empty_ramrod(f), 5);
	assert_int_equal(empty_ramrod(f), 5);
	assert_int_equal(empty_ramrod(f), 0);

	/* The second start would be a violation had the first one run. */
	control_run("ramrod 1 any drop");
	control_run("ramrod 1 VPORT_START mute");
	for (unsigned int i = 0; i < 2; i++)
		assert_int_equal(fake_ramrod(f, PROTOCOLID_ETH, ETH_RAMROD_VPORT_START, 0, &start,
					     sizeof(start)), -1);
	assert_int_equal(fake_ramrod(f, PROTOCOLID_ETH, ETH_RAMROD_VPORT_STOP, 0, &stop,
				     sizeof(stop)), 0);
}

static void stalled_ramrod_is_overtaken(void **state)
{
	struct event_ring_entry entry;
	struct fake *f = *state;

	control_run("ramrod 1 EMPTY stall ms=10");
	control_run("ramrod 1 EMPTY stall count=2");
	assert_int_equal(empty_ramrod(f), -1);
	assert_int_equal(empty_ramrod(f), -1);
	assert_string_equal(control_run("ramrod 1 clear"), "ok cleared=1");
	assert_int_equal(empty_ramrod(f), 0);

	fake_advance(NSEC_PER_SEC);
	assert_true(fake_completion(f, &entry));
	assert_int_equal(entry.echo, 1);
	assert_false(fake_completion(f, &entry));
	assert_string_equal(control_run("ramrod 1 release"), "ok released=1");
	assert_true(fake_completion(f, &entry));
	assert_int_equal(entry.echo, 2);
}

static void doorbells_are_decoded(void **state)
{
	struct fake *f = *state;

	/* RoCE drops receive doorbells for CIDs that it has not met. */
	fake_doorbell(f, 3, FAKE_DB_ROCE_RQ, 0x00070004, 4);
	assert_int_equal(last_doorbell.kind, DOORBELL_RQ);
	assert_int_equal(last_doorbell.dpi, 3);
	assert_int_equal(last_doorbell.icid, 4);
	assert_int_equal(last_doorbell.value, 7);
	assert_false(last_doorbell.replay);

	assert_causes("doorbell-size", fake_doorbell(f, 0, FAKE_DB_CQ, 0, 4));
	assert_causes("doorbell-offset", fake_doorbell(f, 0, FAKE_DB_IWARP_RQ, 0, 4));
	assert_causes("doorbell-size", fake_doorbell(f, 0, 0, 41ULL << 32, 8));
}

static void iwarp_flags_have_one_value(void **state)
{
	struct fake *f = fake_create(PROTOCOLID_IWARP);

	fake_doorbell(f, 0, 0x358, 0x00020190, 4);
	assert_causes("doorbell-flags", fake_doorbell(f, 0, 0x358, 0x00010190, 4));
	fake_destroy(f);
}

static void interleaved_bursts_both_ring(void **state)
{
	struct fake *f = *state;

	doorbells = 0;
	fake_doorbell(f, 1, 0, 3ULL << 32 | 0x00010005, 8);
	fake_doorbell(f, 1, 8, 0, 8);
	assert_int_equal(doorbells, 0);

	fake_doorbell(f, 1, 0, 2ULL << 32 | 0x00010007, 8);
	assert_int_equal(last_doorbell.icid, 5);
	assert_null(last_doorbell.burst);
	fake_doorbell(f, 1, 8, 0, 8);
	assert_int_equal(last_doorbell.icid, 7);
	assert_int_equal(last_doorbell.burst_len, 16);
	fake_doorbell(f, 1, 16, 0, 8);
	assert_int_equal(doorbells, 2);

	fake_doorbell(f, 2, 0, 2ULL << 32 | 0x00010009, 8);
	empty_ramrod(f);
	assert_int_equal(last_doorbell.icid, 9);
}

static void overflow_drops_until_cleared(void **state)
{
	struct fake *f = *state;
	const struct atten_status_block *block = fake_ptr(f, f->attention);
	struct event_ring_entry entry;

	control_run("doorbell-overflow 1");
	assert_int_equal(fake_read(f, DORQ_REG_PF_OVFL_STICKY), 0);
	assert_int_equal(empty_ramrod(f), -1);
	assert_int_equal(empty_ramrod(f), -1);
	igu_command(f, 0, 0);
	assert_int_equal(block->atten_bits, 1);

	fake_write(f, DORQ_REG_PF_OVFL_STICKY, 0);
	fake_cid_doorbell(f, FAKE_SPQ_CID, f->spq_producer);
	assert_true(fake_completion(f, &entry));
	assert_true(fake_completion(f, &entry));
	fake_cid_doorbell(f, FAKE_SPQ_CID, f->spq_producer - 1);
	fake_doorbell(f, 0, FAKE_DB_ROCE_RQ, 0, 4);
	assert_true(last_doorbell.replay);
}

int main(void)
{
	const struct cmocka_case tests[] = {
		FAKE_TEST(config_space_sizes_its_bars),
		FAKE_TEST(window_stays_inside_the_chip),
		FAKE_TEST(dmae_completes_within_the_write),
		FAKE_TEST(block_fires_once_until_acknowledged),
		FAKE_TEST(cleanup_forgets_unsent_news),
		FAKE_TEST(link_change_waits_for_the_last_attention),
		FAKE_TEST(recovery_ends_with_the_master_enable),
		FAKE_TEST(load_type_is_a_switch),
		FAKE_TEST(slow_path_wraps_and_checks),
		FAKE_TEST(full_event_queue_loses_nothing),
		FAKE_TEST(ramrod_faults_strike_where_told),
		FAKE_TEST(stalled_ramrod_is_overtaken),
		FAKE_TEST(doorbells_are_decoded),
		FAKE_TEST(iwarp_flags_have_one_value),
		FAKE_TEST(interleaved_bursts_both_ring),
		FAKE_TEST(overflow_drops_until_cleared),
	};

	return cmocka_run_group_tests_name("chip", tests, NULL, NULL);
}
