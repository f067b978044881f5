// SPDX-License-Identifier: GPL-2.0
#include <linux/pci_regs.h>
#include <sys/mman.h>

#include "chip/doorbell.h"
#include "chip/grc.h"
#include "chip/mcp.h"
#include "chip/pci.h"
#include "chip/regs.h"
#include "core/control.h"
#include "core/share.h"
#include "host/card.h"
#include "lib/fifo.h"
#include "net/wire.h"
#include "fake.h"

#define EQ_PAGES 4
#define EQ_SLOTS (EQ_PAGES * 256)
#define FIRST_DPI_PAGE 18
#define CONTEXTS_PER_LINE 51
#define CONTEXT_SIZE 1280
#define MAX_TURNS 10000000

static struct fifo captured;
static unsigned int fakes;

static bool tap_receive(struct station *station, const struct frame *frame)
{
	fifo_add(&captured, frame->data, frame->len);
	return false;
}

static struct station tap = { .receive = tap_receive, .monitor = true };

static void *translate(struct host *host, u64 addr, size_t *len, bool write)
{
	struct fake *f = container_of(host, struct fake, host);
	u64 offset = addr - FAKE_RAM_BASE;

	if (offset >= FAKE_RAM_SIZE)
		return NULL;
	/* As behind an IOMMU, nothing is contiguous beyond a page. */
	*len = min(*len, HSI_PAGE_SIZE - offset % HSI_PAGE_SIZE);
	return f->ram + offset;
}

static void interrupt(struct host *host, unsigned int vector)
{
	container_of(host, struct fake, host)->interrupts[vector]++;
}

/* Here every interrupt is delivered at once. */
static void withdraw(struct host *host, unsigned int vector)
{
}

u64 fake_alloc(struct fake *f, size_t size)
{
	u64 addr = FAKE_RAM_BASE + f->used;

	f->used += DIV_ROUND_UP(size, HSI_PAGE_SIZE) * HSI_PAGE_SIZE;
	if (f->used > FAKE_RAM_SIZE)
		die("the fake host is out of memory");
	return addr;
}

void *fake_ptr(struct fake *f, u64 addr)
{
	return f->ram + (addr - FAKE_RAM_BASE);
}

u64 fake_ring(struct fake *f, unsigned int pages, u64 *first)
{
	u64 pbl = fake_alloc(f, pages * sizeof(u64)), *entries = fake_ptr(f, pbl);

	*first = fake_alloc(f, pages * HSI_PAGE_SIZE);
	for (unsigned int i = 0; i < pages; i++)
		entries[i] = *first + i * HSI_PAGE_SIZE;
	return pbl;
}

void fake_run(void)
{
	for (unsigned int turns = 0; !loop_next(); turns++) {
		if (turns == MAX_TURNS)
			die("the model never comes to rest");
		loop_turn();
	}
}

void fake_advance(u64 ns)
{
	u64 end = loop_now() + ns;

	for (fake_run(); loop_now() < end; fake_run())
		loop_set_clock(loop_now() + min(loop_next(), end - loop_now()));
}

/* Returns the window's offset in the BAR. */
static u32 aim_window(struct fake *f, u32 addr)
{
	u32 half = f->a->path * REGS_BAR_SIZE;

	pci_write(f->a, REGION_REGISTERS, half, &(u32){ addr / 4 }, sizeof(u32));
	return half + PXP_EXTERNAL_BAR_PF_WINDOW_START;
}

void fake_write(struct fake *f, u32 addr, u32 value)
{
	pci_write(f->a, REGION_REGISTERS, aim_window(f, addr), &value, sizeof(value));
}

u32 fake_read(struct fake *f, u32 addr)
{
	u32 value;

	pci_read(f->a, REGION_REGISTERS, aim_window(f, addr), &value, sizeof(value));
	return value;
}

static void write64(struct fake *f, u32 addr, u64 value)
{
	fake_write(f, addr, value);
	fake_write(f, addr + 4, value >> 32);
}

u32 fake_mailbox(struct fake *f, u32 command, u32 *param)
{
	unsigned int own = mcp_function(f->a);
	u16 sequence = fake_read(f, MCP_FIELD(drv_mb[own].drv_mb_header)) + 1;
	u32 response;

	fake_write(f, MCP_FIELD(drv_mb[own].drv_mb_param), *param);
	fake_write(f, MCP_FIELD(drv_mb[own].drv_mb_header), command | sequence);
	response = fake_read(f, MCP_FIELD(drv_mb[own].fw_mb_header));
	if ((u16)response != sequence)
		die("the mailbox did not answer");
	*param = fake_read(f, MCP_FIELD(drv_mb[own].fw_mb_param));
	return response & FW_MSG_CODE_MASK;
}

void fake_doorbell(struct fake *f, unsigned int dpi, u32 offset, u64 value, size_t len)
{
	offset += f->a->path * DOORBELL_BAR_SIZE + (FIRST_DPI_PAGE + dpi) * HSI_PAGE_SIZE;
	pci_write(f->a, REGION_DOORBELLS, offset, &value, len);
	fake_run();
}

void fake_cid_doorbell(struct fake *f, u32 cid, u16 producer)
{
	pci_write(f->a, REGION_DOORBELLS, f->a->path * DOORBELL_BAR_SIZE + 4 * cid,
		  &(u32){ (u32)producer << 16 }, sizeof(u32));
	fake_run();
}

u16 fake_index(struct fake *f, unsigned int sb, unsigned int index)
{
	return ((struct status_block *)fake_ptr(f, f->blocks[sb]))->pi_array[index];
}

/* Sorts new entries into completions and events, and gives their slots back. */
static void drain_eq(struct fake *f)
{
	const struct event_ring_entry *ring = fake_ptr(f, *(u64 *)fake_ptr(f, f->eq_pbl));

	while (f->eq_seen != fake_index(f, 0, 0)) {
		const struct event_ring_entry *entry = &ring[f->eq_seen++ % EQ_SLOTS];
		bool async = HSI_GET(entry->flags, EVENT_RING_ENTRY_ASYNC);

		fifo_add(async ? &f->events : &f->completions, entry, sizeof(*entry));
		fake_write(f, EQ_CONSUMER(f->a->shape.function), f->eq_seen);
	}
}

static bool take(struct fake *f, struct fifo *fifo, struct event_ring_entry *entry)
{
	struct fifo_entry *first;

	drain_eq(f);
	first = fifo_take(fifo);
	if (!first)
		return false;
	memcpy(entry, first->data, sizeof(*entry));
	free(first);
	return true;
}

bool fake_event(struct fake *f, struct event_ring_entry *entry)
{
	return take(f, &f->events, entry);
}

bool fake_completion(struct fake *f, struct event_ring_entry *entry)
{
	return take(f, &f->completions, entry);
}

int fake_ramrod(struct fake *f, u8 protocol, u8 cmd, u32 cid, const void *data, size_t len)
{
	struct slow_path_element *ring = fake_ptr(f, f->spq);
	struct event_ring_entry entry;
	u16 echo = f->spq_producer++;

	memset(fake_ptr(f, f->ramrod_data), 0, HSI_PAGE_SIZE);
	if (len)
		memcpy(fake_ptr(f, f->ramrod_data), data, len);
	ring[echo % 256] = (struct slow_path_element){
		{ cid ^ share_fid(f->a) << 16, cmd, protocol, echo }, regpair_of(f->ramrod_data)
	};
	fake_cid_doorbell(f, FAKE_SPQ_CID, f->spq_producer);

	while (fake_completion(f, &entry))
		if (entry.echo == echo)
			return entry.fw_return_code;
	return -1;
}

static void map_slow_path(struct fake *f)
{
	u64 line = fake_alloc(f, CONTEXTS_PER_LINE * CONTEXT_SIZE);
	struct core_conn_context *context =
		fake_ptr(f, line + FAKE_SPQ_CID % CONTEXTS_PER_LINE * CONTEXT_SIZE);

	f->spq = fake_alloc(f, HSI_PAGE_SIZE);
	f->ramrod_data = fake_alloc(f, HSI_PAGE_SIZE);
	context->xstorm_st_context.spq_base_addr = regpair_of(f->spq);
	write64(f, PSWRQ2_REG_ILT_MEMORY +
		8 * (share_first(f->a, SHARE_ILT_LINES) + FAKE_SPQ_CID / CONTEXTS_PER_LINE),
		BIT_ULL(52) | line >> 12);
}

void fake_load(struct fake *f)
{
	u32 first_block = share_first(f->a, SHARE_BLOCKS);
	struct pf_start_ramrod_data start = {
		.event_ring_num_pages = EQ_PAGES, .event_ring_sb_id = first_block,
	};
	u64 first;

	f->spq_producer = 0;
	f->eq_seen = 0;
	pci_write(f->a, REGION_CONFIG, PCI_COMMAND,
		  &(u16){ PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER }, sizeof(u16));
	fake_mailbox(f, DRV_MSG_CODE_LOAD_REQ, &(u32){ 0 });

	for (unsigned int sb = 0; sb < IGU_BLOCKS; sb++) {
		f->blocks[sb] = fake_alloc(f, sizeof(struct status_block));
		write64(f, CAU_REG_SB_ADDR_MEMORY + 8 * (first_block + sb), f->blocks[sb]);
	}
	f->attention = fake_alloc(f, sizeof(struct atten_status_block));
	write64(f, IGU_REG_ATTN_MSG_ADDR_L, f->attention);
	fake_write(f, IGU_REG_PF_CONFIGURATION, 0xb);
	fake_write(f, DORQ_REG_PF_MIN_ADDR_REG1, FIRST_DPI_PAGE);
	map_slow_path(f);

	f->eq_pbl = fake_ring(f, EQ_PAGES, &first);
	start.event_ring_pbl_addr = regpair_of(f->eq_pbl);
	if (fake_ramrod(f, PROTOCOLID_COMMON, COMMON_RAMROD_PF_START, FAKE_SPQ_CID, &start,
			sizeof(start)))
		die("PF_START failed");
	fake_mailbox(f, DRV_MSG_CODE_LOAD_DONE, &(u32){ 0 });
	fake_mailbox(f, DRV_MSG_CODE_INIT_PHY, &(u32){ 0 });
}

static struct fake *create_twin(const struct fake *f)
{
	struct fake *twin = xzalloc(sizeof(*twin));

	*twin = (struct fake) { .a = f->a->twin, .ram = f->ram, .used = FAKE_RAM_SIZE / 2 };
	fake_load(twin);
	return twin;
}

struct fake *fake_create_shaped(u8 protocol, const struct shape *shape)
{
	struct fake *f = xzalloc(sizeof(*f));

	if (!fakes++)
		wire_attach(&tap);
	f->host = (struct host){ translate, interrupt, withdraw };
	f->ram = mmap(NULL, FAKE_RAM_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		      0);
	if (f->ram == MAP_FAILED)
		die("cannot allocate the fake host's memory: %m");
	f->a = card_create(&f->host, protocol, NULL, shape);
	if (f->a->twin)
		f->twin = create_twin(f);
	fake_load(f);
	return f;
}

struct fake *fake_create(u8 protocol)
{
	return fake_create_shaped(protocol, NULL);
}

static void free_fake(struct fake *f)
{
	fifo_clear(&f->events);
	fifo_clear(&f->completions);
	free(f);
}

void fake_destroy(struct fake *f)
{
	card_destroy(f->a);
	munmap(f->ram, FAKE_RAM_SIZE);
	if (f->twin)
		free_fake(f->twin);
	free_fake(f);
	if (--fakes)
		return;

	wire_detach(&tap);
	wire_reset();
	fifo_clear(&captured);
	control_reset_behaviours();
	report_reset();
}

void fake_inject(const void *data, size_t len)
{
	wire_send(&tap, data, len, false);
	fake_run();
}

size_t fake_capture(u8 *data)
{
	struct fifo_entry *entry = fifo_take(&captured);
	size_t len = entry ? entry->len : 0;

	if (entry)
		memcpy(data, entry->data, len);
	free(entry);
	return len;
}
