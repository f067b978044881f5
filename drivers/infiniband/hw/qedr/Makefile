# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-$(CONFIG_INFINIBAND_QEDR) += qedr.o
obj-$(CONFIG_INFINIBAND_QEDR_KUNIT_TEST) += tests/

# The trace headers include themselves by name.
ccflags-y += -I$(src)

qedr-y += $(patsubst $(src)/%.c,%.o,$(filter-out %.mod.c,$(wildcard $(src)/*.c)))
