# SPDX-License-Identifier: GPL-2.0
# Count the cases in one job's output; "status" is how the job ended.  Prints
# "PASSED FAILED SKIPPED", then a line for each failure.
#
# A case with subcases counts through them.  A case, command or job that fails
# with no failure inside it counts as one; so does one that passes with no cases.

function failure(what)
{
	names = names what "\n"
	failed++
}

/^ *(not )?ok [0-9]/ {
	depth = match($0, /[^ ]/)
	is_parent = depth < last_depth
	last_depth = depth
	name = $0
	sub(/^ *(not )?ok [0-9]+ *(- )?/, "", name)

	if ($1 == "not") {
		if (!is_parent || failed_depth <= depth)
			failure(name)
		failed_depth = depth
	} else if (!is_parent) {
		if (toupper($0) ~ /# *SKIP/)
			skipped++
		else
			passed++
	}
	if (depth == 1)
		failed_depth = 0
}

/^# exit [0-9]+ after / {
	if ($3 != 0 && failed == failed_before)
		failure(substr($0, 3))
	else if (passed + failed + skipped == all_before)
		passed++
	failed_before = failed
	all_before = passed + failed + skipped
	last_depth = failed_depth = 0
}

/^vm: / && !/^vm: logs/ && trouble == "" {
	trouble = $0
}

END {
	if (status != 0 && !failed)
		failure(trouble != "" ? trouble : "ended with status " status)
	else if (status != 0 && trouble != "")
		names = names trouble "\n"
	printf "%d %d %d\n%s", passed, failed, skipped, names
}
