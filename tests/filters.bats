#!/usr/bin/env bats
# report's filters, on a made-up job whose every second and step has counts of its own.
# shellcheck disable=SC2016,SC2154 # jq has its own variables; the loaded files set the others

load helpers
load made_up

# at SECOND KIND FIELDS
at() { row "$2" "$3" | sed "s/03:04:05Z/03:04:$(printf %02d $((5 + $1)))Z/"; }

# Process P, with rank P - 1 and PID 40 + P, makes step N in second N, with 2^N faults and
# P * 2^N launches. Process 3 has neither rank nor steps.
job() {
	local second key who
	header a
	row process '"pid":41,"key":1,"comm":"train","origin":"attach","rank":0'
	row process '"pid":42,"key":2,"comm":"train","origin":"attach","rank":1'
	row process '"pid":43,"key":3,"comm":"loader","origin":"attach"'
	for second in {0..9}; do
		for key in 1 2 3; do
			who="\"pid\":4$key,\"key\":$key"
			at $((second + 1)) launch "$who"',"name":"k'$key'","interval_ns":1000000000,"calls":'$((key << second))
			((key == 3)) || at $((second + 1)) step "$who"',"step":'"$second"',"steps":1,"boundary":"f","start_ns":'$((second * 10 ** 9))',"duration_ns":1000000000,"partial":false,"faults":'$((1 << second))
		done
	done
	at 10 launch '"other":true,"interval_ns":1000000000,"calls":5000'
	end_row | sed 's/03:04:05Z/03:04:15Z/'
}

setup_file() {
	setup
	job >job.jsonl
}

# gives 'LAUNCHES STEPS SECONDS' FILTER...
gives() {
	reports -f json "${@:2}" job.jsonl
	same "$(jq -r '"\([.launches[].calls] | add) \(.steps[0].complete // 0) \(.recordings[0].duration_ns / 1e9)"' out)" "$1"
}

@test "by rank and by PID" {
	gives "$((6 * 1023 + 5000)) 20 10"
	gives "2046 10 10" --rank 1
	jq -e '(.processes | map(.pid)) == [42] and (.selection | test("^rank 1; rows that --max-keys folded"))' out
	gives "3069 20 10" --rank 0-
	gives "4092 10 10" --pid 41,43
	gives "1023 10 10" --pid 41,43 --rank 0 --rank 1
}

@test "by steps, which also bound what is counted per interval and what has no steps" {
	gives "$((6 * (4 + 8 + 16))) 6 3" --step-range 2-4
	jq -e '.selection == "steps 2-4"' out
	gives "$((6 * 8)) 2 1" --step-range 3
	gives "$((2 * (256 + 512))) 2 2" --step-range 8- --rank 1
	reports --step-range 3 job.jsonl
	contains out '^Only +step 3$'
	contains out 'per step: 8 faults'
}

@test "the page, the timeline and the tables hold what was chosen, also from a packed pipe" {
	local format
	for format in html perfetto csv; do
		gzip <job.jsonl | reports -f $format --rank 1 --step-range 2-3 -o "chosen.$format" -
	done
	contains chosen.html 'rank 1, steps 2-3'
	same "$(grep -c '>k[13]<' chosen.html) $(grep -o '>k2<.*' chosen.html | grep -c 'data-value="24"')" '0 1'
	same "$(cut -d, -f4,7 chosen.csv/step.csv | xargs)" 'rank,step 1,2 1,3'
	same "$(/usr/bin/python3 "$TESTS/read_timeline.py" chosen.perfetto |
		jq -r 'select(.category == "step" or .value) | .name // .value' | sort | xargs)" '0 16 8 step 2 step 3'
}

@test "a reading that spans the whole run does not lengthen the chosen time" {
	{ head -n -1 job.jsonl; at 10 filesystem '"mount":"/","interval_ns":10000000000,"size_bytes":9'
		tail -n 1 job.jsonl; } >seldom.jsonl
	reports -f json --step-range 2-4 seldom.jsonl
	jq -e '.recordings[0].duration_ns == 3e9 and (.selection | test("whole intervals"))' out
}

@test "by time, and whole intervals are said to be so" {
	gives "$((6 * (2 + 4))) 4 2" --since 1s --until 3s
	gives "$((6 * (2 + 4))) 4 2" --since 2026-01-02T03:04:06Z --until 2026-01-02T05:04:08+02:00
	gives "$((6 * (2 + 4))) 2 2" --since 1.5s --until 2.5s
	jq -e '.selection | test("covers the whole intervals")' out
	gives "$((6 * 16)) 2 1" --step-range 2-4 --since 4s
}

@test "steps go by their aligned numbers and times by the common clock, also for one rank" {
	# node1 attaches in step 7, and its clock is 3 s ahead.
	"$WORKLOADS/made_up_cluster" job hosts=2 ranks=4 steps=100 stagger=7 offset_us=3000000 >/dev/null
	reports -f json --rank 2,3 --step-range 20-21 job
	jq -e '(.recordings | map(.host)) == ["node1"] and (.cluster.jobs[0] | [.first_shared_step, .last_shared_step]) == [20, 21]' out
	reports -f json --rank 3 --step-range 20-21 job
	same "$(jq -c '.steps[0] | [.p50_ns, .max_ns]' out)" \
		"$(jq -sc 'map(select(.kind == "step" and .rank == 3 and (.step | IN(13, 14))).duration_ns) | sort' job/node1.jsonl)"
	reports -f json --since 5s --until 6s job
	jq -e '.cluster.jobs[0].ranks | map(.first_step) | length == 4 and max - min <= 1' out
}

@test "a window that ends early is no hang" {
	"$WORKLOADS/made_up_cluster" job hosts=2 ranks=4 steps=100 enqueue=1 late=2 >/dev/null
	for filter in '--until 4.05s' '--step-range 10-20' '--rank 0'; do
		# shellcheck disable=SC2086 # an option and its value
		reports -f json $filter job
		jq -e 'all(.findings[]; .rule != "stuck_collective") and .steps[0].complete > 10' out
	done
}

@test "a filter that nothing passes, or that is misspelt, is an error" {
	refuses 1 'no recorded process has that rank' report --rank 2 job.jsonl
	refuses 1 'no recorded process has that rank and PID' report --rank 0 --pid 42 job.jsonl
	refuses 1 'none of those steps was recorded; the last is step 9' report --step-range 10- job.jsonl
	refuses 1 'no steps were recorded there' report --pid 43 --step-range 1 job.jsonl
	refuses 1 'nothing was recorded between.*start at 2026-01-02T03:04:05.* last 10.0 s' report --since 11s job.jsonl
	refuses 1 'nothing was recorded between' report --since 3s --until 2s job.jsonl
	refuses 2 "--rank takes a number, or a range such as 4-7 or 4-, not '3-1'" report --rank 3-1 job.jsonl
	refuses 2 '--pid takes a number' report --pid '' job.jsonl
	refuses 2 '--step-range takes one range' report --step-range 1,3 job.jsonl
	refuses 2 '--since takes a time' report --since yesterday job.jsonl
}
