// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Firmware's own counters, as 64-bit totals. */
#include "verbs.h"

bool qedr_fw_has_stats(const struct qedr_dev *dev)
{
	return GET_FIELD(dev->caps.dev_caps, QED_RDMA_DEV_CAP_STATS);
}

/* Follows a 32-bit counter through a wrap. */
static void qedr_fw_widen(u64 *total, u32 now)
{
	*total += now - lower_32_bits(*total);
}

/* Leaves @total as it is if firmware cannot be read. May sleep. */
void qedr_fw_update_stats(struct qedr_dev *dev, u64 total[QEDR_FW_COUNTERS])
{
	struct qed_rdma_stats now;

	if (!qedr_fw_has_stats(dev) || dev->ops->rdma_get_stats(dev->rdma_ctx, &now))
		return;

	total[QEDR_FW_TX_BYTES] = now.sent_bytes;
	total[QEDR_FW_TX_PKTS] = now.sent_pkts;
	total[QEDR_FW_RX_BYTES] = now.rcv_bytes;
	total[QEDR_FW_RX_PKTS] = now.rcv_pkts;
	total[QEDR_FW_ECN_MARKED] = now.ecn_pkt_rcv;
	total[QEDR_FW_CNPS_SENT] = now.cnp_pkt_sent;
	total[QEDR_FW_CNPS_HANDLED] = now.cnp_pkt_rcv;
	total[QEDR_FW_CNPS_IGNORED] = now.cnp_pkt_reject;
	total[QEDR_FW_TCP_SLOW_STARTS] = now.tx_go_to_slow_start_event_cnt;
	total[QEDR_FW_TCP_FAST_RETRANSMITS] = now.tx_fast_retransmit_event_cnt;

	qedr_fw_widen(&total[QEDR_FW_RETRANSMITS], now.retransmit_count);
	qedr_fw_widen(&total[QEDR_FW_ACK_TIMEOUTS], now.local_ack_timeout_err);
	qedr_fw_widen(&total[QEDR_FW_SEQ_NAKS_RECEIVED], now.packet_seq_err);
	qedr_fw_widen(&total[QEDR_FW_IMPLIED_NAKS], now.implied_nak_seq_err);
	qedr_fw_widen(&total[QEDR_FW_RNR_NAKS_RECEIVED], now.rnr_nak_retry_err);
	qedr_fw_widen(&total[QEDR_FW_RNR_NAKS_SENT], now.rnr_naks_sent);
	qedr_fw_widen(&total[QEDR_FW_OUT_OF_SEQUENCE], now.out_of_sequence);
	qedr_fw_widen(&total[QEDR_FW_DUPLICATES], now.duplicate_request);
	qedr_fw_widen(&total[QEDR_FW_ICRC_ERRORS], now.icrc_error_count);
	qedr_fw_widen(&total[QEDR_FW_SILENT_DROPS], now.silent_drops);
	qedr_fw_widen(&total[QEDR_FW_REQ_ERRORS], now.req_cqe_error);
	qedr_fw_widen(&total[QEDR_FW_REQ_ACCESS_ERRORS], now.req_remote_access_errors);
	qedr_fw_widen(&total[QEDR_FW_REQ_INVALID], now.req_remote_invalid_request);
	qedr_fw_widen(&total[QEDR_FW_RESP_ERRORS], now.resp_cqe_error);
	qedr_fw_widen(&total[QEDR_FW_RESP_LENGTH_ERRORS], now.resp_local_length_error);
	qedr_fw_widen(&total[QEDR_FW_RESP_ACCESS_ERRORS], now.resp_remote_access_errors);
}
