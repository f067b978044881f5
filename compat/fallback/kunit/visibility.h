/* SPDX-License-Identifier: GPL-2.0 */
/* Found only where the kernel has no such header. The KUnit suites cannot be built there. */
#define EXPORT_SYMBOL_IF_KUNIT(symbol)
