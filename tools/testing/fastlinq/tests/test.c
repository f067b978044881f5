// SPDX-License-Identifier: GPL-2.0
#include "test.h"

int fake_setup(void **state)
{
	*state = fake_create(PROTOCOLID_ROCE);
	return 0;
}

int fake_teardown(void **state)
{
	unsigned int unexpected = report_unexpected();

	fake_destroy(*state);
	return unexpected ? -1 : 0;
}

u64 control_value(const char *line, const char *key)
{
	const char *answer = control_run(line), *found;
	char word[64];

	snprintf(word, sizeof(word), " %s=", key);
	found = strstr(answer, word);
	if (!found)
		fail_msg("no %s in '%s'", key, answer);
	return strtoull(found + strlen(word), NULL, 0);
}
