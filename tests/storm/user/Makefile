# SPDX-License-Identifier: GPL-2.0

LIB := ../../../tools/testing/selftests/drivers/infiniband/qedr

storm-user: client.c commands.c optional.c server.c user.h $(LIB)/qedr_lib_batch.c
	$(CC) -O2 -Wall -Wextra -Wno-unused-parameter -Werror -D_GNU_SOURCE -I$(LIB) -o $@ \
		$(filter %.c,$^) -lrdmacm -libverbs
