# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
rdma_provider(qedr
  batch.c
  cq.c
  cq_ex.c
  device.c
  domain.c
  dpm.c
  flush.c
  memory.c
  poll.c
  qp.c
  recv.c
  send.c
  srq.c
  wqe.c
  )
