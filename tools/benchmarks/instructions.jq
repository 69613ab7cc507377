# Turns the counts of instructions.bash into a table. A round's count includes the timer's ticks,
# so the lowest stands for a batch.

def pad($width): tostring | (" " * ($width - length) // "") + .;

def target($method; $job):
	if $method == "fentry_no_sites" then null
	elif $job == "fault" and $method == "fentry" then 3
	elif $job | IN("outside_fault", "outside_call", "launch") then 1.3
	else null end;

. as $counts
| def count($tracer; $job): $counts[] | select(.tracer == $tracer and .job == $job).batch.ns_per_event | min;
  def added($tracer; $job): count($tracer; $job) - count("untraced"; $job) | round;

  "instructions: for one event, in a guest with Linux \($series)",
  (("fentry", "fentry_no_sites", "tracepoint") as $method
	| "  \($method | pad(15)) untraced  empty adds  stepscope adds  ratio",
	  ($counts[] | select(.tracer == "untraced").job as $job
		| added("empty " + ($method | split("_")[0]); $job) as $floor
		| added($method; $job) as $cost
		| target($method; $job) as $target
		| "  \($job | pad(15))\(count("untraced"; $job) | round | pad(9))\($floor | pad(12))\($cost | pad(16))"
		+ if $floor < 10 then "  no hook" else
			($cost / $floor * 100 | round / 100 | pad(7))
			+ if $target then "; target at most \($target): \(if $cost <= $target * $floor then "met" else "MISSED" end)" else "" end
		  end),
	  "  its own processes: \($counts[] | select(.tracer == $method).own // empty | . / 1e6 | round) million over these batches and the next second")
