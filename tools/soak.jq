# Judges what the guests of tools/soak have gathered, and prints its lines.
include "recording";
include "load";

def verdict_of($met): if $met then "met" else "MISSED" end;
def tenths: . * 10 | round / 10;
def mib: . / 1048576 | tenths;

def account_line:
  "  \(.unit): \(.recorded) recorded + \(.lost) lost, \(.happened) happened: \(verdict_of(.met))";

def longest_interval:
  "  the longest interval of 1 s took \(map(.interval_ns // 0) | max / 1e9 | tenths) s";

# $truth has the workload's line and the tracer's microseconds, at a tenth and at the full size.
def crowd:
  $ARGS.named as {$rows, truth: [$_, $small, $line, $large]}
  | ($rows | (crowd_accounts($line) | account_line), longest_interval),
    "  the tracer ran \($small / 1000 | round) million instructions for a tenth and "
    + "\($large / 1000 | round) for all, \($large / $small | tenths) times, target 10: "
    + verdict_of($large <= 10 * $small);

# Tables fill during the first half. Peaks are compared, since some are emptied in turns.
def memory_line:
  length as $count
  | [range(4) as $i | .[$count * $i / 4 | floor:$count * ($i + 1) / 4 | floor] | max]
  | "  the tracer's peak memory in each quarter was \(map(mib | tostring) | join(", ")) MiB; "
    + "target: the last at most 2% above the third: \(verdict_of(.[3] <= .[2] * 1.02))";

def storms:
  $ARGS.named as {$rows, $counts, $memory, $perf}
  | ($rows | (storm_accounts($perf; $counts) | account_line), longest_interval),
    ($memory | memory_line);
