// SPDX-License-Identifier: GPL-2.0
/* The loop, rings, the trace and the control language. */
#include <unistd.h>

#include "chip/grc.h"
#include "core/chain.h"
#include "core/trace.h"
#include "test.h"

#define TIMERS 200

static u64 last_deadline;
static unsigned int runs;

static void note_timer(struct timer *timer)
{
	assert_int_equal(loop_now(), timer->deadline);
	assert_true(timer->deadline >= last_deadline);
	last_deadline = timer->deadline;
	runs++;
}

static void timers_run_in_order(void **state)
{
	struct timer timers[TIMERS];

	runs = 0;
	for (unsigned int i = 0; i < TIMERS; i++) {
		timer_init(&timers[i], note_timer);
		timer_arm(&timers[i], 1 + i * 7919 % 1000);
	}
	for (unsigned int i = 0; i < TIMERS; i += 4) {
		timer_cancel(&timers[i]);
		timer_arm(&timers[i + 1], 1 + i * 31 % 1000);
	}
	fake_advance(1000);
	assert_int_equal(runs, TIMERS * 3 / 4);
	assert_int_equal(loop_next(), LOOP_IDLE);
}

static void run_again(struct work *work)
{
	runs++;
	work_schedule(work);
}

static void work_runs_once_a_turn(void **state)
{
	struct work_list parked = TAILQ_HEAD_INITIALIZER(parked);
	struct work work;

	runs = 0;
	work_init(&work, run_again);
	work_park(&work, &parked);
	loop_turn();
	assert_int_equal(runs, 0);

	work_wake_all(&parked);
	loop_turn();
	assert_int_equal(runs, 1);
	work_schedule(&work);
	loop_turn();
	assert_int_equal(runs, 2);

	work_cancel(&work);
	assert_int_equal(loop_next(), LOOP_IDLE);
}

static void dma_stops_at_unmapped_memory(void **state)
{
	struct fake *f = *state;
	u64 edge = FAKE_RAM_BASE + FAKE_RAM_SIZE - 4, value = ~0ULL;

	assert_causes("dma-unmapped", assert_false(dma_write(f->a, edge, &value, 8, "a test")));
	assert_causes("dma-unmapped", assert_false(dma_read(f->a, edge, &value, 8, "a test")));
	assert_int_equal(value, 0);
}

static void chain_follows_its_page_list(void **state)
{
	struct fake *f = *state;
	u64 first, pbl = fake_ring(f, 2, &first), *pages = fake_ptr(f, pbl);
	struct chain chain;

	pages[0] = first + 4096;
	pages[1] = first;
	assert_true(chain_init(f->a, &chain, pbl, 2, sizeof(u64), "a test ring"));
	for (u64 i = 0; i <= 1024; i++)
		assert_true(chain_push(f->a, &chain, &i));
	assert_int_equal(*(u64 *)fake_ptr(f, first), 512);
	assert_int_equal(*(u64 *)fake_ptr(f, first + 4096), 1024);

	pages[0] += 8;
	assert_causes("ring-page", assert_false(chain_pop(f->a, &chain, &first)));
	assert_causes("ring-empty", assert_false(chain_init(f->a, &chain, pbl, 0, 8, "a ring")));
}

static void linked_chain_steps_over_links(void **state)
{
	struct fake *f = *state;
	u64 page = fake_alloc(f, 2 * 4096), *slots = fake_ptr(f, page), value;
	struct linked_chain chain = { page, sizeof(u64), 65536 - 3, "a test ring" };

	slots[509] = 11;
	slots[510] = page + 4096;
	slots[512] = 22;
	assert_false(linked_chain_has(&chain, 65536 - 2, 2));
	assert_true(linked_chain_has(&chain, 1, 2));
	assert_false(linked_chain_has(&chain, 1, 3));

	linked_chain_pop(f->a, &chain, &value);
	assert_int_equal(value, 11);
	linked_chain_pop(f->a, &chain, &value);
	assert_int_equal(value, 22);
	assert_int_equal(chain.index, 1);
}

static void registers_are_traced_on_request(void **state)
{
	char path[] = "/tmp/fastlinq-trace-XXXXXX", text[512] = "";
	int fd = mkstemp(path);
	struct fake *f = *state;
	u32 param = 0;

	assert_int_equal(trace_open(path), 0);
	fake_write(f, PRS_REG_SEARCH_TCP, 1);
	assert_string_equal(control_run("trace-registers on"), "ok");
	fake_write(f, PRS_REG_SEARCH_ROCE, 1);
	fake_write(f, IGU_COMMANDS + 8 * 3, 7 | HSI_PUT(IGU_PROD_CONS_UPDATE_UPDATE_FLAG, 1));
	grc_write(f->a, CNQ_CONSUMER(2), &(u16){ 5 }, sizeof(u16));
	fake_write(f, PRS_REG_MSG_INFO, 9);
	fake_mailbox(f, DRV_MSG_CODE_NIG_DRAIN, &param);
	assert_string_equal(control_run("trace-registers off"), "ok");
	fake_write(f, PRS_REG_SEARCH_TCP, 0);
	trace_open(NULL);

	assert_true(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	unlink(path);
	assert_string_equal(text,
			    "register prs_search_roce adapter=1 value=0x1\n"
			    "register igu_ack adapter=1 index=3 sb_index=7 update=1 enable_int=0 segment=0 timer_mask=0 command_type=0\n"
			    "register cnq_consumer adapter=1 index=2 value=0x5\n"
			    "register other adapter=1 offset=0x1f0a1c value=0x9\n"
			    "mailbox command adapter=1 code=0x3000 param=0 response=0x16\n");
}

static void trace_shows_every_set_bit(void **state)
{
	struct rdma_create_cq_ramrod_data cq = {
		.cq_handle = { 7, 1 }, .pbl_addr = { 0x3000 }, .dpi = 2,
	};
	struct rdma_pwm_val32_data doorbell = { .params = 0x81 };
	char path[] = "/tmp/fastlinq-trace-XXXXXX", text[512] = "";
	int fd = mkstemp(path);
	struct fake *f = *state;

	assert_int_equal(trace_open(path), 0);
	unlink(path);
	trace_begin(f->a, "kind", "name");
	trace_struct("", LAYOUT(rdma_create_cq_ramrod_data), &cq);
	trace_end();
	trace_begin(NULL, "kind", "part");
	trace_struct("db", LAYOUT(rdma_pwm_val32_data), &doorbell);
	trace_end();
	control_run("mark 2 a=b");
	trace_open(NULL);

	assert_true(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	assert_string_equal(text,
			    "kind name adapter=1 cq_handle=#100000007 pbl_addr=@3000 dpi=0x2\n"
			    "kind part db.params.agg_cmd=0x1 db.params.reserved=0x4\n"
			    "mark 2 a=b\n");
}

static void control_names_each_mistake(void **state)
{
	static const char *const cases[][2] = {
		{ " ", "error empty line: 'help' lists the commands" },
		{ "fly", "error no command 'fly': 'help' lists them" },
		{ "link 9 up", "error no adapter 9" },
		{ "link up", "error usage: link N up|down;" },
		{ "link 1 sideways", "error 'sideways' is not one of down|up" },
		{ "stats 1 now", "error unexpected 'now'" },
		{ "wire loss=2", "error loss must be a number from 0 to 1" },
		{ "wire loss=nan", "error loss must be a number from 0 to 1" },
		{ "wire loss", "error 'loss' is not key=value" },
		{ "recover 1 x=1",
		  "error unknown option 'x=1': the arguments are [orderly|abrupt]" },
		{ "interrupt 1 -1", "error '-1' is not a number from 0 to 8" },
		{ "ramrod 1 FLY fail", "error no ramrod 'FLY': 'ramrod N list' names them" },
		{ "set fly on", "error no switch 'fly': 'switches' lists them" },
		{ "pcap /nonexistent/x",
		  "error cannot create /nonexistent/x: No such file or directory" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(control_run(cases[i][0]), cases[i][1]);
}

static void refused_line_changes_nothing(void **state)
{
	control_run("wire loss=0.5 delay=-1");
	assert_string_equal(control_run("wire"), "ok loss=0 reorder=0 duplicate=0 delay=0 seed=0");
	control_run("set load warp");
	assert_string_equal(control_run("set load"), "ok load=function");
}

static void only_unexpected_violations_count(void **state)
{
	assert_string_equal(control_run("expect test"), "ok");
	violation(NULL, "test", "expected");
	assert_int_equal(report_unexpected(), 0);
	control_run("expect test off");
	violation(NULL, "test", "made on purpose");
	assert_string_equal(control_run("violations"), "ok unexpected=1 test=2");
	report_reset();
}

int main(void)
{
	const struct cmocka_case tests[] = {
		cmocka_unit_test(timers_run_in_order),
		cmocka_unit_test(work_runs_once_a_turn),
		FAKE_TEST(dma_stops_at_unmapped_memory),
		FAKE_TEST(chain_follows_its_page_list),
		FAKE_TEST(linked_chain_steps_over_links),
		FAKE_TEST(trace_shows_every_set_bit),
		FAKE_TEST(registers_are_traced_on_request),
		FAKE_TEST(control_names_each_mistake),
		FAKE_TEST(refused_line_changes_nothing),
		FAKE_TEST(only_unexpected_violations_count),
	};

	return cmocka_run_group_tests_name("core", tests, NULL, NULL);
}
