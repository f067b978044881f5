// SPDX-License-Identifier: GPL-2.0
/* The ramrods that set up a connection: checking and decoding. */
#include "iwarp/iwarp.h"
#include "net/port.h"
#include "rdma/rdma_stats.h"

static void decode_mac(u8 *mac, u16 hi, u16 mid, u16 lo)
{
	put_be16(mac, hi);
	put_be16(mac + 2, mid);
	put_be16(mac + 4, lo);
}

static struct tcp_path decode_path(const struct tcp_offload_params_opt2 *tcp)
{
	struct tcp_path path = {
		.tuple.local_port = tcp->local_port,
		.tuple.remote_port = tcp->remote_port,
		.tuple.vlan_id = tcp->vlan_id & VLAN_VID_MASK,
		.tuple.ip_version = tcp->ip_version == TCP_IPV4 ? 4 : 6,
		.vlan = tcp->vlan_id,
		.ttl = tcp->ttl,
		.traffic_class = tcp->tos_or_tc,
		.flow_label = tcp->flow_label,
	};

	decode_mac(path.local_mac, tcp->local_mac_addr_hi, tcp->local_mac_addr_mid,
		   tcp->local_mac_addr_lo);
	decode_mac(path.remote_mac, tcp->remote_mac_addr_hi, tcp->remote_mac_addr_mid,
		   tcp->remote_mac_addr_lo);
	for (int i = 0; i < (tcp->ip_version == TCP_IPV4 ? 1 : 4); i++) {
		put_be32(path.tuple.local_ip + 4 * i, tcp->local_ip[i]);
		put_be32(path.tuple.remote_ip + 4 * i, tcp->remote_ip[i]);
	}
	return path;
}

static const char *bad_tcp_member(const struct tcp_offload_params_opt2 *tcp)
{
	if (tcp->ip_version >= MAX_TCP_IP_VERSION)
		return "ip_version";
	if (tcp->connect_mode >= MAX_TCP_CONNECT_MODE)
		return "connect_mode";
	if (tcp->mss > TCP_MAX_MSS || tcp->mss < TCP_MIN_MSS)
		return "mss";
	if (tcp->rcv_wnd_scale > TCP_MAX_SCALE)
		return "rcv_wnd_scale";
	return tcp->ttl ? NULL : "ttl";
}

/* Firmware would send such frames, so the connection goes on, to its time-out. */
static void check_macs(struct adapter *a, u32 cid, const struct tcp_path *path)
{
	static const u8 unset[ETH_ALEN];

	if (!memcmp(path->remote_mac, unset, ETH_ALEN) || path->remote_mac[0] & 1)
		violation(a, "iwarp-next-hop", "CID %u has no unicast destination MAC", cid);
	if (!port_owns_mac(a, path->local_mac))
		violation(a, "iwarp-source-mac", "CID %u sends from a foreign MAC", cid);
}

static bool fetch_syn(struct adapter *a, const struct tcp_offload_params_opt2 *tcp,
		      struct tcp_segment *syn)
{
	size_t len = min(tcp->syn_ip_payload_length, TCP_MAX_HEADER);
	u8 header[TCP_MAX_HEADER];

	if (!dma_read(a, (u64)tcp->syn_phy_addr_hi << 32 | tcp->syn_phy_addr_lo, header, len,
		      "SYN"))
		return false;
	if (!tcp_parse_segment(header, len, syn) || !(syn->flags & TCP_SYN) ||
	    get_be16(header) != tcp->remote_port || get_be16(header + 2) != tcp->local_port) {
		violation(a, "iwarp-syn", "syn_phy_addr does not lead to this connection's SYN");
		return false;
	}
	syn->payload = NULL;
	syn->len = 0;
	return true;
}

int iwarp_tcp_offload(struct adapter *a, const struct ramrod *ramrod)
{
	const struct iwarp_tcp_offload_ramrod_data *data = ramrod->data;
	bool passive = data->tcp.connect_mode == TCP_CONNECT_PASSIVE;
	const char *bad = bad_tcp_member(&data->tcp);
	struct tcp_params params = {
		.path = decode_path(&data->tcp),
		.mss = data->tcp.mss,
		.scale = data->tcp.rcv_wnd_scale,
		.timestamps = HSI_GET(data->tcp.flags, TCP_OFFLOAD_PARAMS_OPT2_TS_EN),
		.counter_id = data->iwarp.stats_counter_id,
		.cwnd = data->tcp.cwnd,
		.patience = a->iwarp->timeouts[TIMEOUT_RETRANSMIT],
	};
	struct iwarp_conn *conn;
	struct tcp_segment syn;

	if (bad) {
		violation(a, "iwarp-offload-params", "TCP_OFFLOAD on CID %u has a bad %s",
			  ramrod->cid, bad);
		return RAMROD_FAILED;
	}
	/* Sourced: qed leaves this ramrod's counter set at 0, whichever function it drives. */
	if (!iwarp_cid_is_free(a, ramrod->cid, "TCP_OFFLOAD") ||
	    (params.counter_id && !rdma_stat_check(a, params.counter_id)) ||
	    (passive && !fetch_syn(a, &data->tcp, &syn)))
		return RAMROD_FAILED;
	check_macs(a, ramrod->cid, &params.path);

	conn = iwarp_conn_create(a->iwarp, ramrod->cid);
	conn->passive = passive;
	conn->handle = regpair_get(data->iwarp.handle_for_async);
	conn->output = regpair_get(data->iwarp.async_eqe_output_buf);
	conn->incoming = data->iwarp.incoming_ulp_buffer;
	conn->tcp = tcp_open(&a->iwarp->tcp, &params, passive ? &syn : NULL, &conn->work);
	iwarp_conn_enter(conn, CONN_CONNECTING);
	if (!conn->tcp)
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_TCP_CONNECT_INVALID_PACKET);
	return RDMA_RETURN_OK;
}

static struct iwarp_conn *find_conn(struct adapter *a, u32 cid, const char *ramrod)
{
	if (cid < RDMA_IDS && a->iwarp->by_tcp_cid[cid])
		return a->iwarp->by_tcp_cid[cid];
	violation(a, "iwarp-connection-unknown", "%s names TCP CID %u", ramrod, cid);
	return NULL;
}

int iwarp_abort_tcp_offload(struct adapter *a, const struct ramrod *ramrod)
{
	struct iwarp_conn *conn = find_conn(a, ramrod->cid, "ABORT_TCP_OFFLOAD");

	if (!conn)
		return RAMROD_FAILED;
	if (conn->state == CONN_AWAIT_OFFLOAD)
		iwarp_conn_finish(conn);
	else
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_TCP_CONNECTION_RST);
	return RDMA_RETURN_OK;
}

static const char *bad_mpa_member(const struct iwarp_conn *conn, const struct ramrod *ramrod)
{
	const struct iwarp_mpa_offload_ramrod_data *data = ramrod->data;
	bool enhanced = data->mode == MPA_NEGOTIATION_TYPE_ENHANCED;
	u16 len = data->common.outgoing_ulp_buffer.len;

	if (data->tcp_connect_side != (conn->passive ? TCP_CONNECT_PASSIVE : TCP_CONNECT_ACTIVE))
		return "tcp_connect_side";
	if ((!enhanced && data->mode != MPA_NEGOTIATION_TYPE_BASIC) ||
	    (conn->passive && enhanced != conn->enhanced))
		return "mode";
	if (len > MPA_MAX_PRIVATE || (enhanced && len < MPA_LIMITS_SIZE))
		return "private data length";
	if (data->common.reject && (!conn->passive || ramrod->cid != conn->tcp_cid))
		return "reject flag";
	return data->rcv_wnd ? NULL : "rcv_wnd";
}

static bool attach_qp(struct adapter *a, struct iwarp_conn *conn, const struct ramrod *ramrod)
{
	const struct iwarp_mpa_offload_ramrod_data *data = ramrod->data;
	struct iwarp_qp *qp = iwarp_find_qp(a, ramrod->cid, "MPA_OFFLOAD");
	u64 shared = regpair_get(data->shared_queue_addr);

	if (!qp || !rdma_stat_check(a, data->stats_counter_id))
		return false;
	if (qp->conn) {
		violation(a, "iwarp-qp-state", "MPA_OFFLOAD on QP %u, which has a connection",
			  qp->cid);
		return false;
	}
	if (!qp->in_error &&
	    (!wq_set_ring(&qp->sq.wq, shared + IWARP_SHARED_QUEUE_PAGE_SQ_PBL_OFFSET,
			  qp->sq_pages) ||
	     !wq_set_ring(&qp->rq.wq, shared + IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET,
			  qp->rq.srq ? 0 : qp->rq_pages)))
		return false;

	conn->qp = qp;
	qp->conn = conn;
	qp->stream = conn->stream;
	tcp_set_counter(conn->tcp, data->stats_counter_id);
	tcp_set_window(conn->tcp, data->rcv_wnd);
	conn->iw->by_tcp_cid[conn->tcp_cid] = NULL;
	iwarp_event_raise(&conn->iw->events, NO_STREAM, EVENT_CID_CLEANED, 0, conn->tcp_cid);
	return true;
}

int iwarp_mpa_offload(struct adapter *a, const struct ramrod *ramrod)
{
	const struct iwarp_mpa_offload_ramrod_data *data = ramrod->data;
	const struct mpa_ulp_buffer *outgoing = &data->common.outgoing_ulp_buffer;
	struct iwarp_conn *conn = find_conn(a, (u16)data->tcp_cid, "MPA_OFFLOAD");
	u8 private_data[MPA_MAX_PRIVATE];
	const char *bad;

	if (!conn)
		return RAMROD_FAILED;
	if (conn->state != CONN_AWAIT_OFFLOAD) {
		violation(a, "iwarp-connection-state", "MPA_OFFLOAD before CID %u has connected",
			  conn->tcp_cid);
		return RAMROD_FAILED;
	}
	bad = bad_mpa_member(conn, ramrod);
	if (bad) {
		violation(a, "iwarp-offload-params", "MPA_OFFLOAD on CID %u has a bad %s",
			  ramrod->cid, bad);
		return RAMROD_FAILED;
	}
	if (!dma_read(a, regpair_get(outgoing->addr), private_data, outgoing->len, "private data"))
		return RAMROD_FAILED;
	if (!data->common.reject && !attach_qp(a, conn, ramrod))
		return RAMROD_FAILED;

	conn->rejecting = data->common.reject;
	conn->handle = regpair_get(data->handle_for_async);
	conn->output = regpair_get(data->async_eqe_output_buf);
	conn->incoming = data->incoming_ulp_buffer;
	conn->enhanced = data->mode == MPA_NEGOTIATION_TYPE_ENHANCED;
	conn->crc |= data->common.crc_needed;
	conn->ird = data->common.out_rq.ird;
	conn->ord = data->common.out_rq.ord;
	if (conn->enhanced)
		conn->rtr = HSI_GET(data->rtr_pref, IWARP_MPA_OFFLOAD_RAMROD_DATA_RTR_SUPPORTED);
	iwarp_setup_offer(conn, private_data, outgoing->len);
	return RDMA_RETURN_OK;
}

int iwarp_send_rtr(struct adapter *a, const struct ramrod *ramrod)
{
	struct iwarp_qp *qp = iwarp_find_qp(a, ramrod->cid, "SEND_RTR");

	if (!qp)
		return RAMROD_FAILED;
	if (!qp->rtr_awaited) {
		violation(a, "iwarp-connection-state", "SEND_RTR on QP %u without an MPA reply",
			  qp->cid);
		return RAMROD_FAILED;
	}
	qp->rtr_awaited = false;
	/* The connection may have failed since the reply. */
	if (qp->conn && qp->conn->state == CONN_AWAIT_SEND_RTR)
		iwarp_setup_send_rtr(qp->conn);
	return RDMA_RETURN_OK;
}
