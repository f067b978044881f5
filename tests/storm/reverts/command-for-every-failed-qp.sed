# SPDX-License-Identifier: GPL-2.0
# Every QP that fails sends a command at once, and any number may wait.
# files: cmd.h event.c
# protocol: roce
# options: --seed 1 --first-round 12 --rounds 1
# symptom: list_del corruption|kernel BUG|Oops
s/^(#define QEDR_COMMAND_SLOTS\s+)6$/\11000/
/^void qedr_qp_fail\(/,/^}/s/if \(qedr_qp_is_kernel\(qp\)\)/if (qp->hw)/
