# Compares the Python frames of sites with those that a workload printed.

include "recording";

def site($number): first(rows("site")[] | select(.site == $number));
def python_frames: .frames | map(select(.python) | [.function, .file, .line]);

# The site that made the mapping of one line of the workload's.
def site_of($call):
  site(of($call.pid) | regions_at($call.start) | map(select(.end == $call.end))[0].site);

def has_frames($call):
  [$call.scene, (site_of($call) | python_frames)] | equals([$call.scene, $call.frames[:64]]);

# A frame may have no name, but never that of other code.
def has_no_other_frames($call):
  site_of($call) | [python_frames, $call.frames] | transpose[]
  | .[1] as $own | .[0] | . == [null, null, null] or equals($own);

# First touches by one line, leaving out the small ones of code that it runs for the first time.
def bytes_of($array):
  (rows("site") | map(select(.file == $array.file and .line == $array.line).site)) as $sites
  | rows("first_touch") | group_by(.region) | map(select(sum(.bytes) >= $array.bytes / 2)[])
  | map(select(.site | IN($sites[]))) | sum(.bytes);
