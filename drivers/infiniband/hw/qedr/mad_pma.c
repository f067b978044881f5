// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The performance management agent (InfiniBand Architecture, volume 1,
 * sections 13.4 and 16.1). Pure: a request and totals in, a response out.
 */

#include <kunit/visibility.h>
#include <rdma/ib_pma.h>

#include "verbs.h"

#define QEDR_PMA_CLASS_VERSION	1
#define QEDR_PMA_PORT		1
/* 4.096 us * 2^18, about a second: answers come from a workqueue. */
#define QEDR_PMA_RESP_TIME	18

/* Where a counter stands in an attribute, and the bit that resets it. */
struct qedr_pma_field {
	enum qedr_pma_counter counter;
	__be16 select;
	u8 offset;
	u8 size;
};

#define QEDR_PMA_BASIC(member, bits, source, bit) {			\
	.counter = QEDR_PMA_##source,					\
	.select = IB_PMA_SEL_##bit,					\
	.offset = offsetof(struct ib_pma_portcounters, member),		\
	.size = (bits) / BITS_PER_BYTE,					\
}

#define QEDR_PMA_EXTENDED(member, source, bit) {			\
	.counter = QEDR_PMA_##source,					\
	.select = IB_PMA_SELX_##bit,					\
	.offset = offsetof(struct ib_pma_portcounters_ext, member),	\
	.size = sizeof(__be64),						\
}

static const struct qedr_pma_field qedr_pma_basic[] = {
	QEDR_PMA_BASIC(link_downed_counter, 8, LINK_DOWNED, LINK_DOWNED),
	QEDR_PMA_BASIC(port_rcv_errors, 16, RCV_ERRORS, PORT_RCV_ERRORS),
	QEDR_PMA_BASIC(port_xmit_data, 32, XMIT_WORDS, PORT_XMIT_DATA),
	QEDR_PMA_BASIC(port_rcv_data, 32, RCV_WORDS, PORT_RCV_DATA),
	QEDR_PMA_BASIC(port_xmit_packets, 32, XMIT_PACKETS, PORT_XMIT_PACKETS),
	QEDR_PMA_BASIC(port_rcv_packets, 32, RCV_PACKETS, PORT_RCV_PACKETS),
};

static_assert(ARRAY_SIZE(qedr_pma_basic) == QEDR_PMA_BASIC_FIELDS);

/* The adapter has no RDMA multicast, so every packet is a unicast one. */
static const struct qedr_pma_field qedr_pma_extended[] = {
	QEDR_PMA_EXTENDED(port_xmit_data, XMIT_WORDS, PORT_XMIT_DATA),
	QEDR_PMA_EXTENDED(port_rcv_data, RCV_WORDS, PORT_RCV_DATA),
	QEDR_PMA_EXTENDED(port_xmit_packets, XMIT_PACKETS, PORT_XMIT_PACKETS),
	QEDR_PMA_EXTENDED(port_rcv_packets, RCV_PACKETS, PORT_RCV_PACKETS),
	QEDR_PMA_EXTENDED(port_unicast_xmit_packets, XMIT_PACKETS, PORT_UNI_XMIT_PACKETS),
	QEDR_PMA_EXTENDED(port_unicast_rcv_packets, RCV_PACKETS, PORT_UNI_RCV_PACKETS),
};

static_assert(ARRAY_SIZE(qedr_pma_extended) == QEDR_PMA_EXTENDED_FIELDS);

/* How both counter attributes begin. */
struct qedr_pma_selector {
	u8 reserved;
	u8 port;
	__be16 counters;
} __packed;

/* Counters stop at their largest value instead of wrapping. */
static void qedr_pma_put(u8 *data, const struct qedr_pma_field *field, u64 count)
{
	u64 limit = U64_MAX >> (64 - BITS_PER_BYTE * field->size);
	__be64 wire = cpu_to_be64(min(count, limit));

	memcpy(data + field->offset, (u8 *)&wire + sizeof(wire) - field->size,
	       field->size);
}

static u16 qedr_pma_counters(const struct qedr_pma_field *fields, size_t count,
			     const u64 *total, u64 *zero,
			     const struct ib_pma_mad *in, struct ib_pma_mad *out)
{
	const struct qedr_pma_selector *select = (const void *)in->data;
	struct qedr_pma_selector *echo = (void *)out->data;
	bool reset = in->mad_hdr.method == IB_MGMT_METHOD_SET;

	if (select->port != QEDR_PMA_PORT)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	echo->port = select->port;
	echo->counters = select->counters;
	for (size_t i = 0; i < count; i++) {
		u64 now = total[fields[i].counter];

		/* Whatever value a Set carries, a counter can only be cleared. */
		if (reset && (select->counters & fields[i].select))
			zero[i] = now;
		qedr_pma_put(out->data, &fields[i], now - zero[i]);
	}
	return IB_MGMT_MAD_STATUS_SUCCESS;
}

static u16 qedr_pma_port_counters(struct qedr_pma *pma,
				  const struct ib_pma_mad *in,
				  struct ib_pma_mad *out)
{
	return qedr_pma_counters(qedr_pma_basic, ARRAY_SIZE(qedr_pma_basic),
				 pma->total, pma->basic_zero, in, out);
}

static u16 qedr_pma_port_counters_ext(struct qedr_pma *pma,
				      const struct ib_pma_mad *in,
				      struct ib_pma_mad *out)
{
	return qedr_pma_counters(qedr_pma_extended, ARRAY_SIZE(qedr_pma_extended),
				 pma->total, pma->extended_zero, in, out);
}

/* A Set changes nothing: its writable fields concern traps, and we send none. */
static u16 qedr_pma_class_port_info(struct qedr_pma *pma,
				    const struct ib_pma_mad *in,
				    struct ib_pma_mad *out)
{
	struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = QEDR_PMA_CLASS_VERSION,
		.capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH,
	};

	ib_set_cpi_resp_time(&info, QEDR_PMA_RESP_TIME);
	memcpy(out->data, &info, sizeof(info));
	return IB_MGMT_MAD_STATUS_SUCCESS;
}

struct qedr_mad_handler {
	u8 mgmt_class;
	u8 class_version;
	u8 method;
	__be16 attr_id;
	/* Fills in the response's attribute and returns its status. */
	u16 (*handle)(struct qedr_pma *pma, const struct ib_pma_mad *in,
		      struct ib_pma_mad *out);
};

#define QEDR_PMA_HANDLER(verb, attr, fn) {				\
	.mgmt_class = IB_MGMT_CLASS_PERF_MGMT,				\
	.class_version = QEDR_PMA_CLASS_VERSION,			\
	.method = IB_MGMT_METHOD_##verb,				\
	.attr_id = IB_PMA_##attr,					\
	.handle = fn,							\
}

static const struct qedr_mad_handler qedr_mad_handlers[] = {
	QEDR_PMA_HANDLER(GET, CLASS_PORT_INFO, qedr_pma_class_port_info),
	QEDR_PMA_HANDLER(SET, CLASS_PORT_INFO, qedr_pma_class_port_info),
	QEDR_PMA_HANDLER(GET, PORT_COUNTERS, qedr_pma_port_counters),
	QEDR_PMA_HANDLER(SET, PORT_COUNTERS, qedr_pma_port_counters),
	QEDR_PMA_HANDLER(GET, PORT_COUNTERS_EXT, qedr_pma_port_counters_ext),
	QEDR_PMA_HANDLER(SET, PORT_COUNTERS_EXT, qedr_pma_port_counters_ext),
};

/* Without a handler, the status names the first key that none matched. */
static u16 qedr_pma_dispatch(struct qedr_pma *pma, const struct ib_pma_mad *in,
			     struct ib_pma_mad *out)
{
	const struct ib_mad_hdr *hdr = &in->mad_hdr;
	bool version_known = false, method_known = false;

	if (hdr->base_version != IB_MGMT_BASE_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;

	for (size_t i = 0; i < ARRAY_SIZE(qedr_mad_handlers); i++) {
		const struct qedr_mad_handler *handler = &qedr_mad_handlers[i];

		if (handler->mgmt_class != hdr->mgmt_class ||
		    handler->class_version != hdr->class_version)
			continue;
		version_known = true;
		if (handler->method != hdr->method)
			continue;
		method_known = true;
		if (handler->attr_id != hdr->attr_id)
			continue;

		/* None of these attributes takes a modifier. */
		if (hdr->attr_mod)
			return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
		return handler->handle(pma, in, out);
	}

	if (!version_known)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (!method_known)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;
	return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
}

/**
 * qedr_pma_answers() - tell whether a MAD is for the agent
 * @hdr: its header
 *
 * Return: true for a message that expects a response, in a class that has
 * handlers. Everything else belongs to the MAD layer's own clients.
 */
bool qedr_pma_answers(const struct ib_mad_hdr *hdr)
{
	if (ib_response_mad(hdr) || hdr->method == IB_MGMT_METHOD_SEND ||
	    hdr->method == IB_MGMT_METHOD_TRAP)
		return false;

	for (size_t i = 0; i < ARRAY_SIZE(qedr_mad_handlers); i++)
		if (qedr_mad_handlers[i].mgmt_class == hdr->mgmt_class)
			return true;
	return false;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_pma_answers);

/**
 * qedr_pma_answer() - carry out a request and write its response
 * @pma: the agent, with its totals up to date
 * @request: a MAD that qedr_pma_answers() accepts
 * @response: written in full; a refusal is told by its status field
 */
void qedr_pma_answer(struct qedr_pma *pma, const struct ib_mad *request,
		     struct ib_mad *response)
{
	const struct ib_pma_mad *in = (const struct ib_pma_mad *)request;
	struct ib_pma_mad *out = (struct ib_pma_mad *)response;

	*out = (struct ib_pma_mad){ .mad_hdr = in->mad_hdr };
	if (in->mad_hdr.method == IB_MGMT_METHOD_SET)
		out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	else
		out->mad_hdr.method |= IB_MGMT_METHOD_RESP;
	out->mad_hdr.status = cpu_to_be16(qedr_pma_dispatch(pma, in, out));
}
EXPORT_SYMBOL_IF_KUNIT(qedr_pma_answer);
