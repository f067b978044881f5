// SPDX-License-Identifier: GPL-2.0
/*
 * Makes qed run out of memory for its next iWARP MODIFY_QP commands. failslab
 * cannot: qed allocates a command only once all of its spare ones are in use.
 */
#include <linux/kprobes.h>
#include <linux/module.h>

/* IWARP_RAMROD_CMD_ID_MODIFY_QP, and where qed_sp_init_request() takes it */
#define MODIFY_QP		18
#define COMMAND_ARGUMENT	2

static unsigned int failures;
module_param(failures, uint, 0644);
MODULE_PARM_DESC(failures, "How many commands are still to fail");

static int no_memory(void)
{
	return -ENOMEM;
}

static int divert(struct kprobe *probe, struct pt_regs *regs)
{
	if (!failures || (u8)regs_get_kernel_argument(regs, COMMAND_ARGUMENT) != MODIFY_QP)
		return 0;
	failures--;
	instruction_pointer_set(regs, (unsigned long)no_memory);
	return 1;
}

/* A probe may change the path only if it has one of these. */
static void after(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static struct kprobe probe = {
	.symbol_name = "qed:qed_sp_init_request",
	.pre_handler = divert,
	.post_handler = after,
};

static int __init qed_nomem_init(void)
{
	return register_kprobe(&probe);
}
module_init(qed_nomem_init);

static void __exit qed_nomem_exit(void)
{
	unregister_kprobe(&probe);
}
module_exit(qed_nomem_exit);

MODULE_DESCRIPTION("Fails qed's iWARP MODIFY_QP commands, for tests");
MODULE_LICENSE("GPL");
