// SPDX-License-Identifier: GPL-2.0
/* Other functions than the first, and two engines. The expected numbers are qed's defaults. */
#include <linux/pci_regs.h>

#include "chip/grc.h"
#include "chip/mcp.h"
#include "chip/pci.h"
#include "chip/regs.h"
#include "roce/roce_packet.h"
#include "test.h"

#define CQ_ID		5
#define ARM_ANY		0x10
#define ROCE_TO(path)	(path)
#define REST_TO(path)	((path) << 2)
#define BOTH		2

static struct fake *f;

static const char *parse(const char *text, struct shape *shape)
{
	char copy[80], *rest = strcpy(copy, text), *words[8];
	size_t count = 0;

	while (rest)
		words[count++] = strsep(&rest, ",");
	return shape_parse(shape, words, count);
}

static void create(u8 protocol, const char *text)
{
	struct shape shape;

	assert_null(parse(text, &shape));
	f = fake_create_shaped(protocol, &shape);
}

static int destroy(void **state)
{
	unsigned int violations = report_unexpected();

	fake_destroy(f);
	return violations ? -1 : 0;
}

#define shape_test(test) cmocka_unit_test_teardown(test, destroy)

static u32 read_region(u32 region, u32 offset, size_t len)
{
	u32 value = 0;

	assert_true(pci_read(f->a, region, offset, &value, len));
	return value;
}

static int start_rdma(struct fake *path, u8 cnq, u16 block, u16 zone)
{
	struct roce_init_func_ramrod_data init = {
		.rdma.params_header = { .cnq_start_offset = cnq, .num_cnqs = 1 },
		.rdma.cnq_params[0] = { block, 3, .num_pbl_pages = 1, .queue_zone_num = zone },
	};
	u64 ring;

	init.rdma.cnq_params[0].pbl_base_addr = regpair_of(fake_ring(path, 1, &ring));
	return fake_ramrod(path, path->a->protocol, RDMA_RAMROD_FUNC_INIT, 0, &init, sizeof(init));
}

static int create_cq(u32 cid, u8 cnq)
{
	struct rdma_create_cq_ramrod_data cq = {
		.max_cqes = 127, .pbl_num_pages = 1, .cnq_id = cnq,
	};
	u64 ring;

	cq.pbl_addr = regpair_of(fake_ring(f, 1, &ring));
	return fake_ramrod(f, f->a->protocol, RDMA_RAMROD_CREATE_CQ, cid, &cq, sizeof(cq));
}

static void settings_are_checked(void **state)
{
	static const char *const bad[] = {
		"function=2", "function=", "function=1x", "function=-1", "npar=0", "npar=6",
		"npar=4,function=4", "cnqs=0", "cnqs=5", "engines=0", "engines=3",
		"engines=2,function=1", "engines=2,npar=4", "affinity=0", "engines=2,affinity=2",
		"function=4294967297", "ports=2", "",
	};
	struct shape shape;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (!parse(bad[i], &shape))
			fail_msg("'%s' is accepted", bad[i]);
	assert_null(parse("npar=16,function=15,cnqs=1", &shape));
	assert_int_equal(shape_vectors(&shape), 3);
}

static void a_second_port_says_so(void **state)
{
	create(PROTOCOLID_ROCE, "function=1");
	assert_int_equal(read_region(REGION_REGISTERS, PXP_PF_ME_CONCRETE_ADDR, 4), 0x10011);
	assert_int_equal(fake_read(f, MISCS_REG_FUNCTION_HIDE), 0xfffd);
	assert_int_equal(fake_read(f, MISC_REG_PORT_MODE), 1);
	assert_int_equal(fake_read(f, MCP_FIELD(func[1].mac_lower)), 1);
	assert_true(fake_read(f, MCP_FIELD(port[1].link_status)) & LINK_STATUS_LINK_UP);
	assert_false(fake_read(f, MCP_FIELD(port[0].link_status)));
	assert_false(fake_read(f, IGU_REG_MAPPING_MEMORY));
	assert_int_equal(HSI_GET(fake_read(f, IGU_REG_MAPPING_MEMORY + 4 * 184),
				 IGU_MAPPING_LINE_FUNCTION_NUMBER), 1);
}

#define assert_foreign(statement) assert_causes("foreign-resource", statement)

static int create_responder(u16 queue, u8 counters, u32 cq)
{
	struct roce_create_qp_resp_ramrod_data qp = {
		.mtu = 1024, .rq_num_pages = 1, .cq_cid = cq, .stats_counter_id = counters,
		.regular_latency_phy_queue = queue, .low_latency_phy_queue = 0x200 + 256,
	};
	u64 ring;

	qp.rq_pbl_addr = regpair_of(fake_ring(f, 1, &ring));
	return fake_ramrod(f, PROTOCOLID_ROCE, ROCE_RAMROD_CREATE_QP, 8, &qp, sizeof(qp));
}

static void rdma_needs_every_base(void **state)
{
	create(PROTOCOLID_ROCE, "function=1");
	assert_foreign(start_rdma(f, 0, 184 + 5, 160));
	assert_foreign(start_rdma(f, 64, 5, 160));
	assert_foreign(start_rdma(f, 64, 184 + 5, 0));
	assert_int_equal(start_rdma(f, 64, 184 + 5, 160), 0);
	assert_foreign(fake_write(f, CNQ_CONSUMER(0), 1));

	assert_foreign(create_cq(CQ_ID, 0));
	assert_foreign(create_cq(0x110000 | CQ_ID, 64));
	assert_int_equal(create_cq(CQ_ID, 64), 0);
	assert_foreign(create_responder(0x200, 104, 0x110000 | CQ_ID));
	assert_foreign(create_responder(0x200 + 256, 103, 0x110000 | CQ_ID));
	assert_foreign(create_responder(0x200 + 256, 104, CQ_ID));
	assert_int_equal(create_responder(0x200 + 256, 104, 0x110000 | CQ_ID), 0);

	control_run("cnq 1 forge cq=last");
	fake_run();
	assert_int_equal(f->interrupts[5], 1);
}

static int start_vport(u8 id)
{
	struct vport_start_ramrod_data vport = { .vport_id = id };

	return fake_ramrod(f, PROTOCOLID_ETH, ETH_RAMROD_VPORT_START, 0, &vport, sizeof(vport));
}

static int start_ll2(u8 id)
{
	struct core_rx_start_ramrod_data rx = {
		.queue_id = id, .sb_id = 230, .num_of_pbl_pages = 1,
	};
	u64 ring;

	rx.cqe_pbl_addr = regpair_of(fake_ring(f, 1, &ring));
	return fake_ramrod(f, PROTOCOLID_CORE, CORE_RAMROD_RX_QUEUE_START, id, &rx, sizeof(rx));
}

static void a_partition_has_a_small_share(void **state)
{
	create(PROTOCOLID_IWARP, "npar=8,function=5");
	assert_int_equal(read_region(REGION_CONFIG, 0xb0 + PCI_MSIX_FLAGS, 2), 5 - 1);
	assert_foreign(start_vport(129));
	assert_foreign(start_vport(156));
	assert_int_equal(start_vport(155), 0);
	assert_foreign(start_ll2(0));
	assert_foreign(start_ll2(32));
	assert_int_equal(start_ll2(20), 0);
	assert_int_equal(start_ll2(32 + 130), 0);
	assert_foreign(fake_write(f, PSWRQ2_REG_ILT_MEMORY + 8 * 8250 + 4, BIT(20)));
	assert_causes("status-block", start_rdma(f, 80, 230 + 5, 200));
	assert_int_equal(start_rdma(f, 80, 230 + 4, 200), 0);
}

static void inject_roce(void)
{
	struct roce_packet pkt = { .path = { .encap = ROCE_OVER_IPV4, .dmac = { 2, [5] = 1 } } };
	u8 frame[ROCE_MAX_FRAME];

	pkt.op = ROCE_SEND_ONLY;
	fake_inject(frame, roce_build(frame, &pkt));
}

static void counters_are_the_functions_own(void **state)
{
	u32 drops = TSTORM_RAM + 0xd748 + offsetof(struct roce_events_stats, silent_drops);

	create(PROTOCOLID_ROCE, "function=1");
	start_rdma(f, 64, 184 + 5, 160);
	inject_roce();
	assert_int_equal(fake_read(f, drops), 0);
	assert_int_equal(fake_read(f, drops + 0x28), 1);
}

static void steer(u32 choice)
{
	fake_write(f->a->path ? f->twin : f, NIG_REG_PPF_TO_ENGINE_SEL, choice);
}

static void two_engines_halve_the_bars(void **state)
{
	u32 param = 0;

	create(PROTOCOLID_ROCE, "engines=2");
	assert_int_equal(read_region(REGION_CONFIG, PCI_DEVICE_ID, 2), 0x1644);
	assert_int_equal(read_region(REGION_CONFIG, 0xb0 + PCI_MSIX_FLAGS, 2), 18 - 1);
	assert_int_equal(1 << (fake_read(f->twin, PGLUE_B_REG_PF_BAR0_SIZE) + 15),
			 pci_region_size(f->a, REGION_REGISTERS));
	assert_int_equal(read_region(REGION_REGISTERS, PXP_PF_ME_CONCRETE_ADDR, 4), 0);
	assert_int_equal(read_region(REGION_REGISTERS, REGS_BAR_SIZE + PXP_PF_ME_CONCRETE_ADDR, 4),
			 0x10040);
	assert_int_equal(fake_mailbox(f->twin, DRV_MSG_CODE_GET_ENGINE_CONFIG, &param),
			 FW_MSG_CODE_OK);
	assert_int_equal(param, 0xf);
}

static void rdma_runs_on_one_engine(void **state)
{
	for (unsigned int path = 0; path < 2; path++) {
		if (path)
			assert_int_equal(destroy(NULL), 0);
		create(PROTOCOLID_ROCE, path ? "engines=2" : "engines=2,affinity=0");
		steer(ROCE_TO(path) | REST_TO(BOTH));
		assert_int_equal(start_rdma(f, 0, 5, 0), 0);
		assert_int_equal(create_cq(CQ_ID, 0), 0);
		control_run("cnq 1 forge cq=last");
		fake_run();
		assert_int_equal(f->interrupts[10 + path], 1);
		assert_int_equal(f->interrupts[11 - path], 0);

		inject_roce();
		assert_int_equal(control_value("stats 1", "roce_drops"), 1);
		steer(ROCE_TO(!path));
		inject_roce();
		assert_int_equal(control_value("stats 1", "roce_drops"), 1);

		steer(ROCE_TO(path));
		fake_doorbell(f, 0, FAKE_DB_CQ, CQ_ID | ARM_ANY << 16, 8);
		assert_causes("wrong-engine", fake_doorbell(f->twin, 0, FAKE_DB_CQ, CQ_ID, 8));
		assert_causes("wrong-engine", start_rdma(f->twin, 0, 5, 0));
	}
}

static void iwarp_needs_all_traffic(void **state)
{
	create(PROTOCOLID_IWARP, "engines=2");
	steer(ROCE_TO(1) | REST_TO(BOTH));
	assert_causes("wrong-engine", start_rdma(f, 0, 5, 0));
	fake_load(f);
	steer(REST_TO(1));
	assert_int_equal(start_rdma(f, 0, 5, 0), 0);
}

static void a_recovery_takes_both_engines(void **state)
{
	create(PROTOCOLID_ROCE, "engines=2");
	steer(ROCE_TO(1));
	start_rdma(f, 0, 5, 0);
	create_cq(CQ_ID, 0);
	fake_load(f->twin);
	assert_int_equal(control_value("stats 1", "cqs"), 1);

	fake_write(f->twin, MISC_REG_AEU_GENERAL_ATTN_35, 1);
	assert_int_equal(fake_read(f->twin, MCP_FIELD(path[0].process_kill)), 1);
	assert_int_equal(fake_read(f, MCP_FIELD(path[1].process_kill)), 1);
	fake_write(f->twin, PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER, 0);
	assert_int_equal(control_value("stats 1", "cqs"), 0);
}

int main(void)
{
	const struct cmocka_case tests[] = {
		cmocka_unit_test(settings_are_checked),
		shape_test(a_second_port_says_so),
		shape_test(rdma_needs_every_base),
		shape_test(a_partition_has_a_small_share),
		shape_test(counters_are_the_functions_own),
		shape_test(two_engines_halve_the_bars),
		shape_test(rdma_runs_on_one_engine),
		shape_test(iwarp_needs_all_traffic),
		shape_test(a_recovery_takes_both_engines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
