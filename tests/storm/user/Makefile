# SPDX-License-Identifier: GPL-2.0

storm-user: client.c commands.c optional.c server.c user.h
	$(CC) -O2 -Wall -Wextra -Wno-unused-parameter -Werror -D_GNU_SOURCE -o $@ \
		$(filter %.c,$^) -lrdmacm -libverbs
