# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-$(CONFIG_INFINIBAND_QEDR) += qedr.o
obj-$(CONFIG_INFINIBAND_QEDR_KUNIT_TEST) += tests/

# trace.h includes itself by name.
ccflags-y += -I$(src)

# From the top down: a file calls only those after it.
qedr-y += main.o roce.o iwarp.o iw_restart.o
qedr-y += iw_cm.o iw_listen.o iw_ep.o iw_offload.o
qedr-y += device.o stats.o stats_fw.o restrack.o
qedr-y += verbs.o post.o poll.o qp.o gsi.o srq.o mr.o wq.o cq_resize.o cq.o
qedr-y += event.o doorbell.o object.o qed_quirks.o cmd.o queue.o
qedr-y += attr.o gsi_hdr.o iw_state.o mad_pma.o wqe.o sizes.o
