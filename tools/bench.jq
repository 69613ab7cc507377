# Turns one case's samples from tools/bench into its figures: medians, with the quartiles.

def quantile($share):
	sort | ((length - 1) * $share) as $at
	| .[$at | floor] + (.[$at | ceil] - .[$at | floor]) * ($at - ($at | floor));

def figure($scale): . * $scale | round / $scale;

def spread($scale):
	"\(quantile(0.5) | figure($scale)) (\(quantile(0.25) | figure($scale)) to \(quantile(0.75) | figure($scale)))";

def row($name): "  " + ($name + " " * 18)[:18] + .;

group_by(.pair) | map(map({key: .tracer, value: (.ns = (.ns_per_event | quantile(0.5)))}) | from_entries)
| def added($tracer): .[$tracer].ns - .untraced.ns;

  # Without a peer the ratio is to the untraced time. A pair in which the peer seems free says
  # nothing for stepscope, so it counts against it.
  map(added("stepscope") / if $peer == "untraced" then .untraced.ns else [added($peer), 1] | max end) as $ratios
| "\($name): \($title); median (quartiles) of \(length) pairs",
  (map(.untraced.ns) | spread(1) + " ns" | row("untraced")),
  (("stepscope", $peer | select(. != "untraced")) as $tracer
	| "adds \(map(added($tracer)) | spread(1)) ns, and spends \(map(.[$tracer].tracer_ns) | spread(1)) ns in its own process"
	| row($tracer)),
  ("\($ratios | spread(1000)); target at most \($target): \(if ($ratios | quantile(0.5)) <= $target then "met" else "MISSED" end)"
	| row("ratio"))
