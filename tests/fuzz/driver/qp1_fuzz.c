// SPDX-License-Identifier: GPL-2.0
/* QP1 through its states: any summary of a received frame, and a send along any path. */
#include <linux/unaligned.h>
#include <rdma/ib_cache.h>

#include "rig.h"

#define DEPTH		4
#define ICRC_BYTES	4

enum { SENDS, RECEIVES };

/* What qed holds in one direction, oldest first */
struct held {
	void *cookies[DEPTH];
	u16 lengths[DEPTH];
	unsigned int count;
};

static struct qed_ll2_cbs callbacks;
static struct held tx, rx;
static struct qed_ll2_tx_pkt_info packet;
static unsigned int packets, fragments, fragment_bytes;

static struct ib_cq *cq;
static struct ib_qp *qp;
static u16 source_vlan;
static u8 source_mac[ETH_ALEN];
static struct ib_wc last_received;

static void hold(struct held *held, void *cookie, u16 length)
{
	expect(held->count < DEPTH);
	held->cookies[held->count] = cookie;
	held->lengths[held->count++] = length;
}

static void *release(struct held *held)
{
	void *cookie = held->cookies[0];

	held->count--;
	for (unsigned int i = 0; i < held->count; i++) {
		held->cookies[i] = held->cookies[i + 1];
		held->lengths[i] = held->lengths[i + 1];
	}
	return cookie;
}

static int ll2_acquire(void *context, struct qed_ll2_acquire_data *data)
{
	callbacks = *data->cbs;
	return 0;
}

/* Either way, qed then holds nothing. */
static int ll2_start_or_stop(void *context, u8 handle)
{
	tx.count = 0;
	rx.count = 0;
	return 0;
}

static void ll2_release(void *context, u8 handle)
{
}

static int ll2_get_stats(void *context, u8 handle, struct qed_ll2_stats *stats)
{
	*stats = (struct qed_ll2_stats) {};
	return 0;
}

static int ll2_post_buffer(void *context, u8 handle, dma_addr_t addr, u16 length, void *cookie,
			   u8 notify)
{
	/* The buffer's address says how long it is. */
	expect(length <= addr);
	hold(&rx, cookie, length);
	return 0;
}

static int ll2_send(void *context, u8 handle, struct qed_ll2_tx_pkt_info *info, bool notify)
{
	packet = *info;
	fragments = 1;
	fragment_bytes = 0;
	hold(&tx, info->cookie, 0);
	return 0;
}

static int ll2_add_fragment(void *context, u8 handle, dma_addr_t addr, u16 length)
{
	fragments++;
	fragment_bytes += length;
	return 0;
}

int rdma_read_gid_l2_fields(const struct ib_gid_attr *attr, u16 *vlan, u8 *mac)
{
	*vlan = source_vlan;
	memcpy(mac, source_mac, ETH_ALEN);
	return 0;
}

static void take(const struct ib_wc *wc)
{
	expect(ledger_complete(wc->wr_id) == (wc->opcode == IB_WC_SEND ? SENDS : RECEIVES));
	expect(wc->qp == qp);
	/* The MAD layer would not replace a buffer that failed. */
	expect(wc->status == IB_WC_SUCCESS || wc->status == IB_WC_WR_FLUSH_ERR);
	if (wc->opcode == IB_WC_RECV)
		last_received = *wc;
}

static void drain(void)
{
	while (rig_poll(cq, 1 + input_below(DEPTH), take))
		;
}

/* Each of these three reads one layer of the packet, and returns the next. */

static const u8 *parse_link(const u8 *at, const struct rdma_ah_attr *ah, u16 *type)
{
	expect(!memcmp(at, ah->roce.dmac, ETH_ALEN) && !memcmp(at + 6, source_mac, ETH_ALEN));
	at += 12;
	if (source_vlan < 4096) {
		expect(get_unaligned_be16(at) == ETH_P_8021Q);
		expect(get_unaligned_be16(at + 2) == ((ah->sl & 7) << 13 | source_vlan));
		at += 4;
	}
	*type = get_unaligned_be16(at);
	return at + 2;
}

static const u8 *parse_network(const u8 *at, const u8 *end, u16 type, const struct ib_ah *ah)
{
	const struct ib_global_route *route = &to_qedr_ah(ah)->attr.grh;
	const u8 *source = ah->sgid_attr->gid.raw;
	size_t left = end - at + fragment_bytes + ICRC_BYTES;

	expect((type == ETH_P_IBOE) == (ah->sgid_attr->gid_type == IB_GID_TYPE_ROCE));
	if (type == ETH_P_IP) {
		expect(at[0] == 0x45 && at[1] == route->traffic_class);
		expect(get_unaligned_be16(at + 2) == left);
		expect(at[8] == route->hop_limit && at[9] == IPPROTO_UDP);
		expect(!memcmp(at + 12, source + 12, 4));
		expect(!memcmp(at + 16, route->dgid.raw + 12, 4));
		return at + 20;
	}
	expect(type == ETH_P_IBOE || type == ETH_P_IPV6);
	expect(get_unaligned_be32(at) ==
	       (6 << 28 | route->traffic_class << 20 | (route->flow_label & 0xfffff)));
	expect(get_unaligned_be16(at + 4) == left - 40);
	expect(at[6] == (type == ETH_P_IBOE ? 0x1b : IPPROTO_UDP) && at[7] == route->hop_limit);
	expect(!memcmp(at + 8, source, 16) && !memcmp(at + 24, route->dgid.raw, 16));
	return at + 40;
}

static const u8 *parse_transport(const u8 *at, const u8 *end, u16 type, const struct ib_ud_wr *wr)
{
	if (type != ETH_P_IBOE) {
		expect(get_unaligned_be16(at + 2) == ROCE_V2_UDP_DPORT);
		expect(get_unaligned_be16(at + 4) == end - at + fragment_bytes + ICRC_BYTES);
		at += 8;
	}
	expect(at[0] == IB_OPCODE_UD_SEND_ONLY);
	expect(at[1] == (wr->wr.send_flags & IB_SEND_SOLICITED ? 0x80 : 0));
	expect(get_unaligned_be16(at + 2) == 0xffff);
	expect(get_unaligned_be32(at + 4) == (wr->remote_qpn & 0xffffff));
	expect(get_unaligned_be32(at + 8) == packets++);
	expect(get_unaligned_be32(at + 12) == (wr->remote_qkey >> 31 ? 0 : wr->remote_qkey));
	expect(get_unaligned_be32(at + 16) == 1);
	return at + 20;
}

static void parse_packet(const struct ib_ud_wr *wr)
{
	const u8 *at = (const u8 *)packet.first_frag, *end = at + packet.first_frag_len;
	u64 payload = 0;
	u16 type;

	for (int i = 0; i < wr->wr.num_sge; i++)
		payload += wr->wr.sg_list[i].length;
	expect(fragments == packet.num_of_bds && fragment_bytes == payload);

	at = parse_link(at, &to_qedr_ah(wr->ah)->attr, &type);
	expect(end - at + payload + ICRC_BYTES <= ETH_DATA_LEN);
	at = parse_network(at, end, type, wr->ah);
	expect(parse_transport(at, end, type, wr) == end);
}

/* The peer chooses most of a reply's path. */
static void read_path(struct rdma_ah_attr *attr, struct ib_gid_attr *source)
{
	source->gid_type = input_below(IB_GID_TYPE_SIZE);
	if (input_below(2))
		ipv6_addr_set_v4mapped(input_number(4), (struct in6_addr *)&source->gid);
	else
		input_bytes(&source->gid, sizeof(source->gid));
	source_vlan = input_near(0xffff, 2);
	input_bytes(source_mac, ETH_ALEN);

	input_bytes(attr->roce.dmac, ETH_ALEN);
	input_bytes(&attr->grh.dgid, sizeof(attr->grh.dgid));
	attr->sl = input_number(1);
	attr->grh.flow_label = input_number(4);
	attr->grh.hop_limit = input_number(1);
	attr->grh.traffic_class = input_number(1);
}

static void post_send(void)
{
	struct ib_gid_attr source = {};
	struct qedr_ah ah = { .ibah.sgid_attr = &source };
	struct ib_sge sges[QEDR_MAX_SGE + 1] = {};
	struct ib_ud_wr wr = { .wr.sg_list = sges, .ah = &ah.ibah };
	unsigned int held = tx.count;
	const struct ib_send_wr *bad;

	wr.wr.wr_id = ledger_id(SENDS);
	wr.wr.opcode = input_near(IB_WR_SEND, 1);
	wr.wr.send_flags = input_below(16);
	wr.wr.num_sge = input_below(ARRAY_SIZE(sges) + 1);
	for (int i = 0; i < wr.wr.num_sge; i++)
		sges[i].length = input_near(IB_MGMT_MAD_SIZE, 4);
	wr.remote_qpn = input_near(1, 4);
	wr.remote_qkey = input_near(IB_QP1_QKEY, 4);
	read_path(&ah.attr, &source);

	if (qedr_post_send(qp, &wr.wr, &bad)) {
		expect(bad == &wr.wr && tx.count == held);
		return;
	}
	ledger_post(SENDS, wr.wr.send_flags & IB_SEND_SIGNALED);
	if (tx.count != held)
		parse_packet(&wr);
}

static void post_recv(void)
{
	struct ib_sge sge = { .length = input_near(IB_GRH_BYTES + IB_MGMT_MAD_SIZE, 4) };
	struct ib_recv_wr wr = { .wr_id = ledger_id(RECEIVES), .sg_list = &sge };
	const struct ib_recv_wr *bad;

	sge.addr = sge.length;
	wr.num_sge = input_near(1, 1);
	if (!qedr_post_recv(qp, &wr, &bad))
		ledger_post(RECEIVES, true);
}

static void check_received(const struct qed_ll2_comp_rx_data *frame, u32 room)
{
	const struct ib_wc *wc = &last_received;

	expect(wc->byte_len == min(IB_GRH_BYTES + frame->length.data_length, room));
	expect(wc->src_qp == (frame->src_qp & 0xffffff));
	expect(wc->sl == frame->vlan >> 13 && wc->vlan_id == (frame->vlan & 0xfff));
	expect(!(wc->wc_flags & IB_WC_WITH_VLAN) == !wc->vlan_id);
	expect(get_unaligned_be32(wc->smac) == frame->opaque_data_0);
	expect(get_unaligned_be16(wc->smac + 4) == (u16)frame->opaque_data_1);
}

static void receive(void)
{
	unsigned int held = rx.count, room = rx.lengths[0], owed;
	struct qed_ll2_comp_rx_data frame = {};
	bool whole;

	frame.length.data_length = input_near(IB_MGMT_MAD_SIZE, 2);
	frame.u.data_length_error = input_near(0, 1);
	frame.parse_flags = input_near(0, 2);
	frame.vlan = input_near(0, 2);
	frame.opaque_data_0 = input_near(0, 4);
	frame.opaque_data_1 = input_near(0, 4);
	frame.src_qp = input_near(1, 4);
	frame.cookie = release(&rx);
	whole = !frame.u.data_length_error && frame.length.data_length >= IB_MGMT_MAD_SIZE;

	drain();
	owed = ledger_owed(RECEIVES);
	callbacks.rx_comp_cb(callbacks.cookie, &frame);
	drain();

	if (whole && to_qedr_qp(qp)->state >= IB_QPS_RTR) {
		expect(ledger_owed(RECEIVES) == owed - 1);
		check_received(&frame, room);
	} else {
		/* A peer cannot use up the buffers. */
		expect(ledger_owed(RECEIVES) == owed && rx.count == held);
	}
}

static void move(enum ib_qp_state state)
{
	if (!rig_move(qp, state) && state == IB_QPS_RESET) {
		ledger_forget(SENDS);
		ledger_forget(RECEIVES);
	}
}

static void step(void)
{
	switch (input_below(8)) {
	case 0:
		post_recv();
		break;
	case 1 ... 2:
		if (rx.count)
			receive();
		break;
	case 3 ... 4:
		post_send();
		break;
	case 5:
		if (tx.count)
			callbacks.tx_comp_cb(callbacks.cookie, 0, release(&tx), 0, true, true);
		break;
	case 6:
		rig_poll(cq, input_below(DEPTH), take);
		break;
	default:
		move(input_below(IB_QPS_ERR + 1));
	}
}

void fuzz(void)
{
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_GSI,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = DEPTH, .max_recv_wr = DEPTH, .max_send_sge = QEDR_MAX_SGE },
	};

	rig_qed.ll2_acquire_connection = ll2_acquire;
	rig_qed.ll2_establish_connection = ll2_start_or_stop;
	rig_qed.ll2_terminate_connection = ll2_start_or_stop;
	rig_qed.ll2_release_connection = ll2_release;
	rig_qed.ll2_get_stats = ll2_get_stats;
	rig_qed.ll2_post_rx_buffer = ll2_post_buffer;
	rig_qed.ll2_prepare_tx_packet = ll2_send;
	rig_qed.ll2_set_fragment_of_tx_packet = ll2_add_fragment;
	qedr_unproven = input_below(2);
	packets = 0;
	rig_open(false);
	ledger_open(SENDS, IN_ORDER);
	ledger_open(RECEIVES, ANY_ORDER);

	cq = rig_create_cq(2 * DEPTH);
	init.send_cq = cq;
	init.recv_cq = cq;
	qp = rig_new_qp(&init);
	expect(!qedr_create_qp(qp, &init, NULL));
	for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; state++)
		expect(!rig_move(qp, state));

	while (input_left())
		step();

	expect(!rig_move(qp, IB_QPS_ERR));
	drain();
	expect(!ledger_owed(SENDS) && !ledger_owed(RECEIVES));
	rig_destroy_qp(qp);
	rig_destroy_cq(cq);
	rig_close();
}
