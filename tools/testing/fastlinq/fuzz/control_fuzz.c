// SPDX-License-Identifier: GPL-2.0
/* Arbitrary control lines, against a loaded adapter of each kind. */
#include "core/control.h"
#include "fake.h"
#include "fuzz.h"

int fuzz_one(const u8 *data, size_t size)
{
	struct fake *roce = fake_create(PROTOCOLID_ROCE), *iwarp = fake_create(PROTOCOLID_IWARP);
	char *text = memcpy(xzalloc(size + 1), data, size), *rest = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		const char *answer;

		/* These two create files. */
		if (strstr(line, "pcap") || strstr(line, "trace"))
			continue;
		answer = control_run(line);
		if (strchr(answer, '\n') ||
		    (strncmp(answer, "ok", 2) && strncmp(answer, "error ", 6)))
			abort();
		fake_run();
	}
	free(text);
	fake_destroy(iwarp);
	fake_destroy(roce);
	return 0;
}
