/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What differs between releases of rdma-core. */
#ifndef QEDR_COMPAT_H
#define QEDR_COMPAT_H

#include <infiniband/driver.h>
#include <stdatomic.h>

#if IBVERBS_PABI_VERSION >= 57
#define qedr_cmd_get_context(ctx, cmd, cmd_size, resp, resp_size) \
	ibv_cmd_get_context(ctx, cmd, cmd_size, NULL, resp, resp_size)
#else
#define qedr_cmd_get_context	ibv_cmd_get_context
#endif

/*
 * The <stdatomic.h> that buildlib gives a sparse build, whose code never runs,
 * defines this with variables that do not exist.
 */
#ifdef _SPARSE_STDATOMIC_H_
#undef atomic_exchange_explicit
#define atomic_exchange_explicit	atomic_fetch_or_explicit
#endif

#endif
