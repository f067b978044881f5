# SPDX-License-Identifier: GPL-2.0
# Reads files of results named PROTOCOL-DRIVER.txt, and prints one table, the reasons for its
# failures, and a KTAP case for each row.  A row fails unless ours passes or stock fails.

BEGIN {
	FS = "\t"
}

{
	run = FILENAME
	gsub(/.*\/|\.txt$/, "", run)
	split(run, part, "-")
	row = $1 ", " part[1]
	if (!(row in known))
		known[order[++rows] = row]
	verdict[row, part[2]] = $2
	reason[row, part[2]] = $3
}

END {
	format = "# %-52s %-6s %s\n"
	printf "KTAP version 1\n" format, "Scenario", "Stock", "Ours"
	for (i = 1; i <= rows; i++)
		printf format, order[i], verdict[order[i], "stock"], verdict[order[i], "new"]
	print "#"
	for (i = 1; i <= rows; i++) {
		row = order[i]
		if (verdict[row, "stock"] == "FAIL")
			print "# stock: " reason[row, "stock"]
		if (verdict[row, "new"] == "FAIL")
			print "# ours: " reason[row, "new"]
		ran = verdict[row, "stock"] != "" && verdict[row, "new"] != ""
		good = ran && (verdict[row, "new"] == "pass" || verdict[row, "stock"] == "FAIL")
		print (good ? "ok " : "not ok ") i " no worse than stock: " row
		failed = failed || !good
	}
	print "1.." rows
	exit failed || !rows
}
