// SPDX-License-Identifier: GPL-2.0
#include "chip/grc.h"
#include "chip/igu.h"
#include "core/adapter.h"
#include "core/engine.h"
#include "core/share.h"

#define IGU_FUNCTION_ENABLED BIT(0)
#define IGU_COMMAND_SLOTS 512
#define INDEX_MASK STATUS_BLOCK_PROD_INDEX_MASK

struct block {
	u32 producer;
	u32 consumer;
	bool disabled;
};

struct igu {
	struct adapter *a;
	/* The chip's number for the first block, and how many follow from there. */
	unsigned int first, count;
	struct block blocks[IGU_BLOCKS];
	struct work fire_work;

	/* A line is busy from its rise until the driver has acknowledged its fall. */
	struct atten_status_block attention;
	u16 attention_consumer;
	struct work_list attention_waiters;

	u64 interrupts;
};

static u64 block_address(const struct adapter *a, unsigned int sb)
{
	return grc_get64(a, CAU_REG_SB_ADDR_MEMORY + 8 * sb);
}

static bool enabled(const struct adapter *a)
{
	return grc_get(a, IGU_REG_PF_CONFIGURATION) & IGU_FUNCTION_ENABLED;
}

static struct block *find_block(const struct adapter *a, unsigned int sb)
{
	struct igu *igu = a->igu;

	return sb - igu->first < igu->count ? &igu->blocks[sb - igu->first] : NULL;
}

/* Sourced: two paths take the vectors in turn. */
static unsigned int vector_of(const struct adapter *a, const struct block *block)
{
	return (block - a->igu->blocks) * shape_paths(&a->shape) + a->path;
}

unsigned int sb_vector(const struct adapter *a, unsigned int sb)
{
	return vector_of(a, find_block(a, sb));
}

bool sb_check(struct adapter *a, unsigned int sb, unsigned int index)
{
	if (!share_check(a, SHARE_BLOCKS, sb))
		return false;
	if (find_block(a, sb) && index < PIS_PER_SB && block_address(a, sb))
		return true;
	violation(a, "status-block", "index %u of block %u is not set up", index, sb);
	return false;
}

void sb_update(struct adapter *a, unsigned int sb, unsigned int index, u16 value)
{
	struct block *block;
	u64 addr;

	if (!sb_check(a, sb, index))
		return;
	block = find_block(a, sb);
	block->producer = (block->producer + 1) & INDEX_MASK;

	addr = block_address(a, sb);
	if (dma_write(a, addr + index * sizeof(value), &value, sizeof(value), "a status block"))
		dma_write(a, addr + offsetof(struct status_block, prod_index), &block->producer,
			  sizeof(block->producer), "a status block");
	work_schedule(&a->igu->fire_work);
}

static void publish_attention(struct igu *igu)
{
	const struct atten_status_block *block = &igu->attention;
	u64 addr = grc_get64(igu->a, IGU_REG_ATTN_MSG_ADDR_L);
	size_t index = offsetof(struct atten_status_block, sb_index);

	if (dma_write(igu->a, addr, block, 2 * sizeof(u32), "the attention block"))
		dma_write(igu->a, addr + index, &block->sb_index, sizeof(block->sb_index),
			  "the attention block");
}

/* Assumed: a block fires while it has news, and is then disabled until acknowledged. */
static void fire(struct work *work)
{
	struct igu *igu = container_of(work, struct igu, fire_work);

	if (!enabled(igu->a))
		return;

	for (unsigned int i = 0; i < igu->count; i++) {
		bool attention = !i && igu->attention.sb_index != igu->attention_consumer;
		struct block *block = &igu->blocks[i];

		if (block->disabled || (block->producer == block->consumer && !attention))
			continue;
		/* qed writes back the index it read, which may undo an earlier update. */
		if (attention)
			publish_attention(igu);
		block->disabled = true;
		igu->interrupts++;
		igu->a->host->interrupt(igu->a->host, vector_of(igu->a, block));
	}
}

static void attention_changed(struct igu *igu)
{
	igu->attention.sb_index++;
	work_schedule(&igu->fire_work);
}

bool igu_raise(struct adapter *a, u16 line, struct work *retry)
{
	struct igu *igu = a->igu;

	if (!enabled(a) || ((igu->attention.atten_bits | igu->attention.atten_ack) & line)) {
		work_park(retry, &igu->attention_waiters);
		return false;
	}
	igu->attention.atten_bits |= line;
	attention_changed(igu);
	return true;
}

void igu_lower(struct adapter *a, u16 line)
{
	if (!(a->igu->attention.atten_bits & line))
		return;
	a->igu->attention.atten_bits &= ~line;
	attention_changed(a->igu);
}

static void acknowledge(struct adapter *a, unsigned int sb, u32 value)
{
	u32 consumer = HSI_GET(value, IGU_PROD_CONS_UPDATE_SB_INDEX);
	u32 interrupt = HSI_GET(value, IGU_PROD_CONS_UPDATE_ENABLE_INT);
	struct block *block = find_block(a, sb);
	struct igu *igu = a->igu;

	if (!share_check(a, SHARE_BLOCKS, sb))
		return;
	if (!block) {
		violation(a, "status-block", "block %u was acknowledged", sb);
		return;
	}
	if (HSI_GET(value, IGU_PROD_CONS_UPDATE_UPDATE_FLAG)) {
		if (HSI_GET(value, IGU_PROD_CONS_UPDATE_SEGMENT_ACCESS) == IGU_SEG_ACCESS_ATTN)
			igu->attention_consumer = consumer;
		else
			block->consumer = consumer;
	}
	if (interrupt == IGU_INT_ENABLE || interrupt == IGU_INT_DISABLE)
		block->disabled = interrupt == IGU_INT_DISABLE;
	work_schedule(&igu->fire_work);
}

static void command_written(struct adapter *a, u32 dword, u32 value)
{
	u32 command = IGU_CMD_INT_ACK_BASE + dword / 2;
	struct igu *igu = a->igu;

	if (dword % 2)
		return;

	if (command == IGU_CMD_ATTN_BIT_SET_UPPER) {
		igu->attention.atten_ack |= value;
		/* Assumed: a hardware block's line is masked, and falls, once acknowledged. */
		igu_lower(a, value & ~ATTENTION_MANAGEMENT);
		attention_changed(igu);
	} else if (command == IGU_CMD_ATTN_BIT_CLR_UPPER) {
		igu->attention.atten_ack &= value;
		work_wake_all(&igu->attention_waiters);
	} else {
		acknowledge(a, dword / 2, value);
	}
}

/*
 * Sourced: qed sets the cleanup bit only while loading, and relies on no earlier
 * news surviving that. It also clears the bit for blocks that stay in use.
 */
static void cleanup_written(struct adapter *a, u32 index, u32 value)
{
	u32 sb = HSI_GET(value >> 16, IGU_COMMAND_REG_CTRL_PXP_BAR_ADDR) - IGU_CMD_INT_ACK_BASE;
	u32 set = HSI_GET(grc_get(a, IGU_REG_COMMAND_REG_32LSB_DATA), IGU_CLEANUP_CLEANUP_SET);
	u32 status = IGU_REG_CLEANUP_STATUS_0 + sb / 32 * sizeof(u32);
	struct block *block = find_block(a, sb);

	if (!block) {
		violation(a, "status-block", "block %u was cleaned up", sb);
		return;
	}
	if (set) {
		*block = (struct block){};
		a->host->withdraw(a->host, vector_of(a, block));
	}
	grc_set(a, status, (grc_get(a, status) & ~BIT(sb % 32)) | set << sb % 32);
}

static void address_written(struct adapter *a, u32 dword, u32 value)
{
	struct block *block = find_block(a, dword / 2);

	if (block)
		*block = (struct block){};
}

static void attention_address_written(struct adapter *a, u32 dword, u32 value)
{
	a->igu->attention = (struct atten_status_block){};
	a->igu->attention_consumer = 0;
}

static void configuration_written(struct adapter *a, u32 index, u32 value)
{
	work_schedule(&a->igu->fire_work);
	work_wake_all(&a->igu->attention_waiters);
}

static const struct grc_watch watches[] = {
	{ IGU_COMMANDS, 2 * IGU_COMMAND_SLOTS, command_written },
	{ IGU_REG_COMMAND_REG_CTRL, 1, cleanup_written },
	{ IGU_REG_PF_CONFIGURATION, 1, configuration_written },
	{ IGU_REG_ATTN_MSG_ADDR_L, 2, attention_address_written },
	{ CAU_REG_SB_ADDR_MEMORY, 2 * MAX_SB_PER_PATH_K2, address_written },
	{}
};

void igu_create(struct adapter *a)
{
	struct igu *igu = xzalloc(sizeof(*igu));

	igu->a = a;
	igu->first = share_first(a, SHARE_BLOCKS);
	igu->count = shape_blocks(&a->shape);
	work_init(&igu->fire_work, fire);
	TAILQ_INIT(&igu->attention_waiters);
	a->igu = igu;

	for (u32 i = 0; i < igu->count; i++)
		grc_set(a, IGU_REG_MAPPING_MEMORY + 4 * (igu->first + i),
			HSI_PUT(IGU_MAPPING_LINE_VALID, 1) | HSI_PUT(IGU_MAPPING_LINE_PF_VALID, 1) |
			HSI_PUT(IGU_MAPPING_LINE_FUNCTION_NUMBER, a->shape.function) |
			HSI_PUT(IGU_MAPPING_LINE_VECTOR_NUMBER, i));
	grc_watch(a, watches);
}

void igu_destroy(struct adapter *a)
{
	work_cancel(&a->igu->fire_work);
	free(a->igu);
}

static void interrupt_command(struct request *req)
{
	u64 vector;

	if (arg_number(req, 0, shape_vectors(&req->adapter->shape) - 1, &vector))
		req->adapter->host->interrupt(req->adapter->host, vector);
}

static void igu_stats(struct adapter *a, struct request *req)
{
	reply(req, "interrupts=%llu", a->igu->interrupts);
}

static const struct engine igu_engine = {
	.commands = (const struct command[]){
		{ "interrupt", NULL, true, "VECTOR", interrupt_command },
		{}
	},
	.stats = igu_stats,
};

ENGINE(igu_engine);
