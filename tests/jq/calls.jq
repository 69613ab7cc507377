# Checks of launch, range and blind rows against the lines of the scripted, eager and timed workloads.
include "recording";

def named($name): map(select(.name == $name));

def calls_by(labels): group_by(labels) | map([(.[0] | labels), sum(.calls)]);

def launches_agree($truth):
  ($truth | length | between(1; infinite)),
  (rows("launch") | calls_by([.pid, .name]) | equals($truth | calls_by([.pid, .name]))),
  lossless;

# The blind rows of a file, in the processes with this PID that joined the trace in this way.
def blind_rows($pid; $origin; $file):
  (rows("process") | of($pid) | map(select(.origin == $origin).key)) as $keys
  | rows("blind") | map(select((.key | IN($keys[])) and (.name // "" | endswith($file))));

def range_totals:
  {name: .[0].name, calls: sum(.calls), returns: sum(.returns), unfinished: sum(.unfinished),
   untimed: sum(.untimed), total_ns: sum(.total_ns), busy_ns: sum(.busy_ns),
   max_ns: (map(.max_ns) | max)};

def range_of($name): rows("range") | named($name) | range_totals;

def ranges_balance:
  rows("range") | group_by([.key, .name])[] | range_totals
  | {name, calls: (.returns + .unfinished + .untimed)} as $parts
  | ({name, calls} | equals($parts)), (.busy_ns | between(0; infinite)), .busy_ns <= .total_ns;

def bracketed($account; $field):
  .[$field] as $time
  | try ($time | between($account.inside[$field]; $account.outside[$field]))
    catch error("\($account.name), \($field): \(.)");

# $fields are the times to compare with the workload's clock.
def range_agrees($account; $fields):
  range_of($account.name)
  | ({name, calls, returns, unfinished, untimed}
     | equals($account | {name, calls, returns, unfinished: (.calls - .returns), untimed: 0})),
    bracketed($account; $fields[]);

def ranges_agree($truth; $names):
  ($names[] as $name
   | ($truth | named($name) | length | equals(1)),
     range_agrees($truth | named($name)[0]; ["total_ns", "busy_ns", "max_ns"])),
  lossless;
