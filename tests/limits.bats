#!/usr/bin/env bats
# The limits of docs/limits.md, each at its edge and beyond it.
# shellcheck disable=SC2016,SC2154 # jq has its own variables; the loaded files set the others

load helpers
load made_up

# repeat COUNT CHARACTER
repeat() {
	head -c "$1" /dev/zero | tr '\0' "$2"
}

launch() {
	row launch '"pid":42,"key":1,"interval_ns":1,"calls":1,'"$1"
}

# whole FILE: it is read without a warning, and its one launch counts.
whole() {
	reports -f json "$1"
	same "$(jq -c '[.warnings, [.. | .calls? | numbers][0]]' out)" '[[],1]'
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" && header a >first
}

@test "a line has up to 4 MiB, and an endless one is refused at once" {
	local line
	line=$(launch '"name":"a"')
	{ cat first && repeat $((4 * MIB - ${#line})) ' ' && echo "$line" && end_row; } >job
	whole job
	sed -i '2s/^/ /' job
	refuses 1 'line 2: the line is longer than 4 MiB' report job
	refuses 1 'line 2: the line is longer than 4 MiB' report <(cat first /dev/zero)
	refuses 1 'line 1: not a recording: the line is too long' report /dev/zero
}

@test "values nest 2,048 deep" {
	{ cat first && launch "\"name\":\"a\",\"new\":$(repeat 2047 '[')$(repeat 2047 ']')" && end_row; } >job
	whole job
	sed -i '2s/\[\]/[[]]/' job
	refuses 1 'line 2: values are nested more than 2048 deep' report job
	{ cat first && repeat "$MIB" '['; } >job
	refuses 1 'line 2: values are nested more than 2048 deep' report job
}

@test "a text has up to 256 KiB, and a host or a recording's name 1 KiB" {
	local label
	label=$(repeat 1024 h)
	{ header "$label" && host=$label launch "\"name\":\"$(repeat 262144 n)\"" && end_row; } >job
	whole job
	refuses 1 "line 2: 'name' is longer than 256 KiB" report <(sed 2s/nn/nnn/ job)
	refuses 1 "line 1: 'recording' is longer than 1 KiB" report <(sed 1s/hh/hhh/ job)
	refuses 1 "line 2: 'host' is longer than 1 KiB" report <(sed 2s/hh/hhh/ job)
	refuses 1 "line 2: 'host' is longer than 1 KiB" report <(cat first && host=h$label launch '"name":"a"')
}

@test "an archive unpacks to 16 MiB, or else to 1,000 times its size" {
	{ cat first && launch '"name":"a"' && end_row; } >job
	{ repeat 65535 ' ' && echo; } >blank
	{ cat job && yes "$(<blank)" | head -c $((16 * MIB - $(wc -c <job))); } >edge
	whole <(zstd <edge)
	refuses 1 'unpacks to over 1000 times its size.*zstdcat' report <({ cat edge && echo; } | zstd)
	zstd -q <edge >small
	refuses 1 'unpacks to over 1000 times its size' report <(cat small{,,,}{,,,}{,,,})
	gzip -1 <edge >packed
	(($(wc -c <packed) > 17000))
	whole <(cat packed && gzip <blank)
}

@test "zstd's window has up to 128 MiB" {
	{ cat first && launch '"name":"a"' && end_row; } >job
	whole <(zstd --long=27 <job)
	refuses 1 'cannot unpack the file .*too much memory' report <(zstd --long=28 <job)
}

@test "an integer, and a counter's sum, stay below 2^63" {
	{ cat first && launch '"name":"a","host_total_ns":9223372036854775807' && end_row; } >job
	whole job
	refuses 1 'line 2: .*too big integer' report <(sed s/775807/775808/ job)
	reports -f json job <(header b && launch '"name":"b","host_total_ns":1' && end_row)
	contains <(jq -r '.warnings[]' out) "^'host_total_ns' of the launch rows adds up to 2\^63"
}

@test "a timestamp lies in the years 1678 to 2261" {
	{ cat first && launch '"name":"a"' && end_row; } >job
	whole <(sed s/2026/1678/ job)
	whole <(sed s/2026/2261/ job)
	refuses 1 "line 1: 'timestamp' must be" report <(sed s/2026/1677/ job)
	refuses 1 "line 1: 'timestamp' must be" report <(sed s/2026/2262/ job)
}

# ranked PROCESS GROUP: the warnings on a recording whose two rows have these fields.
ranked() {
	{
		cat first
		row process '"pid":42,"key":1,"comm":"a","origin":"attach",'"$1"
		row group '"pid":42,"key":1,"group":1,"runtime":"mpi",'"$2"
		end_row
	} >job
	reports -f json job
	jq -r '.warnings[]' out
}

@test "a job or a group has up to 1,048,576 ranks" {
	local rank='"rank":1048575,"world_size":1048576' group='"own_rank":1048575,"size":1048576' beyond
	same "$(ranked "$rank" "$group")" ''
	for beyond in '"rank":1048576' '"rank":2147483648' '"world_size":1048577'; do
		contains <(ranked "$beyond" "$group") 'more than 1,048,576 ranks'
	done
	for beyond in '"own_rank":1048576' '"size":1048577' '"size":9223372036854775807'; do
		contains <(ranked "$rank" "$beyond") 'more than 1,048,576 ranks'
	done
}

# stack FRAMES: how many of them are exported, and whether the stack is marked as cut.
stack() {
	{
		cat first
		row site "\"site\":1,\"frame\":0,\"frames\":$(jq -nc "[range($1) | {function: \"f\"}]")"
		row cpu_sample '"pid":42,"key":1,"site":1,"interval_ns":1,"samples":1,"cpu_ns":1'
	} >job
	reports -f folded job
	tr '; ' '\n' <out | sort | uniq -c | awk '$2 == "f" { printf "%d", $1 } /trunc/ { cut = " cut" } END { print cut }'
}

@test "a stack keeps 1,024 frames" {
	same "$(stack 1024)" 1024
	same "$(stack 1025)" '1024 cut'
}

@test "a frame's name keeps 4 KiB" {
	local length
	same "$(stack 1)" 1
	for length in 4096 4097; do
		reports -f folded <(sed "s/\"f\"/\"$(repeat $length f)\"/" job)
		same "$(tr -cd f <out | wc -c)" 4096
	done
}

# edge OPTION GREATEST BEYOND VERB...: --help ends the run once the option is accepted.
edge() {
	"$STEPSCOPE" "${@:4}" "$1" "$2" --help >out
	refuses 2 "$1.*$3" "${@:4}" "$1" "$3" --help
}

@test "each option's greatest value is accepted, and the next is refused" {
	edge --max-processes 4194304 4194305 record
	edge --max-keys 1000000 1000001 record
	edge --max-step-rate 1000000 1000001 record
	edge --max-stacks 1000000 1000001 record
	edge --max-blocks 1073741824 1073741825 record
	edge --heap-period 1073741824 1073741825 record
	edge --sample-rate 1000 1001 record
	edge --fabric-rate 100000 100001 record
	edge --ring-size 1G 2G record
	edge --max-overhead 50 50.1 record
	edge -i 10ms 9ms record
	edge -d 3000000000s 3000000001s record
	edge --top 1000000 1000001 report
	edge --top 1000000 1000001 diff
	edge --steps 999999999 1000000000 report
}

@test "a trace names up to 2,000 functions of 64 KiB, and 8 ranges as steps" {
	"$STEPSCOPE" record --launch=f{1..2000} --help >out
	refuses 2 'more than 2000 functions' record --launch=f{0..2000} --help
	"$STEPSCOPE" record --step=range:{1..8} --help >out
	refuses 2 'more than 8 ranges' record --step=range:{0..8} --help
	"$STEPSCOPE" record --step "$(repeat 65536 f)" --help >out
	refuses 2 'longer than 64 KiB' record --step "$(repeat 65537 f)" --help
}

@test "a command line that is longer than a recording's line reaches the command, and the recording opens" {
	local word words=()
	word=$(repeat 100000 x | tr x '\001')
	for _ in {1..10}; do words+=("$word"); done
	same "$("$STEPSCOPE" record -s ioctl -o long.jsonl -- sh -c 'echo $#' sh "${words[@]}" 2>err)" 10
	"$STEPSCOPE" report long.jsonl >out
	same "$(head -n 1 long.jsonl | jq -r '.command_line[-1]')" ...
}
