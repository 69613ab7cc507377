# Compares rows with those that a workload of workloads/devices expects.
include "recording";

def device_rows:
  map(select(.kind | IN("launch", "copy", "device_memory", "sync", "mark", "range")));

def labels: {kind, api, name, domain, graph, grid, block, stream, direction, op};

def tallied:
  device_rows | group_by(labels)
  | map((.[0] | labels) + {calls: sum(.calls // 1), bytes: (map(.bytes) | add)}
        | with_entries(select(.value != null)));

def calls_agree($truth):
  tallied as $got | ($truth | tallied) as $expected
  | lossless,
    ($expected | length > 0),
    ({missing: ($expected - $got), unexpected: ($got - $expected)}
     | equals({missing: [], unexpected: []}));

# A range for which the workload gives no bounds must be untimed.
def ranges_agree($truth):
  ($truth | rows("range")[]) as $own
  | rows("range") | map(select(labels == ($own | labels)))
  | if $own.within_ns then sum(.total_ns) | between($own.within_ns[0]; $own.within_ns[1])
    else [sum(.returns), sum(.untimed)] | equals([0, 1]) end;

# The functions of which every call was timed, and no other had a call timed.
def timed_apis:
  device_rows | group_by(.api)
  | map(select(sum(.returns) > 0) | select(sum(.returns) as $timed | sum(.calls) | equals($timed))
        | .[0].api);

def notes($regex): rows("note") | map(select(tojson | test($regex))) | length;
