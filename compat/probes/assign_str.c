// SPDX-License-Identifier: GPL-2.0
#include <linux/stringify.h>
#include <trace/stages/stage6_event_callback.h>

const char *probe = __stringify(__assign_str(field));
