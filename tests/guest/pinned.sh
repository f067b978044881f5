# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# Print how many user pages the whole kernel has pinned.
pinned_pages() {
	local key value pages=0

	# Each processor keeps its latest changes to itself for up to a second.
	echo 1 >/proc/sys/vm/stat_refresh
	while read -r key value; do
		[[ $key != nr_foll_pin_acquired ]] || pages=$((pages + value))
		[[ $key != nr_foll_pin_released ]] || pages=$((pages - value))
	done </proc/vmstat
	echo "$pages"
}
