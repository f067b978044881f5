// SPDX-License-Identifier: GPL-2.0
/* MADs from the wire and from sysfs, between steps of firmware's counters. */
#include <rdma/ib_pma.h>

#include "rig.h"

static struct qed_rdma_stats firmware;
/* firmware.sent_pkts when the wire last reset each of its two views */
static u64 basic_zero, extended_zero;

static int get_stats(void *context, struct qed_rdma_stats *stats)
{
	*stats = firmware;
	return 0;
}

static int process(const struct ib_pma_mad *request, struct ib_pma_mad *response, bool wire,
		   u8 poison)
{
	size_t size = sizeof(*response);

	memset(response, poison, size);
	return qedr_stats_ops.process_mad(&rig.dev->ibdev, 0, QEDR_PORT,
					  wire ? &(struct ib_wc) {} : NULL, NULL,
					  (const struct ib_mad *)request, (struct ib_mad *)response,
					  &size, &(u16) { 0 });
}

static void check_counters(const struct ib_pma_mad *request, const struct ib_pma_mad *response,
			   bool wire)
{
	const struct ib_pma_portcounters_ext *extended = (const void *)response->data;
	const struct ib_pma_portcounters *basic = (const void *)response->data;
	const struct ib_pma_portcounters *asked = (const void *)request->data;
	__be16 reset = request->mad_hdr.method == IB_MGMT_METHOD_SET ? asked->counter_select : 0;
	u64 sent = firmware.sent_pkts;

	if (request->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS) {
		if (reset & IB_PMA_SEL_PORT_XMIT_PACKETS)
			basic_zero = sent;
		expect(be32_to_cpu(basic->port_xmit_packets) ==
		       min(sent - (wire ? basic_zero : 0), U32_MAX));
	} else if (request->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT) {
		if (reset & IB_PMA_SELX_PORT_XMIT_PACKETS)
			extended_zero = sent;
		expect(be64_to_cpu(extended->port_xmit_packets) ==
		       sent - (wire ? extended_zero : 0));
	}
}

static void check_response(const struct ib_pma_mad *request, const struct ib_pma_mad *response,
			   bool wire)
{
	const struct ib_mad_hdr *in = &request->mad_hdr, *out = &response->mad_hdr;

	/* Two agents that answered answers would never stop. */
	expect(!(in->method & IB_MGMT_METHOD_RESP) && out->method & IB_MGMT_METHOD_RESP);
	expect(in->mgmt_class == IB_MGMT_CLASS_PERF_MGMT && out->mgmt_class == in->mgmt_class);
	expect(out->tid == in->tid && out->attr_id == in->attr_id);
	if (out->status)
		expect(!memchr_inv(response->data, 0, sizeof(response->data)));
	else
		check_counters(request, response, wire);
}

/* Each field starts from a value that is answered. */
static void read_request(struct ib_pma_mad *request, bool wire)
{
	static const __be16 attributes[] = {
		IB_PMA_CLASS_PORT_INFO, IB_PMA_PORT_COUNTERS, IB_PMA_PORT_COUNTERS_EXT,
	};
	struct ib_mad_hdr *hdr = &request->mad_hdr;

	memset(request, 0, sizeof(*request));
	input_bytes(hdr, sizeof(*hdr));
	hdr->base_version = input_near(IB_MGMT_BASE_VERSION, 1);
	hdr->mgmt_class = input_near(IB_MGMT_CLASS_PERF_MGMT, 1);
	hdr->class_version = input_near(1, 1);
	hdr->attr_id = input_near(attributes[input_below(ARRAY_SIZE(attributes))], 2);
	hdr->attr_mod = input_near(0, 4);
	/* sysfs only reads. */
	hdr->method = wire ? input_near(IB_MGMT_METHOD_GET + input_below(2), 1) :
			     IB_MGMT_METHOD_GET;
	input_bytes(request->data, input_below(4) ? 4 : sizeof(request->data));
	request->data[1] = input_near(QEDR_PORT, 1);
}

static void send_mad(bool wire)
{
	struct ib_pma_mad request, response, again;
	int result;

	read_request(&request, wire);
	result = process(&request, &response, wire, 0x5a);
	if (result == IB_MAD_RESULT_SUCCESS) {
		expect(!memchr_inv(&response, 0x5a, sizeof(response)));
		return;
	}
	expect(result == (IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY));
	check_response(&request, &response, wire);

	/* Nothing that was in the buffer goes out on the wire. */
	process(&request, &again, wire, 0xa5);
	expect(!memcmp(&response, &again, sizeof(response)));
}

void fuzz(void)
{
	rig_qed.rdma_get_stats = get_stats;
	firmware = (struct qed_rdma_stats) {};
	basic_zero = 0;
	extended_zero = 0;
	rig_open(false);
	SET_FIELD(rig.dev->caps.dev_caps, QED_RDMA_DEV_CAP_STATS, 1);
	expect(!qedr_stats_init(rig.dev));

	while (input_left()) {
		switch (input_below(4)) {
		case 0:
			firmware.sent_pkts += input_number(input_below(7));
			firmware.rcv_bytes += input_number(input_below(7));
			firmware.icrc_error_count += input_number(input_below(4));
			break;
		case 1:
			send_mad(false);
			break;
		default:
			send_mad(true);
		}
	}
	qedr_stats_cleanup(rig.dev);
	rig_close();
}
