# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-$(CONFIG_INFINIBAND_QEDR_KUNIT_TEST) += qedr_kunit.o

qedr_kunit-y += module.o
qedr_kunit-y += $(filter-out qedr_kunit.o,$(patsubst $(src)/%.c,%.o,$(wildcard $(src)/*_kunit.c)))
