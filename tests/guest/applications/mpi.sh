#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Open MPI over libfabric, one rank on each of two adapters.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

exchange() {
	mpicc -o /tmp/mpi-exchange "$(dirname "$0")/mpi_exchange.c"
	# docs/applications.md explains this and FI_VERBS_PREFER_XRC.
	export FI_OFI_RXM_USE_SRX=1
	export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_btl=self
	export OMPI_MCA_mtl_ofi_provider_include='verbs;ofi_rxm'
	# shellcheck disable=SC2016
	crosses_wire $((2 << 20)) mpirun --allow-run-as-root --oversubscribe -n 2 sh -c '
		export FI_VERBS_IFACE=eth$((OMPI_COMM_WORLD_RANK + 1))
		FI_VERBS_PREFER_XRC=$OMPI_COMM_WORLD_RANK exec /tmp/mpi-exchange'
}

crosslink_up 2
check "two ranks exchange messages of up to 1 MiB" exchange
crosslink_down
finish
