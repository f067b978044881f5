/* SPDX-License-Identifier: GPL-2.0 */
/* The management firmware: its shared memory, mailbox and notifications. */
#ifndef FASTLINQ_MCP_H
#define FASTLINQ_MCP_H

#include "core/hsi.h"

/* Where struct mcp_public_data lies in the register space. */
#define MCP_PUBLIC (MCP_REG_SCRATCH + 0x1000)
#define MCP_FIELD(member) (MCP_PUBLIC + offsetof(struct mcp_public_data, member))

struct adapter;

/* The index of the function's mailboxes and settings. */
unsigned int mcp_function(const struct adapter *a);

void mcp_create(struct adapter *a);
void mcp_destroy(struct adapter *a);

#endif
