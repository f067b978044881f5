# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-$(CONFIG_INFINIBAND_QEDR) += qedr.o
obj-$(CONFIG_INFINIBAND_QEDR_KUNIT_TEST) += tests/

# The trace headers include themselves by name.
ccflags-y += -I$(src)

# One line or two for each layer, from the top down
qedr-y += main.o netdev.o restart.o device.o
qedr-y += verbs.o verbs_cq.o verbs_mr.o verbs_qp.o verbs_srq.o
qedr-y += verbs_post.o verbs_poll.o mad.o stats.o restrack.o
qedr-y += qp_state.o qp_hw.o gsi.o gsi_queue.o
qedr-y += cm.o cm_ep.o cm_listen.o iwarp.o
qedr-y += flush.o cq.o event.o cnq.o doorbell.o queue.o pbl.o
qedr-y += object.o cmd.o stats_fw.o params.o trace.o
qedr-y += attr.o cm_state.o cqe.o gsi_hdr.o mad_pma.o sizes.o wqe.o
