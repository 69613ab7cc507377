# Selections for the tests of collectives.

include "recording";

# Gives each row of a process that process's rank.
def ranked:
  (rows("process") | map({key: "\(.key)", value: .rank}) | from_entries) as $ranks
  | map(.rank = $ranks["\(.key)"]);

def of_rank($rank): map(select(.rank == $rank));
def calls_made: rows("event") | map(select(.category == "collective")) | sort_by(.start_ns);
def notes($regex): rows("note") | map(select(tojson | test($regex)));
def waits: rows("sync") | group_by(.api) | map([.[0].api, sum(.calls), sum(.returns)]);

# Each call with its group's row, as last written.
def calls_with_groups:
  rows("group") as $groups
  | calls_made | map(.group as $number | .group = ($groups | map(select(.group == $number)) | last));

def totals(calls):
  group_by([.rank, .op, .datatype])
  | map([.[0].rank, .[0].op, .[0].datatype, sum(calls), (map(.bytes) | add)]);

# The events are the calls that the workload printed, in order, and the rows are their sums.
def as_printed($truth):
  ($truth | map(select(.op))) as $calls
  | def listed: map([.op, .datatype, .bytes, .peer]);
    (($calls | map(.rank) | unique[]) as $rank
      | calls_made | of_rank($rank) | listed | equals($calls | of_rank($rank) | listed)),
    (rows("collective") | totals(.calls) | equals($calls | totals(1))),
    lossless;
