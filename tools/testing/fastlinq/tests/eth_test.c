// SPDX-License-Identifier: GPL-2.0
/* Ethernet, LL2 and the wire. */
#include "chip/grc.h"
#include "net/ll2.h"
#include "net/port.h"
#include "fake_eth.h"
#include "test.h"

#define IP_CSUM_AT 24
#define TCP_CSUM_AT 50

/* TCP with CWR, ACK, PSH and FIN to adapter 1, without its checksums. */
static const u8 tcp[] = {
	2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 9, 0x08, 0x00,
	0x45, 0, 0, 45, 0, 7, 0x40, 0, 64, 6, 0, 0, 192, 0, 2, 1, 192, 0, 2, 2,
	0, 1, 0, 2, 0, 0, 0, 100, 0, 0, 0, 0, 0x50, 0x99, 1, 0, 0, 0, 0, 0,
	'a', 'b', 'c', 'd', 'e',
};

static u8 frame[FRAME_MAX];

static struct regpair in_guest(struct fake *f, const void *data, size_t len)
{
	u64 addr = fake_alloc(f, len);

	memcpy(fake_ptr(f, addr), data, len);
	return regpair_of(addr);
}

/* Headers, payload and an empty third descriptor, as qede posts for segmentation. */
static void send_tcp(struct fake *f, const struct fake_queues *q, u8 flags, u16 mss)
{
	union eth_tx_bd_types *ring = q->tx_ring;

	ring[0].first_bd = (struct eth_tx_1st_bd){
		in_guest(f, tcp, 54), 54, { .vlan = 0x6007, .nbds = 3, .bd_flags = { flags } }
	};
	ring[1].reg_bd = (struct eth_tx_bd){ in_guest(f, tcp + 54, 5), 5 };
	ring[2].third_bd.data.lso_mss = mss;
	fake_cid_doorbell(f, FAKE_ETH_TX_CID, 3);
}

static void transmit_fills_checksums_and_tag(void **state)
{
	struct fake_queues q = fake_eth_start(*state, 1500);

	send_tcp(*state, &q, 0x1d, 0);
	assert_int_equal(fake_index(*state, FAKE_ETH_BLOCK, FAKE_TX_INDEX), 3);
	assert_int_equal(fake_capture(frame), sizeof(tcp) + 4);
	assert_memory_equal(frame + 12, "\x81\x00\x60\x07\x08\x00", 6);
	assert_int_equal(get_be16(frame + 4 + IP_CSUM_AT), 0xb6c0);
	assert_int_equal(get_be16(frame + 4 + TCP_CSUM_AT), 0x15);
}

static void transmit_segments(void **state)
{
	struct fake_queues q = fake_eth_start(*state, 1500);

	send_tcp(*state, &q, 0x2d, 3);
	assert_int_equal(fake_capture(frame), 57);
	assert_int_equal(frame[47], 0x90);
	assert_int_equal(get_be16(frame + IP_CSUM_AT), 0xb6c2);
	assert_int_equal(get_be16(frame + TCP_CSUM_AT), 0x6584);

	assert_int_equal(fake_capture(frame), 56);
	assert_int_equal(get_be32(frame + 38), 103);
	assert_int_equal(frame[47], 0x19);
	assert_int_equal(get_be16(frame + IP_CSUM_AT), 0xb6c2);
	assert_int_equal(get_be16(frame + TCP_CSUM_AT), 0xc5f6);
	assert_int_equal(fake_capture(frame), 0);
}

static void bad_descriptors_send_nothing(void **state)
{
	struct fake_queues q = fake_eth_start(*state, 1500);

	assert_causes("eth-tx", send_tcp(*state, &q, 0x2d, 0));
	assert_causes("eth-tx", fake_cid_doorbell(*state, FAKE_ETH_TX_CID, 4));
	assert_causes("ring-overrun", fake_cid_doorbell(*state, FAKE_ETH_TX_CID, 3));
	assert_int_equal(fake_capture(frame), 0);
}

static u16 received(struct fake *f)
{
	return fake_index(f, FAKE_ETH_BLOCK, FAKE_RX_INDEX);
}

static void receive_filters_strips_and_checks(void **state)
{
	struct fake *f = *state;
	struct fake_queues q = fake_eth_start(f, 1500);
	const struct eth_fast_path_rx_reg_cqe *cqes = q.cqes;
	size_t len;

	fake_eth_post(f, FAKE_BUFFERS);
	memcpy(frame, tcp, sizeof(tcp));
	frame[5] = 3;
	fake_inject(frame, sizeof(tcp));
	frame[5] = 1;
	put_be16(frame + IP_CSUM_AT, 0xb6c0);
	put_be16(frame + TCP_CSUM_AT, 0x15);
	len = frame_insert_vlan(frame, sizeof(tcp), 0x6007);
	fake_inject(frame, len);
	assert_int_equal(received(f), 0);

	fake_eth_filter(f, (struct eth_filter_cmd){
		.type = ETH_FILTER_TYPE_VLAN, .action = ETH_FILTER_ACTION_ADD, .vlan_id = 7,
	});
	fake_inject(frame, len);
	assert_int_equal(cqes[0].pkt_len, sizeof(tcp));
	assert_int_equal(cqes[0].vlan_tag, 0x6007);
	assert_int_equal(cqes[0].pars_flags.flags, 0x0065);
	assert_memory_equal(fake_ptr(f, q.buffers), tcp, IP_CSUM_AT);

	fake_inject(tcp, sizeof(tcp));
	assert_int_equal(cqes[1].pars_flags.flags, 0x0645);
	assert_int_equal(received(f), 2);
}

static void jumbo_frame_waits_for_enough_buffers(void **state)
{
	struct fake *f = *state;
	struct fake_queues q = fake_eth_start(f, 5000);
	const struct eth_fast_path_rx_reg_cqe *cqe = q.cqes;

	memset(frame, 0xff, sizeof(frame));
	fake_inject(frame, 5100);
	assert_int_equal(control_value("stats 1", "eth_too_big"), 1);

	fake_inject(frame, 5000);
	fake_eth_post(f, 2);
	assert_int_equal(received(f), 0);
	fake_eth_post(f, 3);
	assert_int_equal(received(f), 1);
	assert_int_equal(cqe->bd_num, 3);
	assert_int_equal(cqe->len_on_first_bd, FAKE_BUFFER_SIZE);
	assert_memory_equal(fake_ptr(f, q.buffers), frame, 5000);
}

static void receive_queue_stops_on_its_own_ring(void **state)
{
	struct rx_queue_stop_ramrod_data stop = { .complete_cqe_flg = 1 };
	struct fake *f = *state;
	const struct eth_slow_path_rx_cqe *cqe = fake_eth_start(f, 1500).cqes;

	assert_int_equal(fake_ramrod(f, PROTOCOLID_ETH, ETH_RAMROD_RX_QUEUE_STOP, 0, &stop,
				     sizeof(stop)), -1);
	assert_int_equal(cqe->type, ETH_RX_CQE_TYPE_SLOW_PATH);
	assert_int_equal(cqe->echo, f->spq_producer - 1);
	assert_causes("eth-queue", fake_ramrod(f, PROTOCOLID_ETH, ETH_RAMROD_RX_QUEUE_STOP, 0,
					       &stop, sizeof(stop)));
}

static void gsi_datagram_gets_a_grh(void **state)
{
	struct fake *f = *state;
	struct fake_queues q = fake_ll2_start(f, 0, true);
	const struct core_rx_gsi_offload_cqe *cqes = q.cqes;
	const u8 *buffer = fake_ptr(f, q.buffers);
	struct frame parsed;

	frame_parse(&parsed, tcp, sizeof(tcp));
	((struct core_rx_bd_with_buff_len *)q.rx_ring)[1].buff_length = 41;
	control_run("ll2 1 hold");
	for (unsigned int i = 0; i < 2; i++)
		assert_true(ll2_deliver_gsi(f->a, &parsed, (const u8 *)"MAD", 3, 0x123456));
	fake_ll2_post(f, 0, 2);
	assert_int_equal(fake_index(f, FAKE_LL2_BLOCK, FAKE_RX_INDEX), 0);
	control_run("ll2 1 release");
	assert_int_equal(fake_index(f, FAKE_LL2_BLOCK, FAKE_RX_INDEX), 2);

	assert_memory_equal(buffer + 20, tcp + 14, 20);
	assert_memory_equal(buffer + 40, "MAD", 3);
	assert_int_equal(cqes[0].data_length, 3);
	assert_int_equal(cqes[0].src_mac_addrhi, 0x02000000);
	assert_int_equal(cqes[0].src_mac_addrlo, 9);
	assert_int_equal(cqes[0].src_qp, 0x123456);
	assert_false(cqes[0].data_length_error);
	assert_true(cqes[1].data_length_error);
	assert_int_equal(buffer[FAKE_BUFFER_SIZE + 41], 0);

	control_run("set ll2-no-buffer drop");
	ll2_deliver_gsi(f->a, &parsed, (const u8 *)"MAD", 3, 1);
	assert_int_equal(fake_read(f, TSTORM_RAM + 0x5690), 1);
}

static void unwanted_syn_returns_to_ethernet(void **state)
{
	struct fake *f = *state;
	struct fake_queues q = fake_ll2_start(f, 32, false);
	struct frame parsed;

	fake_eth_start(f, 1500);
	fake_eth_post(f, 1);
	frame_parse(&parsed, tcp, sizeof(tcp));
	assert_false(ll2_deliver(f->a, 33, &parsed));
	assert_true(ll2_deliver(f->a, 32, &parsed));
	fake_ll2_post(f, 32, 1);
	assert_int_equal(((struct core_rx_fast_path_cqe *)q.cqes)->packet_length, sizeof(tcp));

	*(struct core_tx_bd *)q.tx_ring = (struct core_tx_bd){
		regpair_of(q.buffers), sizeof(tcp), 0, { 0x0104 }, 0x4000
	};
	fake_cid_doorbell(f, FAKE_LL2_CID, 1);
	assert_int_equal(fake_index(f, FAKE_LL2_BLOCK, FAKE_TX_INDEX), 1);
	assert_int_equal(received(f), 1);
	assert_int_equal(fake_capture(frame), 0);
	assert_causes("ll2-tx", fake_cid_doorbell(f, FAKE_LL2_CID, 2));
}

static void send_numbered(struct fake *f, u8 to, u8 number, size_t len)
{
	memcpy(frame, (u8[]){ 2, 0, 0, 0, 0, to, 2, 0, 0, 0, 0, f->a->number, 9, 0, number }, 15);
	port_send(f->a, frame, len);
}

static void switch_learns_and_loops_back(void **state)
{
	struct fake *f = *state, *second = fake_create(PROTOCOLID_IWARP);
	struct fake *third = fake_create(PROTOCOLID_ROCE);

	send_numbered(f, 2, 0, 60);
	fake_run();
	send_numbered(second, 1, 0, 60);
	send_numbered(f, 1, 0, 60);
	fake_run();
	assert_int_equal(control_value("stats 3", "rx_frames"), 1);
	assert_int_equal(control_value("stats 1", "rx_frames"), 1);
	assert_int_equal(control_value("stats wire", "frames"), 2);

	control_run("link 1 down");
	send_numbered(f, 2, 0, 60);
	send_numbered(second, 1, 0, 60);
	fake_run();
	assert_int_equal(control_value("stats 1", "link_down_drops"), 2);
	fake_destroy(second);
	fake_destroy(third);
}

/* The numbers of the frames that survive, in order of arrival. */
static size_t survivors(struct fake *f, const char *line, u8 *numbers)
{
	size_t count = 0;

	control_run(line);
	for (unsigned int i = 0; i < 200; i++)
		send_numbered(f, 9, i, 60);
	fake_advance(NSEC_PER_SEC);
	while (fake_capture(frame))
		numbers[count++] = frame[14];
	return count;
}

static void impairments_follow_the_seed(void **state)
{
	u8 first[400] = {}, again[400] = {};

	assert_in_range(survivors(*state, "wire loss=0.5 seed=1", first), 70, 130);
	survivors(*state, "wire seed=1", again);
	assert_memory_equal(first, again, sizeof(first));
	survivors(*state, "wire seed=2", again);
	assert_memory_not_equal(first, again, sizeof(first));

	assert_int_equal(survivors(*state, "wire loss=0 reorder=1", first), 200);
	assert_memory_equal(first, "\1\0\3\2", 4);
	assert_int_equal(survivors(*state, "wire reorder=0 duplicate=1", first), 400);
}

static bool resumed;

static void note_resume(struct work *work)
{
	resumed = true;
}

static void slow_wire_holds_senders_back(void **state)
{
	struct fake *f = *state;
	struct work resume;
	unsigned int sent;

	work_init(&resume, note_resume);
	control_run("wire delay=5");
	for (sent = 0; sent < 1000 && port_ready(f->a, &resume); sent++)
		send_numbered(f, 9, 0, 1024);
	assert_int_equal(sent, 256);

	fake_advance(5 * NSEC_PER_MSEC - 1);
	assert_false(resumed);
	fake_advance(1);
	assert_true(resumed);
	assert_int_equal(control_value("stats wire", "frames"), sent);
}

int main(void)
{
	const struct cmocka_case tests[] = {
		FAKE_TEST(transmit_fills_checksums_and_tag),
		FAKE_TEST(transmit_segments),
		FAKE_TEST(bad_descriptors_send_nothing),
		FAKE_TEST(receive_filters_strips_and_checks),
		FAKE_TEST(jumbo_frame_waits_for_enough_buffers),
		FAKE_TEST(receive_queue_stops_on_its_own_ring),
		FAKE_TEST(gsi_datagram_gets_a_grh),
		FAKE_TEST(unwanted_syn_returns_to_ethernet),
		FAKE_TEST(switch_learns_and_loops_back),
		FAKE_TEST(impairments_follow_the_seed),
		FAKE_TEST(slow_wire_holds_senders_back),
	};

	return cmocka_run_group_tests_name("eth", tests, NULL, NULL);
}
