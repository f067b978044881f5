// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Puts the port's counters behind the performance agent. Requests come from
 * the wire, and on both protocols from the files in the port's "counters".
 */

#include "stats.h"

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

const struct ib_device_ops qedr_mad_ops = {
	.process_mad = qedr_process_mad,
};
