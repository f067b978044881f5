# SPDX-License-Identifier: GPL-2.0
# A stop that qed refuses, because of an idle TCP connection, is not repeated.
# files: device.c
# protocol: iwarp
# options: --seed 1 --first-round 2 --rounds 1
# symptom: no usable RDMA device
s/system_state <= SYSTEM_RUNNING/system_state < SYSTEM_RUNNING/
