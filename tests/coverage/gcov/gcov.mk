# SPDX-License-Identifier: GPL-2.0
# Follows compat/Kbuild, to make qedr count its arcs on a kernel without CONFIG_GCOV_KERNEL.

# Early inlining would make each caller's copy of a branch a branch of its own.
counting := -fprofile-arcs -ftest-coverage -fprofile-info-section=qedr_gcov \
	-fprofile-update=atomic -fno-early-inlining
$(foreach object,$(qedr-y),$(eval CFLAGS_$(object) += $(counting)))

CFLAGS_main.o += -Dinit_module=qedr_counted_init -Dcleanup_module=qedr_counted_exit
CFLAGS_gcov/save.o += -I$(KSRC)/kernel/gcov
qedr-y := gcov/save.o $(qedr-y) gcov/end.o
$(obj)/gcov/save.o $(obj)/gcov/end.o: $(obj)/qedr-features.h $(addprefix $(obj)/,$(extended))
