// SPDX-License-Identifier: GPL-2.0
/* What all verbs objects need: the function's state, and error reports. */
#include <stdarg.h>

#include "core/engine.h"
#include "core/trace.h"
#include "rdma/rdma.h"

static int application_errors_allowed;

bool rdma_check_running(struct adapter *a, const char *ramrod)
{
	if (!a->rdma->running)
		violation(a, "rdma-not-running", "%s without FUNC_INIT", ramrod);
	return a->rdma->running;
}

void application_error(struct adapter *a, const char *name, const char *format, ...)
{
	char detail[256];
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	if (application_errors_allowed)
		trace(a, "error", name, "detail=\"%s\"", detail);
	else
		violation(a, name, "%s", detail);
}

static const struct engine rdma_errors_engine = {
	.layer = LAYER_OBJECTS,
	.behaviours = (const struct behaviour[]) {
		{ "application-errors", "violation|allowed", &application_errors_allowed },
		{}
	},
};

ENGINE(rdma_errors_engine);
