// SPDX-License-Identifier: GPL-2.0
#include "chip/eq.h"
#include "chip/grc.h"
#include "chip/igu.h"
#include "core/adapter.h"
#include "core/chain.h"
#include "core/engine.h"
#include "core/trace.h"
#include "lib/fifo.h"

struct eq {
	struct adapter *a;
	bool running;
	struct chain ring;
	u16 producer;
	u16 sb;
	u8 sb_index;
	struct fifo waiting;
	struct work resume_work;
};

static void drain(struct work *work)
{
	struct eq *eq = container_of(work, struct eq, resume_work);

	while (eq->waiting.first) {
		u16 used = eq->producer - grc_get16(eq->a, EQ_CONSUMER(eq->a->shape.function));
		struct fifo_entry *entry;

		if (used >= chain_slots(&eq->ring) - 1) {
			grc_wait(eq->a, work);
			return;
		}
		entry = fifo_take(&eq->waiting);
		chain_push(eq->a, &eq->ring, entry->data);
		sb_update(eq->a, eq->sb, eq->sb_index, ++eq->producer);
		free(entry);
	}
}

void eq_post(struct adapter *a, const struct event_ring_entry *entry)
{
	if (!a->eq->running)
		return;
	fifo_add(&a->eq->waiting, entry, sizeof(*entry));
	drain(&a->eq->resume_work);
}

void eq_async(struct adapter *a, u8 protocol, u8 opcode, u8 return_code, u64 data)
{
	struct event_ring_entry entry = {
		.protocol_id = protocol,
		.opcode = opcode,
		.fw_return_code = return_code,
		.flags = HSI_PUT(EVENT_RING_ENTRY_ASYNC, 1),
		.data.rdma_data.async_handle = regpair_of(data),
	};

	trace(a, "event", "async", "protocol=%u opcode=%u code=%u data=" TRACE_HANDLE, protocol,
	      opcode, return_code, data);
	eq_post(a, &entry);
}

bool eq_running(const struct adapter *a)
{
	return a->eq->running;
}

bool eq_start(struct adapter *a, const struct pf_start_ramrod_data *data)
{
	struct eq *eq = a->eq;

	eq->sb = data->event_ring_sb_id;
	eq->sb_index = data->event_ring_sb_index;
	eq->producer = 0;
	eq->running = sb_check(a, eq->sb, eq->sb_index) &&
		      chain_init(a, &eq->ring, regpair_get(data->event_ring_pbl_addr),
				 data->event_ring_num_pages, sizeof(struct event_ring_entry),
				 "the event queue");
	return eq->running;
}

void eq_stop(struct adapter *a)
{
	a->eq->running = false;
	work_cancel(&a->eq->resume_work);
	fifo_clear(&a->eq->waiting);
}

static void eq_create(struct adapter *a)
{
	a->eq = xzalloc(sizeof(*a->eq));
	a->eq->a = a;
	work_init(&a->eq->resume_work, drain);
}

static void eq_destroy(struct adapter *a)
{
	eq_stop(a);
	free(a->eq);
}

/* With an echo it poses as a ramrod's completion. */
static void raw_event_command(struct request *req)
{
	struct adapter *a = req->adapter;
	u64 protocol = a->protocol, opcode = 0, code = 0, data = 0, echo = 0;

	if (!option_number(req, "protocol", UINT8_MAX, &protocol) ||
	    !option_number(req, "opcode", UINT8_MAX, &opcode) ||
	    !option_number(req, "code", UINT8_MAX, &code) ||
	    !option_number(req, "data", UINT64_MAX, &data) ||
	    !option_number(req, "echo", UINT16_MAX, &echo))
		return;

	if (!eq_running(a))
		reply_error(req, "the event queue is not running");
	else if (option_text(req, "echo"))
		eq_post(a, &(struct event_ring_entry){
			.protocol_id = protocol,
			.opcode = opcode,
			.echo = echo,
			.fw_return_code = code,
		});
	else
		eq_async(a, protocol, opcode, code, data);
}

static const struct engine eq_engine = {
	.commands = (const struct command[]){
		{ "event", "raw", true, "[protocol=K] [opcode=K] [code=K] [data=K] [echo=K]",
		  raw_event_command },
		{}
	},
	.start = eq_create,
	.stop = eq_destroy,
};

ENGINE(eq_engine);
