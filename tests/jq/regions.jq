# Checks of a recording against the lines of the regions workload.
include "recording";

# The region rows of a case, in the order in which the workload printed their addresses.
def case_regions($truth; $case):
  . as $rows
  | $truth | map(select(.case == $case) | {pid, start})
  | reduce .[] as $place ([]; if any(.[]; . == $place) then . else . + [$place] end)
  | map(. as $place | $rows | of($place.pid) | regions_at($place.start)[]);

def regions_agree($truth; $case):
  . as $rows
  | ($truth | map(select(.case == $case) | del(.case))) as $expected
  | ($expected | length | between(1; infinite)),
    (case_regions($truth; $case)
     | map(. as $region
       | {pid, start, "end": .end,
          bytes: ($rows | within($region; "first_touch") | sum(.bytes))})
     | sort | equals($expected | sort));

def all_regions_agree($truth): regions_agree($truth; $truth | map(.case // empty) | unique[]);

# The workload counts its calls from the attach to its exec.
def mapping_calls_agree($truth):
  (of($truth[0].pid) | rows("process")[0].key) as $key
  | rows("mapping") | map(select(.key == $key)) | group_by(.op)
  | map({op: .[0].op, calls: sum(.calls), errors: sum(.errors), bytes: sum(.bytes)})
  | equals($truth | map(select(.op)) | sort_by(.op));
