// SPDX-License-Identifier: GPL-2.0
/* The behaviours that are only assumed. */
#include "iwarp/iwarp.h"

struct iwarp_switches iwarp_switches;

const struct behaviour iwarp_behaviours[] = {
	{ "iwarp-loopback", "on|off", &iwarp_switches.no_loopback },
	{ "iwarp-rtr", "write|send|read", &iwarp_switches.rtr },
	{ "iwarp-mpa-request", "v2|v1", &iwarp_switches.request_v1 },
	{ "iwarp-passive-complete", "after-rtr|after-reply", &iwarp_switches.complete_after_reply },
	{ "iwarp-error-close", "mixed|firmware|driver", &iwarp_switches.error_close },
	{ "iwarp-closing-disconnect", "off|on", &iwarp_switches.closing_disconnect },
	{ "iwarp-busy-close", "finish|abort", &iwarp_switches.busy_close_aborts },
	{ "iwarp-destroy-events", "cancelled|kept", &iwarp_switches.destroy_keeps_events },
	{ "iwarp-v1-reply", "refused|accepted", &iwarp_switches.accept_v1_reply },
	{}
};
