# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-$(CONFIG_INFINIBAND_QEDR_KUNIT_TEST) += qedr_kunit.o

qedr_kunit-y += module.o
qedr_kunit-y += attr_kunit.o
qedr_kunit-y += cqe_kunit.o
qedr_kunit-y += gsi_hdr_kunit.o
qedr_kunit-y += iw_state_kunit.o
qedr_kunit-y += mad_pma_kunit.o
qedr_kunit-y += sizes_kunit.o
qedr_kunit-y += wqe_kunit.o
