# Compares the numa source's rows with the lines of the policies workload.

include "recording";

def settings: {tid, name, cpus, allowed_nodes, policy, policy_nodes, policy_flags};
def without_repeats: reduce .[] as $each ([]; if last == $each then . else . + [$each] end);

# A sweep may also catch a thread before the first state that it prints.
def threads_as($truth):
  rows("thread") as $rows
  | $truth | map(select(.tid) | settings) | group_by(.tid)
  | (length | equals(2)),
    (.[] | without_repeats as $states
      | $rows | map(select(.tid == $states[0].tid)) | sort_by(.timestamp) | map(settings)
      | without_repeats | .[-($states | length):] | equals($states));

def ranges_as($truth):
  ($truth | map(select(.start))) as $ranges
  | rows("range_policy") | map({start, "end": .end, policy, policy_nodes, calls})
  | sort | equals($ranges | sort);

def routes:
  map(select(.cause and .to_node)) | group_by([.pid, .cause, .from_node, .to_node])
  | map(.[0] as $row | [$row.pid, $row.cause, $row.from_node, $row.to_node, sum(.bytes)]);
