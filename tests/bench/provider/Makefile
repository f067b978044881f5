# SPDX-License-Identifier: GPL-2.0

LIB := ../../../tools/testing/selftests/drivers/infiniband/qedr

provider-bench: main.c meters.c meters.h $(wildcard $(LIB)/qedr_lib*)
	$(CC) -O2 -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -Werror \
		-Wno-missing-field-initializers -D_GNU_SOURCE= -pthread -I$(LIB) -o $@ \
		$(filter %.c,$^) -lrdmacm -libverbs
