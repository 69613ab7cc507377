# Compares a recording with the rows that the placement workload expects ($truth). Prints a line per
# case: its name, its bytes, the bytes that differ, and the differences as recorded minus expected.
include "recording";

(reduce rows("region")[] as $row ({}; .["\($row.key) \($row.region)"] = $row.start)) as $starts
| (reduce (.[] | select(.region and .bytes)) as $row ({};
    .["\($row.pid) \($starts["\($row.key) \($row.region)"]) \($row.kind) \($row.phase)"] += [$row]))
  as $recorded

# Takes the expected rows of one region; they name the labels that must agree.
| def differences:
    (.[0] | keys - ["case", "start", "bytes"]) as $names
    | def labels: . as $row | reduce $names[] as $name ({}; .[$name] = $row[$name]);
      map(.bytes *= -1) + ($recorded[.[0] | "\(.pid) \(.start) \(.kind) \(.phase)"] // [])
    | group_by(labels)[]
    | (.[0] | labels) + {bytes: sum(.bytes)}
    | select(.bytes != 0);

  $truth | group_by(.case)[]
  | [group_by([.pid, .start, .kind, .phase])[] | differences] as $differences
  | "\(.[0].case) \(sum(.bytes)) \($differences | sum(.bytes | fabs)) \($differences | tojson)"
