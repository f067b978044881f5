// SPDX-License-Identifier: GPL-2.0
/* Two TCP stacks on a link that loses, repeats and reorders frames. */
#include "iwarp/tcp.h"
#include "test.h"

#define LATENCY (100 * NSEC_PER_USEC)
#define PATIENCE (30 * NSEC_PER_SEC)
#define MANY 5000

struct flight {
	struct timer timer;
	struct end *to;
	size_t len;
	u8 data[];
};

static struct end {
	struct tcp_stack stack;
	struct work owner;
	struct tcp_params params;
	struct tcp_conn *conn;		/* the latest */
	unsigned int frames, fast, slow;
	u8 last[FRAME_MAX];
} *client, *server;

static struct {
	unsigned int lost, repeated, late;	/* percentages */
	unsigned int seed;
} cable;

static bool chance(unsigned int percent)
{
	return rand_r(&cable.seed) % 100 < percent;
}

static void arrive(struct timer *timer)
{
	struct flight *flight = container_of(timer, struct flight, timer);
	struct end *end = flight->to;
	struct tcp_segment seg;
	struct frame frame;

	assert_true(frame_parse(&frame, flight->data, flight->len));
	assert_true(tcp_parse_segment(frame.data + frame.l4, frame.end - frame.l4, &seg));
	if (!tcp_input(&end->stack, &frame) && seg.flags == TCP_SYN) {
		end->params.path.tuple = tcp_frame_tuple(&frame);
		end->conn = tcp_open(&end->stack, &end->params, &seg, &end->owner);
	}
	free(flight);
}

static void transmit(struct tcp_stack *stack, u8 counter_id, const u8 *frame, size_t len)
{
	struct end *from = container_of(stack, struct end, stack);
	int copies = chance(cable.lost) ? 0 : 1 + chance(cable.repeated);

	from->frames++;
	memcpy(from->last, frame, len);
	while (copies--) {
		struct flight *flight = xzalloc(sizeof(*flight) + len);

		flight->to = from == client ? server : client;
		flight->len = len;
		memcpy(flight->data, frame, len);
		timer_init(&flight->timer, arrive);
		/* The count keeps frames of one turn in order. */
		timer_arm(&flight->timer, (chance(cable.late) ? 4 : 1) * LATENCY + from->frames);
	}
}

static void received(struct tcp_stack *stack, u8 counter_id, size_t len)
{
}

static bool ready(struct tcp_stack *stack, struct work *resume)
{
	return true;
}

static void retransmitting(struct tcp_stack *stack, bool fast)
{
	struct end *end = container_of(stack, struct end, stack);

	end->fast += fast;
	end->slow += !fast;
}

static void woken(struct work *work)
{
}

static struct end *create_end(void)
{
	struct end *end = xzalloc(sizeof(*end));

	end->stack.transmit = transmit;
	end->stack.received = received;
	end->stack.ready = ready;
	end->stack.retransmitting = retransmitting;
	work_init(&end->owner, woken);
	end->params = (struct tcp_params) {
		.path.tuple = { { 192, 0, 2, 1 }, { 192, 0, 2, 2 }, 40000, 7174, 0, 4 },
		.path.local_mac = { 2, 0, 0, 0, 0, 1 },
		.path.remote_mac = { 2, 0, 0, 0, 0, 2 },
		.path.ttl = 64,
		.mss = 1460,
		.scale = 1,
		.timestamps = true,
		.cwnd = 4 * 1460,
		.patience = PATIENCE,
	};
	return end;
}

static int setup(void **state)
{
	memset(&cable, 0, sizeof(cable));
	client = create_end();
	server = create_end();
	return 0;
}

static int teardown(void **state)
{
	cable.lost = 100;
	fake_advance(NSEC_PER_SEC);
	tcp_stack_clear(&client->stack);
	tcp_stack_clear(&server->stack);
	free(client);
	free(server);
	return 0;
}

static void open_connection(void)
{
	client->conn = tcp_open(&client->stack, &client->params, NULL, &client->owner);
	fake_advance(NSEC_PER_MSEC);
	assert_int_equal(tcp_status(client->conn), TCP_OPEN);
	assert_int_equal(tcp_status(server->conn), TCP_OPEN);
}

static u8 pattern(size_t position)
{
	return position * 7 + position / 251;
}

static void feed(struct tcp_conn *c, size_t *sent, size_t total)
{
	u8 record[1000];

	while (*sent < total && tcp_has_room(c)) {
		size_t len = min(sizeof(record), total - *sent);

		for (size_t i = 0; i < len; i++)
			record[i] = pattern((*sent)++);
		tcp_send(c, record, len);
	}
}

static void drain(struct tcp_conn *c, size_t *got)
{
	size_t len;
	const u8 *data = tcp_peek(c, &len);

	for (size_t i = 0; i < len; i++)
		if (data[i] != pattern((*got)++))
			fail_msg("byte %zu is wrong", *got - 1);
	tcp_consume(c, len);
}

static void exchange_and_close(size_t total)
{
	struct tcp_conn *conns[] = { client->conn, server->conn };
	size_t sent[2] = {}, got[2] = {};

	for (int ms = 0; ms < 600000 && got[0] + got[1] < 2 * total; ms++) {
		for (int i = 0; i < 2; i++) {
			feed(conns[i], &sent[i], total);
			if (sent[i] == total)
				tcp_shutdown(conns[i]);
			drain(conns[i], &got[i]);
		}
		fake_advance(NSEC_PER_MSEC);
	}
	fake_advance(20 * NSEC_PER_SEC);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(got[i], total);
		assert_int_equal(tcp_status(conns[i]), TCP_FINISHED);
	}
}

static void syn_has_the_offloaded_options(void **state)
{
	client->params.path.vlan = 0x6005;
	client->conn = tcp_open(&client->stack, &client->params, NULL, &client->owner);
	fake_run();
	assert_memory_equal(client->last, "\2\0\0\0\0\2\2\0\0\0\0\1\x81\x00\x60\x05\x08\x00"
			    "\x45\x00\x00\x3c\x00\x00\x40\x00\x40\x06\xb6\xb8"
			    "\xc0\x00\x02\x01\xc0\x00\x02\x02\x9c\x40\x1c\x06", 42);
	assert_memory_equal(client->last + 50, "\xa0\x02\xff\xff", 4);
	assert_memory_equal(client->last + 58, "\2\4\x05\xb4\1\3\3\1\1\1\x08\x0a", 12);
}

static void clean_link_needs_no_retransmission(void **state)
{
	server->params.mss = 1100;
	open_connection();
	assert_int_equal(tcp_max_record(client->conn), 1088);
	exchange_and_close(1 << 20);
	assert_int_equal(client->fast + client->slow + server->fast + server->slow, 0);
}

static void survives_loss_and_reordering(void **state)
{
	client->params.path.tuple.ip_version = 6;
	client->params.path.tuple.vlan_id = 5;
	client->params.path.vlan = 5;
	server->params.path.vlan = 5;
	open_connection();
	cable.lost = 10;
	cable.repeated = 5;
	cable.late = 10;
	exchange_and_close(1 << 20);
	assert_true(client->fast && client->slow);
}

static void sequence_numbers_wrap(void **state)
{
	u32 isn;

	/* The count of connections is a term of the first sequence number. */
	client->conn = tcp_open(&client->stack, &client->params, NULL, &client->owner);
	cable.lost = 100;
	fake_run();
	isn = get_be32(client->last + 38);
	tcp_abort(client->conn);
	client->stack.opened -= isn + 5000;
	cable.lost = 0;
	open_connection();
	assert_true(get_be32(client->last + 38) > 0xffff0000);
	cable.lost = 5;
	exchange_and_close(100000);
}

static void waits_out_a_closed_window(void **state)
{
	size_t total = 1 << 20, sent = 0, got = 0;

	open_connection();
	for (int second = 0; second < 3 * PATIENCE / NSEC_PER_SEC; second++) {
		feed(client->conn, &sent, total);
		fake_advance(NSEC_PER_SEC);
	}
	assert_int_equal(get_be16(server->last + 48), 0);
	assert_int_equal(tcp_status(client->conn), TCP_OPEN);

	/* The window update is lost, so only a probe can find it open. */
	cable.lost = 100;
	drain(server->conn, &got);
	fake_run();
	cable.lost = 0;
	for (int ms = 0; ms < 10000 && got < total; ms++) {
		feed(client->conn, &sent, total);
		fake_advance(NSEC_PER_MSEC);
		drain(server->conn, &got);
	}
	assert_int_equal(got, total);
}

static void gives_up_on_a_silent_peer(void **state)
{
	open_connection();
	cable.lost = 100;
	tcp_send(client->conn, (const u8 *)"x", 1);
	fake_advance(PATIENCE - NSEC_PER_SEC);
	assert_int_equal(tcp_status(client->conn), TCP_OPEN);
	fake_advance(4 * NSEC_PER_SEC);
	assert_int_equal(tcp_status(client->conn), TCP_TIMED_OUT);
}

static void reset_keeps_what_arrived(void **state)
{
	size_t len;

	open_connection();
	tcp_send(client->conn, (const u8 *)"bye", 3);
	fake_run();
	tcp_abort(client->conn);
	fake_advance(NSEC_PER_MSEC);
	assert_int_equal(tcp_status(server->conn), TCP_WAS_RESET);
	assert_memory_equal(tcp_peek(server->conn, &len), "bye", 3);
}

static void tuple_is_reusable_once_released(void **state)
{
	open_connection();
	assert_null(tcp_open(&client->stack, &client->params, NULL, &client->owner));
	tcp_release(client->conn);
	tcp_release(server->conn);
	fake_advance(NSEC_PER_MSEC);
	open_connection();
	exchange_and_close(10);
}

static void thousands_open_and_go(void **state)
{
	static struct tcp_conn *clients[MANY], *servers[MANY];
	size_t len;

	for (int i = 0; i < MANY; i++) {
		client->params.path.tuple.local_port = 10000 + i;
		open_connection();
		clients[i] = client->conn;
		servers[i] = server->conn;
	}
	for (int i = 0; i < MANY; i++)
		tcp_send(clients[i], (const u8 *)&i, sizeof(i));
	fake_advance(NSEC_PER_MSEC);
	for (int i = 0; i < MANY; i++) {
		assert_memory_equal(tcp_peek(servers[i], &len), &i, sizeof(i));
		tcp_release(clients[i]);
		tcp_release(servers[i]);
	}
	fake_advance(10 * NSEC_PER_SEC);
	for (int i = 0; i < TCP_BUCKETS; i++) {
		assert_null(LIST_FIRST(&client->stack.buckets[i]));
		assert_null(LIST_FIRST(&server->stack.buckets[i]));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	static const struct cmocka_case tests[] = {
		TEST(syn_has_the_offloaded_options),
		TEST(clean_link_needs_no_retransmission),
		TEST(survives_loss_and_reordering),
		TEST(sequence_numbers_wrap),
		TEST(waits_out_a_closed_window),
		TEST(gives_up_on_a_silent_peer),
		TEST(reset_keeps_what_arrived),
		TEST(tuple_is_reusable_once_released),
		TEST(thousands_open_and_go),
	};

	return cmocka_run_group_tests_name("tcp", tests, NULL, NULL);
}
