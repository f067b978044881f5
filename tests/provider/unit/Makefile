# SPDX-License-Identifier: GPL-2.0
# For run.sh, which copies the sources here and gives CFLAGS, TESTS and LIBIBVERBS.

unit := tests/provider/unit
selftests := tools/testing/selftests/drivers/infiniband/qedr
sources := $(wildcard providers/qedr/*.c $(unit)/$(TESTS)_test.c) $(selftests)/qedr_lib_batch.c \
	$(addprefix $(unit)/,bus.c cpu.c fake_kernel.c locks.c rig.c)
wrapped := calloc posix_memalign mmap munmap clock_gettime

CPPFLAGS := -MMD -MP -D_GNU_SOURCE -I$(unit)/shim -Iproviders/qedr -Iinclude/uapi \
	-I$(RDMA_INCLUDE) -I$(selftests)

# A mutant may earn a warning.
override CFLAGS += $(MUTANT_CFLAGS)

providers/%.o: CPPFLAGS += -include $(unit)/shim/traced.h

units: $(sources:.c=.o)
	$(CC) $(CFLAGS) -o $@ $^ $(wrapped:%=-Wl,--wrap=%) -lcmocka $(LIBIBVERBS)

$(sources:.c=.o): $(unit)/Makefile
-include $(sources:.c=.d)
