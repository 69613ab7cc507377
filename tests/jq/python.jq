# Checks of step rows against the lines of the Python workloads.
include "recording";
include "steps";

def notes: rows("note") | map(select(.source == "python").message) | join("\n");

# The last rows are the calls in $truth. Each began and returned between the readings around it.
def ends_with_calls($truth; $boundary):
  steps_are_numbered(step_rows | length), lossless,
  (step_rows[-($truth | length):] as $rows
   | ($rows | map([.pid, .boundary]) | equals($truth | map([.pid, $boundary]))),
     (range(($truth | length) - 1) as $i | $rows[$i] | lasts($truth[$i]; $truth[$i + 1])),
     (range($truth | length) as $i | $truth[$i] as $call | $rows[$i].busy_ns | values
      | between($call.leaving_ns - $call.after_ns; $call.left_ns - $call.before_ns)));

def has_only_calls($truth; $boundary):
  (step_rows | length | equals($truth | length)), ends_with_calls($truth; $boundary);

def untimed_steps: step_rows | map(select(.busy_ns == null).step);
