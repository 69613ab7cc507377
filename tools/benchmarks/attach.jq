# Turns the laps of the attach cases into their figures: medians, with the largest.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
def spread: "\(median * 10 | round / 10) (\(max * 10 | round / 10)) ms";
def verdict($target):
	spread + if $has_targets then "; target under \($target): \(if median < $target then "met" else "MISSED" end)" else "" end;
def times($phase): map(select(.phase == $phase).ms);
def delays($phase): map(select(.phase == $phase).job.delay_ns / 1e6);

"\n\($title); median (largest) of \(times("attach") | length) rounds",
"  until tracing        \(times("attach") | verdict(1000))",
"    stepscope's CPU    \(map(.cpu_ms // empty) | spread)",
"    perf uprobes       \(map(.perf_links) | max)",
"    longest delay      \(delays("attach") | verdict(5))",
"  until it has exited  \(times("detach") | verdict(1000))",
"    longest delay      \(delays("detach") | verdict(5))",
"  untraced, in 0.7 s",
"    longest delay      \(delays("untraced") | spread)"
