# Checks of the sites of regions and first touches against the lines of a workload's source.
include "recording";

def case_of($truth; $name): $truth | map(select(.case == $name))[0] // error("no case \($name)");

# The one region that is named so, or that starts there and has such a site.
def region_named($name):
  rows("region") | map(select(.name == $name)) | group_by(.region) | map(last)
  | if length == 1 then .[0] else error("\(length) regions are named \($name)") end;

def site_of($row): rows("site") | map(select(.site == $row.site))[0];

def place_of($row): site_of($row) | "\(.file // "" | sub(".*/"; "")):\(.line)";

# Bytes by the place that `place` gives each of the region's first_touch rows.
def touched_by($region; place):
  . as $rows
  | within($region; "first_touch") | map(. as $row | {bytes, place: ([$rows, $row] | place)})
  | group_by(.place) | map({key: .[0].place, value: sum(.bytes)}) | from_entries;

def touched($region): touched_by($region; .[1] as $row | .[0] | place_of($row));

def expected_places: .touched | with_entries(.key |= "touch_sites.c:" + .);

# The case's region has the line that allocated it, and each touching line has exactly its bytes.
def sites_agree($truth; $name):
  case_of($truth; $name) as $case
  | . as $rows
  | regions_at($case.start) as $regions
  | $regions | map(. as $region | select($rows | place_of($region) == "touch_sites.c:\($case.allocated)"))
  | (length == 1 or error("\($name): line \($case.allocated) is not among \($regions)")),
    (.[0] as $region | $rows
     | ($region.site_estimated | equals(null)),
       (touched($region) | with_entries(select(.key != "touch_sites.c:\($case.allocated)"
                                               or $case.touched["\($case.allocated)"]))
        | equals($case | expected_places)));

def global_agrees($truth; $name; $file):
  case_of($truth; $name) as $case
  | region_named($name) as $region
  | ($region.start | equals($case.start)),
    ($region.module | matches("/\($file)$")),
    # Where the file is not cached, reading it is a first touch too.
    (map(select(.kind != "first_touch" or .backing != "file"))
     | touched($region) | equals($case | expected_places)),
    (within($region; "resident") | map(select(.phase == "end")) | sum(.bytes)
     | equals($case.touched | add));

def mapped_cases_agree($truth):
  sites_agree($truth; "in_order", "single_pages", "alternating", "at_random", "two_memsets",
                      "read", "populate", "mremap", "shmat", "mapped_block");

def globals_agree($truth):
  global_agrees($truth; "zeroed_array", "given_array"; "touch_sites"),
  global_agrees($truth; "library_array"; "liblibrary_array.so");

def thread_stacks_agree($truth):
  (region_named("[stack of thread \($truth[0].sleeper)]") as $region
   | within($region; "resident") | map(.phase) | unique | equals(["attach", "end"])),
  (case_of($truth; "arena_block").tid as $tid
   | within(region_named("[stack of thread \($tid)]"); "first_touch")
   | map(select(.tid == $tid)) | sum(.bytes) | between(98 * 4096; 110 * 4096));

# The Fortran workload, with the lines of its markers.
def fortran_agrees($temporary; $module_array; $common_block):
  (8 * 1024 * 1024) as $bytes
  | (touched(region_named("__fields_MOD_pressure"))["temporary.f90:\($module_array)"],
     touched(region_named("grid_"))["temporary.f90:\($common_block)"],
     (. as $rows | rows("region")[] | . as $region | $rows
      | select(place_of($region) == "temporary.f90:\($temporary)")
      | touched($region)["temporary.f90:\($temporary)"]))
  | between($bytes - 4096; $bytes + 4096);

# Each of the triad's three arrays of 32 MiB is shared evenly among `threads` threads and nodes.
def triad_agrees($allocating; $initialising; $threads):
  def even(part): group_by(part) | map(sum(.bytes) * $threads / 1048576 | round)
    | map(select(. > 0)) | equals([range($threads) | 32]);
  . as $rows
  | $allocating[] as $line
  | rows("region") | map(. as $region | select($rows | place_of($region) == "triad.c:\($line)"))
  | (length | equals(1)),
    (.[0] as $region | $rows
     | (touched($region)["triad.c:\($initialising)"] / 1048576 | round | equals(32)),
       (within($region; "first_touch") | even(.tid), even(.page_node)),
       (within($region; "resident") | map(select(.phase == "end")) | even(.node)));
