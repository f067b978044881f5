// SPDX-License-Identifier: GPL-2.0
#include "core/hsi.h"
#include "core/shape.h"

#define NPAR_CNQS 2
#define UNSET UINT32_MAX

enum { FUNCTION, NPAR, CNQS, ENGINES, AFFINITY, SETTINGS };

static bool parse_word(const char *word, u32 *values)
{
	static const char *const keys[] = {
		"function=", "npar=", "cnqs=", "engines=", "affinity="
	};

	for (int i = 0; i < SETTINGS; i++) {
		const char *digits = word + strlen(keys[i]);

		if (strncmp(word, keys[i], strlen(keys[i])))
			continue;
		values[i] = strtoul(digits, NULL, 10);
		return *digits && strlen(digits) <= 2 && !digits[strspn(digits, "0123456789")];
	}
	return false;
}

const char *shape_parse(struct shape *shape, char *const *words, size_t count)
{
	u32 values[SETTINGS] = { 0, UNSET, UNSET, 1, UNSET };
	static char complaint[160];
	bool two_paths;

	for (size_t i = 0; i < count; i++) {
		if (parse_word(words[i], values))
			continue;
		snprintf(complaint, sizeof(complaint), "'%.40s' is neither %s, %s", words[i],
			 "socket=PATH, mac=MAC",
			 "function=K, npar=K, cnqs=K, engines=K nor affinity=K");
		return complaint;
	}
	two_paths = values[ENGINES] == SHAPE_MAX_PATHS;
	*shape = (struct shape) {
		.function = values[FUNCTION],
		.npar = values[NPAR] == UNSET ? 0 : values[NPAR],
		.cnqs = values[CNQS] == UNSET ? 0 : values[CNQS],
		.two_paths = two_paths,
		.rdma_path = two_paths && values[AFFINITY],
	};

	if (values[NPAR] != UNSET && shape->npar != 4 && shape->npar != 8 && shape->npar != 16)
		return "npar takes 4, 8 or 16";
	if (shape->function >= (shape->npar ?: 2))
		return "function takes 0 or 1, or with npar=K a number below K";
	if (!values[CNQS] || shape->cnqs > SHAPE_MAX_CNQS)
		return "cnqs takes 1 to 4";
	if (!two_paths && values[ENGINES] != 1)
		return "engines takes 1 or 2";
	if (two_paths && (shape->function || shape->npar))
		return "with engines=2 there is only one function";
	if (values[AFFINITY] != UNSET && (!two_paths || values[AFFINITY] >= SHAPE_MAX_PATHS))
		return "affinity takes 0 or 1, and needs engines=2";
	return NULL;
}

unsigned int shape_functions(const struct shape *shape)
{
	return shape->npar ?: shape->function + 1;
}

unsigned int shape_ports(const struct shape *shape)
{
	return min(shape_functions(shape), 2U);
}

unsigned int shape_port(const struct shape *shape)
{
	return shape->function % shape_ports(shape);
}

unsigned int shape_paths(const struct shape *shape)
{
	return 1 + shape->two_paths;
}

unsigned int shape_blocks(const struct shape *shape)
{
	return 1 + 2 * (shape->cnqs ?: shape->npar ? NPAR_CNQS : SHAPE_MAX_CNQS);
}

unsigned int shape_vectors(const struct shape *shape)
{
	return shape_blocks(shape) * shape_paths(shape);
}
