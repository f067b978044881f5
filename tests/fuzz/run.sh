#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: tests/fuzz/run.sh [TARGET [LIBFUZZER_ARGUMENT...]]
# With no target, a short run of each, the same every time. With one, FUZZ_SECONDS of it from
# a new seed. With more arguments, only libFuzzer with those. See docs/fuzzing.md.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
# shellcheck source=scripts/lib/provider.sh
. "$TOP/scripts/lib/provider.sh"

declare -A RUNS=([mad]=150000 [qp1]=100000 [cqe]=50000 [udata]=60000 [provider]=40000)
: "${FUZZ_SECONDS:=600}"

# binutils names the frames, which saves installing all of LLVM.  The rigs count leaks.
export ASAN_OPTIONS=external_symbolizer_path=/usr/bin/addr2line:handle_abort=1:handle_sigill=1:detect_leaks=0
export UBSAN_OPTIONS=print_stacktrace=1 CMOCKA_TEST_ABORT=1

build_fuzzers() {
	workshop "$FUZZERS"
	make -s -j"$BUILD_JOBS" -C "$TOP/tests/fuzz" O="$FUZZERS" KSRC="$KSRC" KDIR="$KDIR" \
		RDMA_INCLUDE="$RDMA_INCLUDE" LIBIBVERBS="$LIBIBVERBS" "${@/#/$FUZZERS/}" "$FUZZERS/seeds/list"
}

# libfuzzer TARGET ARGUMENT...: an input takes milliseconds, so one that times out loops.
# Addresses that the code compares steer the search, so they must not vary.
libfuzzer() {
	setarch -R "$FUZZERS/$1_fuzz" -max_len=1024 -len_control=0 -timeout=20 -print_funcs=0 \
		-seed_inputs=@"$FUZZERS/seeds/list" -artifact_prefix="$FUZZERS/$1-" "${@:2}"
}

search() {
	local log=$FUZZERS/$1.log

	libfuzzer "$@" >"$log" 2>&1 || { grep -v '^#[0-9]' "$log"; fail "$1 found a fault"; }
	note "$1: $(grep -o 'Seed: .*' "$log"), $(awk '$2 == "DONE" { print $1, "edges:", $4 }' "$log")"
}

targets=("${1-}")
(($#)) || mapfile -t targets < <(printf '%s\n' "${!RUNS[@]}" | sort)
[[ ${RUNS[${targets[0]}]-} ]] || die "no target '$1': there are ${!RUNS[*]}"

need_source
need_kernel distro
need_rdma_headers
FUZZERS=$TOP/build/fuzz-$KSRC_ID
step "Building the fuzzers" "$FUZZERS/build-${1-all}.log" build_fuzzers "${targets[@]/%/_fuzz}"
set +e
if (($# > 1)); then
	libfuzzer "$@"
	exit
fi

# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"
CHECK_TIMEOUT=$((FUZZ_SECONDS + 300))

for target in "${targets[@]}"; do
	if (($#)); then
		check "$target" search "$target" -max_total_time="$FUZZ_SECONDS"
	else
		check "$target" search "$target" -seed=1 -runs="${RUNS[$target]}"
	fi
done
finish
