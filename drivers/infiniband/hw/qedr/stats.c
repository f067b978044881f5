// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The counters in hw_counters, "rdma statistic" and the performance agent. Where
 * another driver has the same counter, it has that driver's name. Each is
 * described in Documentation/infiniband/qedr.rst.
 */

#include "cmd.h"
#include "gsi.h"
#include "verbs.h"

/**
 * struct qedr_stats - what the counter interfaces remember between reads
 * @mutex: protects @fw to @sysfs_pma; taken outside dev->qed_sem
 * @fw: firmware's totals at the last sample
 * @fw_run: the part of those since firmware last started
 * @qp1: QP1's totals at the last sample
 * @link_downs: how often the link has gone down since the device started
 * @wire_pma: the performance agent that answers MADs
 * @sysfs_pma: the one behind the port's "counters"
 * @earlier_link_downs: the netdev's own count when the device started
 * @count: the number of @descs
 * @descs: the files in hw_counters that this device has
 */
struct qedr_stats {
	struct mutex mutex; /* for @fw to @sysfs_pma */
	u64 fw[QEDR_FW_COUNTERS];
	u64 fw_run[QEDR_FW_COUNTERS];
	struct qedr_gsi_counters qp1;
	u32 link_downs;
	struct qedr_pma wire_pma;
	struct qedr_pma sysfs_pma;

	u32 earlier_link_downs;
	unsigned int count;
	struct rdma_stat_desc descs[];
};

enum qedr_stat_source {
	QEDR_FROM_DRIVER,	/* a byte offset in struct qedr_counters */
	QEDR_FROM_QP1,		/* a byte offset in struct qedr_gsi_counters */
	QEDR_FROM_FIRMWARE,	/* an enum qedr_fw_counter */
	QEDR_FROM_USE,		/* an enum qedr_resource */
	QEDR_FROM_LIMIT,	/* likewise */
};

enum qedr_stat_protocol { QEDR_ON_ANY, QEDR_ON_ROCE, QEDR_ON_IWARP };

struct qedr_stat {
	const char *name;
	enum qedr_stat_protocol protocol;
	enum qedr_stat_source source;
	unsigned int at;
};

#define QEDR_DRIVER(name, on, member) \
	{ name, QEDR_ON_##on, QEDR_FROM_DRIVER, offsetof(struct qedr_counters, member) }
#define QEDR_EVENT(name, event)	QEDR_DRIVER(name, ANY, events[IB_EVENT_##event])
#define QEDR_SEND(name, status)	QEDR_DRIVER(name, ANY, send_errors[IB_WC_##status])
#define QEDR_RECV(name, status)	QEDR_DRIVER(name, ANY, recv_errors[IB_WC_##status])
#define QEDR_CONN(name, outcome) \
	QEDR_DRIVER(name, IWARP, connections[QEDR_CONN_##outcome])
#define QEDR_QP1(name, member) \
	{ name, QEDR_ON_ROCE, QEDR_FROM_QP1, offsetof(struct qedr_gsi_counters, member) }
#define QEDR_FW(name, on, counter) \
	{ name, QEDR_ON_##on, QEDR_FROM_FIRMWARE, QEDR_FW_##counter }
#define QEDR_USE(name, kind)	{ name, QEDR_ON_ANY, QEDR_FROM_USE, QEDR_RES_##kind }
#define QEDR_LIMIT(name, kind)	{ name, QEDR_ON_ANY, QEDR_FROM_LIMIT, QEDR_RES_##kind }

static const struct qedr_stat qedr_stat_table[] = {
	QEDR_FW("tx_bytes", ANY, TX_BYTES),
	QEDR_FW("tx_pkts", ANY, TX_PKTS),
	QEDR_FW("rx_bytes", ANY, RX_BYTES),
	QEDR_FW("rx_pkts", ANY, RX_PKTS),
	QEDR_FW("retransmits", ROCE, RETRANSMITS),
	QEDR_FW("local_ack_timeout_err", ROCE, ACK_TIMEOUTS),
	QEDR_FW("packet_seq_err", ROCE, SEQ_NAKS_RECEIVED),
	QEDR_FW("implied_nak_seq_err", ROCE, IMPLIED_NAKS),
	QEDR_FW("rnr_nak_retry_err", ROCE, RNR_NAKS_RECEIVED),
	QEDR_FW("out_of_buffer", ROCE, RNR_NAKS_SENT),
	QEDR_FW("out_of_sequence", ROCE, OUT_OF_SEQUENCE),
	QEDR_FW("duplicate_request", ROCE, DUPLICATES),
	QEDR_FW("rx_icrc_errors", ROCE, ICRC_ERRORS),
	QEDR_FW("rx_discards", ROCE, SILENT_DROPS),
	QEDR_FW("req_cqe_error", ROCE, REQ_ERRORS),
	QEDR_FW("req_remote_access_errors", ROCE, REQ_ACCESS_ERRORS),
	QEDR_FW("req_remote_invalid_request", ROCE, REQ_INVALID),
	QEDR_FW("resp_cqe_error", ROCE, RESP_ERRORS),
	QEDR_FW("resp_local_length_error", ROCE, RESP_LENGTH_ERRORS),
	QEDR_FW("resp_remote_access_errors", ROCE, RESP_ACCESS_ERRORS),
	QEDR_FW("np_ecn_marked_roce_packets", ROCE, ECN_MARKED),
	QEDR_FW("np_cnp_sent", ROCE, CNPS_SENT),
	QEDR_FW("rp_cnp_handled", ROCE, CNPS_HANDLED),
	QEDR_FW("rp_cnp_ignored", ROCE, CNPS_IGNORED),
	QEDR_FW("tcp_slow_starts", IWARP, TCP_SLOW_STARTS),
	QEDR_FW("tcp_fast_retransmits", IWARP, TCP_FAST_RETRANSMITS),

	QEDR_USE("active_qps", QP),
	QEDR_LIMIT("max_qps", QP),
	QEDR_USE("active_cqs", CQ),
	QEDR_LIMIT("max_cqs", CQ),
	QEDR_USE("active_srqs", SRQ),
	QEDR_LIMIT("max_srqs", SRQ),
	QEDR_USE("active_mrs", MR),
	QEDR_LIMIT("max_mrs", MR),
	QEDR_USE("active_pds", PD),
	QEDR_LIMIT("max_pds", PD),
	QEDR_USE("active_doorbell_windows", DPI),
	QEDR_LIMIT("max_doorbell_windows", DPI),

	QEDR_DRIVER("srqs_beyond_safe", ANY, srqs_beyond_safe),
	QEDR_DRIVER("path_mtu_clamps", ROCE, path_mtu_clamps),

	QEDR_QP1("qp1_tx_pkts", tx_pkts),
	QEDR_QP1("qp1_rx_pkts", rx_pkts),
	QEDR_QP1("qp1_rx_no_buffer", rx_no_buffer),
	QEDR_QP1("qp1_rx_length_errors", rx_length_errors),
	QEDR_QP1("qp1_rx_header_errors", rx_header_errors),
	QEDR_QP1("qp1_rx_icrc_errors", rx_icrc_errors),

	QEDR_CONN("cm_connects", CONNECTED),
	QEDR_CONN("cm_connects_refused", CONNECT_REFUSED),
	QEDR_CONN("cm_connect_timeouts", CONNECT_TIMEOUT),
	QEDR_CONN("cm_connect_errors", CONNECT_ERROR),
	QEDR_CONN("cm_accepts", ACCEPTED),
	QEDR_CONN("cm_accept_errors", ACCEPT_ERROR),
	QEDR_CONN("cm_rejects", REJECTED),
	QEDR_CONN("cm_requests_refused", REQUEST_REFUSED),
	QEDR_CONN("cm_closes", CLOSED),
	QEDR_CONN("cm_resets", RESET),
	QEDR_CONN("cm_abandoned", ABANDONED),

	QEDR_EVENT("event_qp_fatal", QP_FATAL),
	QEDR_EVENT("event_qp_request_error", QP_REQ_ERR),
	QEDR_EVENT("event_qp_access_error", QP_ACCESS_ERR),
	QEDR_EVENT("event_comm_established", COMM_EST),
	QEDR_EVENT("event_sq_drained", SQ_DRAINED),
	QEDR_EVENT("event_last_wqe", QP_LAST_WQE_REACHED),
	QEDR_EVENT("event_cq_error", CQ_ERR),
	QEDR_EVENT("event_srq_error", SRQ_ERR),
	QEDR_EVENT("event_srq_limit", SRQ_LIMIT_REACHED),
	QEDR_EVENT("event_device_fatal", DEVICE_FATAL),
	QEDR_DRIVER("event_srq_empty", ANY, srq_empty),

	QEDR_SEND("kernel_send_retry_exceeded", RETRY_EXC_ERR),
	QEDR_SEND("kernel_send_rnr_retry_exceeded", RNR_RETRY_EXC_ERR),
	QEDR_SEND("kernel_send_remote_access_errors", REM_ACCESS_ERR),
	QEDR_SEND("kernel_send_remote_invalid_request", REM_INV_REQ_ERR),
	QEDR_SEND("kernel_send_remote_operation_errors", REM_OP_ERR),
	QEDR_SEND("kernel_send_xrc_violations", REM_INV_RD_REQ_ERR),
	QEDR_SEND("kernel_send_bad_response", BAD_RESP_ERR),
	QEDR_SEND("kernel_send_local_length_errors", LOC_LEN_ERR),
	QEDR_SEND("kernel_send_local_protection_errors", LOC_PROT_ERR),
	QEDR_SEND("kernel_send_local_operation_errors", LOC_QP_OP_ERR),
	QEDR_SEND("kernel_send_memory_key_errors", MW_BIND_ERR),
	QEDR_SEND("kernel_send_other_errors", GENERAL_ERR),
	QEDR_SEND("kernel_send_flushed", WR_FLUSH_ERR),
	QEDR_RECV("kernel_recv_remote_invalid_request", REM_INV_REQ_ERR),
	QEDR_RECV("kernel_recv_local_access_errors", LOC_ACCESS_ERR),
	QEDR_RECV("kernel_recv_local_length_errors", LOC_LEN_ERR),
	QEDR_RECV("kernel_recv_local_protection_errors", LOC_PROT_ERR),
	QEDR_RECV("kernel_recv_local_operation_errors", LOC_QP_OP_ERR),
	QEDR_RECV("kernel_recv_memory_key_errors", MW_BIND_ERR),
	QEDR_RECV("kernel_recv_other_errors", GENERAL_ERR),
	QEDR_RECV("kernel_recv_flushed", WR_FLUSH_ERR),
	QEDR_DRIVER("kernel_software_flushes", ANY, software_flushes),

	QEDR_DRIVER("completed_cmds", ANY, commands),
	QEDR_DRIVER("cmds_err", ANY, command_failures),
	QEDR_DRIVER("no_completion_cmds", ANY, command_timeouts),
	QEDR_DRIVER("cmd_total_usecs", ANY, command_usecs),
	QEDR_DRIVER("cmd_max_usecs", ANY, command_max_usecs),
	QEDR_DRIVER("held_back_bytes", ANY, held_back_bytes),
	QEDR_DRIVER("stale_cqes", ANY, stale_cqes),
	QEDR_DRIVER("stale_notifications", ANY, stale_notifications),
	QEDR_DRIVER("stale_events", ANY, stale_events),
};

static void qedr_stats_sample_fw(struct qedr_dev *dev)
{
	struct qedr_stats *stats = dev->stats;

	lockdep_assert_held(&stats->mutex);
	for (int i = 0; i < QEDR_FW_COUNTERS; i++)
		stats->fw[i] -= stats->fw_run[i];
	qedr_fw_update_stats(dev, stats->fw_run);
	for (int i = 0; i < QEDR_FW_COUNTERS; i++)
		stats->fw[i] += stats->fw_run[i];
}

/* Once firmware or qed is gone, the last sample stands. */
static void qedr_stats_sample(struct qedr_dev *dev)
{
	struct qedr_stats *stats = dev->stats;

	lockdep_assert_held(&stats->mutex);
	if (!qedr_qed_get(dev))
		return;

	stats->link_downs = atomic_read(&dev->ndev->carrier_down_count) -
			    stats->earlier_link_downs;
	if (!qedr_is_dead(dev) && dev->presence == QEDR_PRESENT)
		qedr_stats_sample_fw(dev);
	if (!dev->iwarp)
		qedr_gsi_read_counters(dev, &stats->qp1);
	qedr_qed_put(dev);
}

/* Comes just before a restart, in which qed clears firmware's counters. */
void qedr_stats_carry_over(struct qedr_dev *dev)
{
	struct qedr_stats *stats = dev->stats;

	guard(mutex)(&stats->mutex);
	qedr_stats_sample_fw(dev);
	memset(stats->fw_run, 0, sizeof(stats->fw_run));
}

static u64 qedr_stat_read(struct qedr_dev *dev, const struct qedr_stat *stat)
{
	switch (stat->source) {
	case QEDR_FROM_DRIVER:
		return atomic64_read((void *)&dev->counters + stat->at);
	case QEDR_FROM_QP1:
		return *(u64 *)((void *)&dev->stats->qp1 + stat->at);
	case QEDR_FROM_FIRMWARE:
		return dev->stats->fw[stat->at];
	case QEDR_FROM_USE:
		return atomic_read(&dev->quota[stat->at].used);
	case QEDR_FROM_LIMIT:
		return dev->quota[stat->at].limit;
	}
	return 0;
}

static int qedr_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *out,
			     u32 port, int index)
{
	struct qedr_dev *dev = to_qedr_dev(ibdev);

	guard(mutex)(&dev->stats->mutex);
	qedr_stats_sample(dev);
	for (int i = 0; i < out->num_counters; i++)
		out->value[i] = qedr_stat_read(dev, out->descs[i].priv);
	return out->num_counters;
}

static struct rdma_hw_stats *qedr_alloc_hw_port_stats(struct ib_device *ibdev,
						      u32 port)
{
	struct qedr_stats *stats = to_qedr_dev(ibdev)->stats;

	return rdma_alloc_hw_stats_struct(stats->descs, stats->count,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static void qedr_mad_update_totals(const struct qedr_stats *stats, u64 *total)
{
	const struct qedr_gsi_counters *qp1 = &stats->qp1;

	total[QEDR_PMA_LINK_DOWNED] = stats->link_downs;
	total[QEDR_PMA_RCV_ERRORS] = stats->fw[QEDR_FW_ICRC_ERRORS] +
				     qp1->rx_icrc_errors +
				     qp1->rx_length_errors +
				     qp1->rx_header_errors;
	total[QEDR_PMA_XMIT_WORDS] = stats->fw[QEDR_FW_TX_BYTES] / sizeof(u32);
	total[QEDR_PMA_RCV_WORDS] = stats->fw[QEDR_FW_RX_BYTES] / sizeof(u32);
	total[QEDR_PMA_XMIT_PACKETS] = stats->fw[QEDR_FW_TX_PKTS];
	total[QEDR_PMA_RCV_PACKETS] = stats->fw[QEDR_FW_RX_PKTS];
}

/* Requests come from the wire, and on both protocols from the port's "counters". */
static int qedr_process_mad(struct ib_device *ibdev, int flags, u32 port,
			    const struct ib_wc *wc, const struct ib_grh *grh,
			    const struct ib_mad *request, struct ib_mad *response,
			    size_t *response_size, u16 *response_pkey_index)
{
	struct qedr_dev *dev = to_qedr_dev(ibdev);
	struct qedr_stats *stats = dev->stats;
	/* Any host can send a Set, so sysfs has an agent that is never reset. */
	struct qedr_pma *pma = wc ? &stats->wire_pma : &stats->sysfs_pma;

	if (!qedr_pma_answers(&request->mad_hdr))
		return IB_MAD_RESULT_SUCCESS;

	guard(mutex)(&stats->mutex);
	qedr_stats_sample(dev);
	qedr_mad_update_totals(stats, pma->total);
	qedr_pma_answer(pma, request, response);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops qedr_stats_ops = {
	.alloc_hw_port_stats = qedr_alloc_hw_port_stats,
	.get_hw_stats = qedr_get_hw_stats,
	.process_mad = qedr_process_mad,
};

/* Leaves out the other transport's counters, and firmware's if qed cannot read them. */
static bool qedr_stat_applies(struct qedr_dev *dev, const struct qedr_stat *stat)
{
	if (stat->source == QEDR_FROM_FIRMWARE && !qedr_fw_has_stats(dev))
		return false;
	return stat->protocol != (dev->iwarp ? QEDR_ON_ROCE : QEDR_ON_IWARP);
}

int qedr_stats_init(struct qedr_dev *dev)
{
	struct qedr_stats *stats;

	stats = kzalloc_flex(*stats, descs, ARRAY_SIZE(qedr_stat_table));
	if (!stats)
		return -ENOMEM;

	mutex_init(&stats->mutex);
	stats->earlier_link_downs = atomic_read(&dev->ndev->carrier_down_count);
	for (size_t i = 0; i < ARRAY_SIZE(qedr_stat_table); i++) {
		const struct qedr_stat *stat = &qedr_stat_table[i];

		if (qedr_stat_applies(dev, stat))
			stats->descs[stats->count++] = (struct rdma_stat_desc){
				.name = stat->name,
				.priv = stat,
			};
	}
	dev->stats = stats;
	return 0;
}

/* Not before the device is freed: sysfs can outlast a cancelled registration. */
void qedr_stats_cleanup(struct qedr_dev *dev)
{
	kfree(dev->stats);
	dev->stats = NULL;
}
