# What the heap rows of a recording add up to.
include "recording";

# The rows of one thread, in the terms of the heap workload's lines.
def thread_sums($tid):
  map(select(.tid == $tid)) as $own
  | ($own | rows("heap"))
  | {allocations: sum(.allocations), bytes: sum(.bytes), frees: sum(.frees),
     freed_bytes: sum(.freed_bytes), temporaries: sum(.temporaries), errors: sum(.errors),
     reallocs: sum(.reallocs), realloc_chains: sum(.realloc_chains),
     longest_chain: (map(.longest_chain) | max),
     min_bytes: (map(.min_bytes | values) | min), max_bytes: (map(.max_bytes) | max),
     large: (sum(.bytes) / 70000 | floor),
     live_bytes: ($own | rows("heap_live") | map(select(.phase == "end")) | sum(.bytes))};

def scenes_agree($truth; $count):
  ($truth | length | equals($count)),
  ($truth[] as $scene | thread_sums($scene.tid) as $got
   | [$scene.scene, ($scene.sums | with_entries(.value = $got[.key]))]
   | equals([$scene.scene, $scene.sums]));

def live($phase): rows("heap_live") | map(select(.phase == $phase)) | [sum(.blocks), sum(.bytes)];
def allocated($kind): rows($kind) | [sum(.allocations), sum(.bytes)];

def sites_at($file; $line):
  [rows("site")[] | select(.line == $line and (.file | endswith($file))) | .site];
def at_line($file; $line):
  sites_at($file; $line) as $sites | map(select(.site | IN($sites[])));

# The heap rows whose innermost calls are at those offsets of their files.
def called_from($offsets):
  ([rows("site")[] | select($offsets == [limit($offsets | length;
    .frames[] | select(.inlined | not).offset // empty)])] | INDEX(.site)) as $sites
  | rows("heap") | map(select($sites[.site | tostring]));

# A thread's exact allocations and bytes by size class.
def classes($tid):
  rows("heap_sizes") | map(select(.tid == $tid)) | group_by(.size_class_bytes)
  | map({key: (.[0].size_class_bytes | tostring), value: [sum(.allocations), sum(.bytes)]})
  | from_entries;

def near($expected; $share): between($expected * (1 - $share); $expected * (1 + $share));
