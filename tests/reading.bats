#!/usr/bin/env bats
# The forms in which recordings arrive: packed, rotated, joined, through pipes, and still growing.
#
# also sanitized
# shellcheck disable=SC2016,SC2154 # jq has its own variables; the loaded files set the others

load helpers
load made_up

REAL=$BATS_TEST_DIRNAME/recordings/format-1.jsonl

# like_plain ARGUMENT...: the report is the file "expected", and there is no note.
like_plain() {
	reports -f json "$@"
	cmp out expected
	same "$(<err)" ""
}

@test "gzip and zstd give the report of the plain file, by any name and from a pipe" {
	reports -f json "$REAL"
	mv out expected
	gzip <"$REAL" >gzipped
	zstd -q <"$REAL" >zstded
	pzstd -q <"$REAL" >framed
	{ head -n 5 "$REAL" | gzip && sed -n 6,9p "$REAL" | zstd -q && tail -n +10 "$REAL" | gzip; } >pieces
	{ printf '\xef\xbb\xbf' && jq -cS . "$REAL" | sed 's/$/\r\n/'; } | gzip >windows
	for file in gzipped zstded framed pieces windows; do
		like_plain $file
		dd if=$file bs=1 status=none | like_plain -
	done
}

@test "a job's hosts give one report as files, joined, packed and rotated, in any order" {
	"$WORKLOADS/made_up_cluster" plain hosts=4 ranks=8 steps=300 stagger=3 offset_us=300000 late=5 >/dev/null
	reports -f json plain
	mv out expected
	jq -e 'any(.findings[]; .rule == "straggler" and .details.rank == 5)' expected
	cat plain/* | like_plain -
	like_plain plain/node{3,1,0,2}.jsonl
	mkdir mixed
	gzip <plain/node0.jsonl >mixed/a.jsonl.2.gz
	cp plain/node1.jsonl mixed/a.jsonl.1
	zstd -q <plain/node2.jsonl >mixed/a.jsonl-20260102.zst
	gzip <plain/node3.jsonl >mixed/b.jsonl.gz
	echo 'no recording' | tee mixed/a.jsonl.bak mixed/.a.jsonl >mixed/notes.gz
	like_plain mixed
}

@test "an archive beside its original is not counted twice" {
	mkdir folder
	cp "$REAL" folder/job.jsonl
	reports -f json folder
	mv out expected
	gzip -k folder/job.jsonl
	zstd -q folder/job.jsonl
	reports -f json folder
	cmp out expected
	contains err 'note: taking folder/job.jsonl.gz for a copy of folder/job.jsonl;'
	rm folder/job.jsonl
	reports -f json folder
	cmp out expected
}

@test "a cut-off archive gives what is there with a note, and a damaged one is refused" {
	local tool size
	"$WORKLOADS/made_up_cluster" job hosts=1 ranks=1 steps=2000 >/dev/null
	for tool in gzip zstd; do
		$tool <job/node0.jsonl >whole
		size=$(wc -c <whole)
		head -c $((size / 2)) whole >short
		reports -f json short
		contains err 'short: note: the compressed file is cut off'
		same "$(jq '.steps[0].complete' out)" "$($tool -dc <short 2>/dev/null | grep -c '"kind":"step".*}$')"
		head -c 12 whole >stump
		refuses 1 'stump: line 1: the compressed file is cut off before its header' report stump
		{ head -c -4 whole && printf XXXX; } >damaged
		refuses 1 'damaged: line [0-9]+: cannot unpack the file' report damaged
	done
}

@test "a filter reads a pipe more than once, and notes each thing once" {
	"$WORKLOADS/made_up_cluster" job hosts=2 ranks=4 steps=20 >/dev/null
	row weather '"a":1' >>job/node1.jsonl
	reports -f json --rank 1,2 job
	mv out expected
	reports -f json --rank 1,2 <(gzip <job/node0.jsonl) - <job/node1.jsonl
	cmp out expected
	same "$(wc -l <err)" 1
	TMPDIR=missing refuses 1 'cannot keep a copy of standard input in missing.*TMPDIR' report --rank 1 - <job/node0.jsonl
}

@test "rows that are appended between a filter's readings are not taken" {
	"$WORKLOADS/made_up_cluster" job hosts=2 ranks=2 steps=20 >/dev/null
	reports -f json --rank 0 job
	mv out expected
	# The pipe is opened once the file has been read for the first time.
	mkfifo later
	{ grep '"kind":"step"' job/node0.jsonl >rows && cat rows >>job/node0.jsonl && cat job/node1.jsonl; } >later &
	like_plain --rank 0 job/node0.jsonl later
}

@test "progress shows on a terminal when reading is slow, and elsewhere only on request" {
	reports --progress "$REAL"
	contains err '^stepscope: reading: [0-9]+% of [0-9.]+ KiB, about [0-9]+ s left$'
	mv out expected
	mkfifo slow
	{ head -n 1 "$REAL" && sleep 1.1 && tail -n +2 "$REAL"; } >slow &
	script -qec "'$STEPSCOPE' report -o out slow" /dev/null </dev/null >screen
	cmp out expected
	contains screen $'^stepscope: reading: [0-9.]+ KiB so far +\r(.*\r)? {66}\r$'
}
