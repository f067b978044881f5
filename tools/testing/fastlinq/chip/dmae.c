// SPDX-License-Identifier: GPL-2.0
#include "chip/dmae.h"
#include "chip/grc.h"
#include "core/adapter.h"

static bool fetch(struct adapter *a, const struct dmae_cmd *cmd, u8 *data, size_t len)
{
	u64 addr = 4ULL * cmd->src_addr_lo;

	if (HSI_GET(cmd->opcode, DMAE_CMD_SRC) == dmae_cmd_src_pcie)
		return dma_read(a, (u64)cmd->src_addr_hi << 32 | cmd->src_addr_lo, data, len,
				"a DMAE source");
	if (!grc_check(a, addr, len))
		return false;
	memcpy(data, grc_at(a, addr), len);
	return true;
}

static void store(struct adapter *a, const struct dmae_cmd *cmd, const u8 *data, size_t len)
{
	u64 addr = 4ULL * cmd->dst_addr_lo;

	switch (HSI_GET(cmd->opcode, DMAE_CMD_DST)) {
	case dmae_cmd_dst_pcie:
		dma_write(a, (u64)cmd->dst_addr_hi << 32 | cmd->dst_addr_lo, data, len,
			  "a DMAE destination");
		break;
	case dmae_cmd_dst_grc:
		if (addr <= DMAE_REG_GO_C31 && addr + len > DMAE_REG_GO_C0)
			violation(a, "dmae-command", "a command would start another");
		else
			grc_write(a, addr, data, len);
		break;
	default:
		violation(a, "dmae-command", "opcode %#x has no destination", cmd->opcode);
	}
}

/*
 * qed waits only about 20 ms for the completion word. The command therefore runs
 * within the register write, which QEMU can be told to wait for.
 */
static void go(struct adapter *a, u32 channel, u32 value)
{
	struct dmae_cmd cmd;
	size_t len;
	u8 *data;

	if (!value)
		return;
	grc_set(a, DMAE_REG_GO_C0 + 4 * channel, 0);
	memcpy(&cmd, grc_at(a, DMAE_REG_CMD_MEM + channel * sizeof(cmd)), sizeof(cmd));

	len = 4 * cmd.length_dw;
	data = xrealloc(NULL, len);
	if (fetch(a, &cmd, data, len))
		store(a, &cmd, data, len);
	free(data);

	if (HSI_GET(cmd.opcode, DMAE_CMD_COMP_WORD_EN))
		dma_write(a, (u64)cmd.comp_addr_hi << 32 | cmd.comp_addr_lo, &cmd.comp_val,
			  sizeof(cmd.comp_val), "a DMAE completion");
}

void dmae_init(struct adapter *a)
{
	static const struct grc_watch watches[] = { { DMAE_REG_GO_C0, DMAE_CHANNELS, go }, {} };

	grc_watch(a, watches);
}
