# Checks of a recording against the accounts of torch_loops.py and torch_ranks.py.
include "recording";
include "steps";

def steps_agree($truth; $boundary):
  steps_are_numbered($truth | length), step_durations_agree($truth), lossless,
  (step_rows | map(.boundary) | unique | equals([$boundary]));

def phases_add_up:
  .duration_ns as $duration
  | [.data_loading_ns, .forward_ns, .backward_ns, .optimizer_ns, .communication_ns, .other_ns]
  | add | equals($duration);

def phases_agree($truth):
  step_rows[:-1][] | . as $row | $truth[.step] as $own
  | phases_add_up, (.forward_inferred | equals(true)),
    (("data_loading", "forward", "backward", "optimizer", "other") as $phase
     | $row[$phase + "_ns"] | between($own.inside[$phase]; $own.outside[$phase] // infinite));

# The thread's CPU clock leaves out what a hypervisor steals, so it bounds on_cpu_ns only from below.
def thread_times_agree($truth):
  step_rows[:-1][] | $truth[.step] as $this | $truth[.step + 1] as $next | .duration_ns as $duration
  | (.on_cpu_ns + .waiting_for_cpu_ns + .blocked_ns | equals($duration)),
    (.on_cpu_ns | between(0.9 * ($next.before_cpu_ns - $this.after_cpu_ns);
                          $duration - 0.9 * $this.slept_ns)),
    (.waiting_for_cpu_ns | between($next.before_waiting_ns - $this.after_waiting_ns;
                                   $next.after_waiting_ns - $this.before_waiting_ns)),
    (.blocked_ns + .waiting_for_cpu_ns | between(0.9 * $this.slept_ns; $duration));

def range_sum($name; field): rows("range") | map(select(.name == $name)) | sum(field);

# Version 1 ends DDP's wait in a tail call, so steps have no phases until its caller has been learnt.
def split_steps: step_rows[:-1] | map(select(.other_ns));

def ranks_agree($truth):
  (rows("group") | group_by(.pid) | map(map(.identity)) | unique | length | equals(1)),
  (($truth | map(.pid) | unique | length | equals(2)), lossless),
  (($truth | group_by(.pid)[]) as $own | of($own[0].pid)
   | rows("group") as $groups | ($own | map(select(.step))) as $steps
   | ($groups | map(.identity | strings) | unique | length | equals(2)),
     ($own | map(select(.size) | del(.pid)) | to_entries[]
      | .value as $expected | $groups[.key] | . + $expected == . and .name == $expected.name),
     (rows("collective") | map(select(.group == $groups[0].group and .calls > 0)) | sort_by(.step)
      | (map({step, op, calls, bytes})
         | equals($steps | map({step, op: "allreduce", calls: 1, bytes}))),
        (map(.sequence - .step) | unique | length | equals(1))),
     (rows("collective") | map(select(.group == $groups[1].group and .calls > 0) | {op, bytes, sequence})
      | sort_by(.sequence) | equals($own | map(select(.op) | del(.pid)))),
     (split_steps[] | phases_add_up, .forward_ns > 0, (.forward_inferred | not)));

# Rank 0 cannot leave its backward pass before rank 1 has begun its own.
def lateness_is_communication($truth):
  ($truth | map(select(.rank == 0))) as $early | ($truth | map(select(.rank == 1))) as $late
  | of($early[0].pid) | split_steps
  | (.[] | .backward_ns + .communication_ns
           <= $early[.step].after_ns - $early[.step].before_ns),
    (map(.communication_ns - 0.5 * ($late[.step].before_ns - $early[.step].before_ns))
     | max | between(0; infinite));
