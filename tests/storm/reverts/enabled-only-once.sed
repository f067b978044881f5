# SPDX-License-Identifier: GPL-2.0
# The core cannot enable the device again after a move to another namespace.
# files: main.c
# protocol: roce
# options: --seed 1 --first-round 27 --rounds 1
# symptom: rdma dev set .*No such device|no usable RDMA device
/^static int qedr_enable_driver\(/,/^}/s/return /&!completion_done(\&to_qedr_dev(ibdev)->function->finished) \&\& /
