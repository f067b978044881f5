/* SPDX-License-Identifier: GPL-2.0 */
/* Compiled once, ahead of every file that is built against the kernel's headers. */
#include <linux/kconfig.h>

/* Debian's configuration was made with gcc. */
#undef CONFIG_CC_HAS_NAMED_AS
#undef CONFIG_USE_X86_SEG_SUPPORT
#undef CONFIG_CC_HAS_COUNTED_BY
#undef CONFIG_CC_HAS_COUNTED_BY_PTR

/* These need much more of the kernel, or hide accesses from ASan. */
#undef CONFIG_TRACEPOINTS
#undef CONFIG_DYNAMIC_DEBUG
#undef CONFIG_DYNAMIC_DEBUG_CORE
#undef CONFIG_HARDENED_USERCOPY
#undef CONFIG_MEM_ALLOC_PROFILING

#include <linux/compiler_types.h>
#include <linux/pci.h>
#include <rdma/ib_verbs.h>
