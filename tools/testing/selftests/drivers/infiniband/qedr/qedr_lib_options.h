/* SPDX-License-Identifier: GPL-2.0 */
/* The command line that the programs share, and which cases it selects. */
#ifndef QEDR_LIB_OPTIONS_H
#define QEDR_LIB_OPTIONS_H

#include "qedr_lib.h"

enum test_needs {
	ANY		= 0,
	ROCE		= BIT(0),
	IWARP		= BIT(1),
	EXCLUSIVE	= BIT(2),	/* disturbs other users of the device: needs -x */
	LONG		= BIT(3),	/* takes minutes: needs -f, or its exact name */
	INJECT		= BIT(4),	/* needs a simulated adapter: -i */
	KEEPS		= BIT(5),	/* may leave objects held until the driver reloads */
};

/* Fills in opt and leaves optind at the patterns. Returns whether only a listing is wanted. */
bool parse_options(int argc, char **argv);
/* Why a case cannot run, or NULL. */
const char *unmet_need(unsigned int needs);
bool pattern_matches(const char *pattern, const char *name);
/* Cases that do not apply are left out, unless asked for by their exact name. */
bool case_is_selected(const char *name, unsigned int needs, char **patterns);

#endif
