# Compares the Python frames of sites with those that a workload printed.

include "recording";

def site($number): first(rows("site")[] | select(.site == $number));
def python_frames: .frames | map(select(.python) | [.function, .file, .line]);

# The sites that were checked, not inferred, in the region of one line of the workload's.
def sites_of($touch):
  . as $all | of($touch.pid) | regions_at($touch.start)[] as $region
  | within($region; "first_touch") | map(select(.site and (.site_estimated | not)).site) | unique[]
  | . as $number | $all | site($number);

def has_frames($touch):
  [$touch.scene, [sites_of($touch) | python_frames]] | .[1] |= unique
  | equals([$touch.scene, [$touch.frames[:64]]]);

# A frame may have no name, but never that of other code.
def has_no_other_frames($touch):
  sites_of($touch) | [python_frames, $touch.frames] | transpose[]
  | .[1] as $own | .[0] | . == [null, null, null] or equals($own);

def bytes_at($file; $line):
  (rows("site") | map(select(.file == $file and .line == $line).site)) as $sites
  | rows("first_touch") | map(select(.site | IN($sites[]))) | sum(.bytes);
