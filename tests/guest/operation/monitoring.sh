#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the manual says of Prometheus's node exporter.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

start_exporter() {
	spawn 1 prometheus-node-exporter --web.listen-address 127.0.0.1:9100 \
		--collector.disable-defaults --collector.infiniband
	defer wait $!
	defer kill $!
	wait_for 60 busybox wget -qO /dev/null http://127.0.0.1:9100/
}

# Sets "metrics".
scrape() {
	metrics=$(busybox wget -qO- http://127.0.0.1:9100/metrics | grep '^node_')
	echo "$metrics"
	assert_match "$metrics" 'node_scrape_collector_success\{collector="infiniband"\} 1'
}

labels_of() {
	echo "\\{device=\"$(rdmadev "$1")\",port=\"1\"\\}"
}

# reports STATE...: each adapter with its board, and its port in that state.
reports() {
	local end

	scrape
	for ((end = 1; end <= $#; end++)); do
		assert_match "$metrics" \
			"infiniband_info\\{board_id=\"[0-9a-f:]{9}\",device=\"$(rdmadev "$end")\""
		assert_match "$metrics" "infiniband_state_id$(labels_of "$end") ${!end}"
	done
}

cables() {
	start_exporter
	reports 4 4 4
	model link 1 down
	model link 3 down
	wait_for 60 port_is_down 1
	wait_for 60 port_is_down 3
	reports 1 4 1
	model link 1 up
	model link 3 up
	wait_port_active 1
	wait_port_active 3
	reports 4 4 4
}

node_exporter() {
	local labels

	rping_between 1 2
	start_exporter
	scrape
	labels=$(labels_of 1)
	assert_match "$metrics" "port_packets_transmitted_total$labels $(counter 1 tx_pkts)"$'\n'
	assert_match "$metrics" \
		"port_data_received_bytes_total$labels $(($(counter 1 rx_bytes) / 4 * 4))"$'\n'
}

check "the node exporter reports the port counters" node_exporter
check "it reports every adapter, with the cable in and out" cables
finish
