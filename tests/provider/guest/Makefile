# SPDX-License-Identifier: GPL-2.0
# make KSRC=KERNEL_TREE, for kselftest_harness.h

LIB := ../../../tools/testing/selftests/drivers/infiniband/qedr

# main.c includes the other files of this folder.
provider-test: $(wildcard *.[ch] $(LIB)/*.h $(LIB)/qedr_lib*.c)
	$(CC) -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -Werror -D_GNU_SOURCE= \
		-pthread -I$(LIB) -isystem $(KSRC)/tools/testing/selftests -o $@ \
		main.c $(filter $(LIB)/%.c,$^) -lrdmacm -libverbs
