# Writes made-up recordings, and runs report on them.

# shellcheck disable=SC2034 # for the files that load this
MIB=1048576

# row KIND FIELDS: a line of a recording; FIELDS is the inside of a JSON object.
row() {
	printf '{"kind":"%s","timestamp":"2026-01-02T03:04:05Z","host":"%s",%s}\n' "$1" "${host-n1}" "$2"
}

# header NAME
header() {
	row header '"format":1,"recording":"'"$1"'","version":"0","kernel":"6.1","command_line":[],
		"target":"pid 42","interval_ns":1000000000,"sources":[{"name":"memory",
		"method":"tracepoints","blind":["hugetlb pages"]},{"name":"calls","off":"no uprobes"}]' |
		jq -c .
}

# end_row [LOST]
end_row() {
	row end '"reason":"duration","duration_ns":10000000000,"lost":'"${1-0}"',"cpu_ns":5000000,"peak_memory_bytes":8388608'
}

# reports ARGUMENT...: succeeds, leaving the streams in out and err.
reports() {
	"$STEPSCOPE" report "$@" >out 2>err || fail "report $* failed:" "$(<err)"
}

# refuses STATUS REGEX ARGUMENT...: stepscope says only one line, which matches.
refuses() {
	local expected=$1 pattern=$2 status=0
	shift 2
	"$STEPSCOPE" "$@" >out 2>err || status=$?
	same "$status $(wc -l <err) $(wc -c <out)" "$expected 1 0" || fail "$(<err)"
	contains err "^stepscope: .*$pattern"
}
