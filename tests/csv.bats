#!/usr/bin/env bats
# report -f csv, and recordings themselves, as DuckDB reads them.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load made_up

ODD='=1+1,"<b>\x1b[1m\x0a\xff'
AS_COLUMNS='sample_size = -1, field_appearance_threshold = 0, map_inference_threshold = -1'

# answers QUERY EXPECTED
answers() {
	environment duckdb
	same "$("$ENVIRONMENT/bin/duckdb" -init /dev/null -list -noheader -c "$1")" "$2"
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	RANK=3 WORLD_SIZE=4 start timeline
	attach few -p "${pid[timeline]}" -s calls -i 60s --step advance
	attach trace -p "${pid[timeline]}" -s +host -i 20ms --step advance --events
	play timeline
	detach few trace
	finish timeline
	reports -f csv -o tables trace.jsonl
}

@test "DuckDB reads a recording with no options" {
	answers "select sum(calls) filter (kind = 'launch'), count(*) filter (kind = 'step'),
		sum(calls) filter (kind = 'range' and name = 'inner') from 'few.jsonl'" '15|5|5'
	# With many kinds, DuckDB gives one column of maps in place of a column for each field.
	answers "select count(*) from 'trace.jsonl'" "$(wc -l <trace.jsonl)"
	answers "select sum((json->>'calls')::bigint) from read_json_objects('trace.jsonl')
		where (json->>'kind') = 'launch'" 15
	answers "select sum(calls) from read_json('trace.jsonl', $AS_COLUMNS) where kind = 'launch'" 15
}

@test "each kind has a file with all its rows" {
	local kind count query='' expected=''
	while read -r count kind; do
		query+="select '$kind', count(*) from 'tables/$kind.csv';"
		expected+="$kind|$count"$'\n'
	done < <(jq -r .kind trace.jsonl | sort | uniq -c)
	answers "$query" "${expected%$'\n'}"
	same "$(find tables -name '*.csv' | wc -l)" "$(jq -r .kind trace.jsonl | sort -u | wc -l)"
}

@test "sums are the workload's, files join, and what is unknown is empty" {
	answers "select sum(calls), min(l.rank), max(world_size), min(grid), count(host_total_ns)
		from 'tables/launch.csv' l join (select distinct recording, key, world_size
		from 'tables/process.csv') using (recording, key)" '15|3|4|[4,1,1]|0'
	answers "select sum(launches), count(*) filter (partial), typeof(min(timestamp))
		from 'tables/step.csv'" '15|1|TIMESTAMP WITH TIME ZONE'
	answers "select sum(bucket.count) from (select unnest(from_json(histogram, '[{\"count\":\"int\"}]'))
		as bucket from 'tables/range.csv' where name = 'inner')" 5
}

@test "a job's names stay text" {
	answers "select distinct comm from 'tables/process.csv'; select distinct name from 'tables/launch.csv';
		select distinct name from 'tables/range.csv' where name like '%range'" \
		"'$ODD"$'\n'"'${ODD}kernel"$'\n'"'${ODD}range"
}

@test "negative numbers stay numbers, and start_ns counts from the recording's start in each part" {
	local blind='"pid":7,"key":1,"start_ns":-5,"duration_ns":9'
	{ header a; row blind "$blind"; header a | jq -c '.part = 2 | .offset_ns = 1000'; row blind "$blind"; } >parts.in
	reports -f csv -o parts parts.in
	same "$(cut -d, -f8 parts/blind.csv | xargs)" 'start_ns -5 995'
}

@test "what comes after the lines that DuckDB samples is read too" {
	local cpu='"node":0,"interval_ns":1,"utilization"'
	{ header a; yes "$(row cpu "$cpu:0")" | head -n 21000
		row cpu "$cpu"':0.25,"job":"a,\"b\""'; end_row 4; } >long.jsonl
	reports -f csv -o long long.jsonl
	answers "select sum(utilization), max(job) from 'long/cpu.csv'" '0.25|a,"b"'
	answers "select sum(lost) from read_json('long.jsonl', $AS_COLUMNS)" 4
	answers "select sum((json->>'lost')::bigint) from read_json_objects('long.jsonl')" 4
}

@test "a folder is replaced whole or not at all, and never a file that is the user's" {
	cp -r tables again
	refused 1 'cannot write to again' prlimit --fsize=1024 "$STEPSCOPE" report -f csv -o again trace.jsonl
	diff -r tables again
	cp trace.jsonl again/step.csv
	refused 1 'would be overwritten' "$STEPSCOPE" report -f csv -o again again/step.csv
	cmp trace.jsonl again/step.csv
	refused 2 'name a folder' "$STEPSCOPE" report -f csv trace.jsonl
}
