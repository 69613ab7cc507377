# Checks of one process's rows against the lines of the steps workload.
include "recording";

def step_rows: rows("step") | sort_by(.step);

# Steps are numbered from 0 without a gap, and only the last is partial.
def steps_are_numbered($count):
  step_rows
  | (map(.step) + [$count] | .[1:]) as $next
  | (.[0].step | equals(0)),
    (map(.step + .steps) | equals($next)),
    (map(.partial) | equals([range(length - 1) | false] + [true]));

def steps_hold_their_work($truth):
  def work: {step, first_touch_bytes, mappings, launches, ioctls};
  step_rows
  | (length | equals($truth | length)),
    (.[] | . as $row | work | equals($truth[$row.step] | work));

def totals_agree($truth):
  (rows("launch") | sum(.calls) | equals($truth | sum(.launches))),
  (rows("ioctl") | sum(.calls) | equals($truth | sum(.ioctls))),
  (rows("mapping") | sum(.calls) | equals($truth | sum(.mappings))),
  (rows("first_touch") | sum(.bytes) | equals($truth | sum(.first_touch_bytes)));

def step_faults_agree($truth):
  step_rows[:-1][]
  | $truth[.step] as $this | $truth[.step + .steps] as $next
  | .faults
  | between($next.faults_before - $this.faults_after; $next.faults_after - $this.faults_before);

# A step row against the clock readings around its own boundary and the next: to 1% or 20 us.
def lasts($this; $next):
  ([.duration_ns / 100, 20000] | max) as $slack
  | .duration_ns
  | between($next.before_ns - $this.after_ns - $slack; $next.after_ns - $this.before_ns + $slack);

def step_durations_agree($truth):
  step_rows[:-1][] | lasts($truth[.step]; $truth[.step + .steps]);

def units_add_up($truth):
  def unit($name; recorded; $happened):
    {($name): (recorded + lost($name))} | equals({($name): $happened});
  unit("steps"; rows("step") | sum(.steps); $truth | length),
  unit("launches"; rows("launch") | sum(.calls); $truth | sum(.launches)),
  unit("ioctls"; rows("ioctl") | sum(.calls); $truth | sum(.ioctls)),
  unit("mappings"; rows("mapping") | sum(.calls); $truth | sum(.mappings)),
  unit("first_touch_bytes"; rows("first_touch") | sum(.bytes); $truth | sum(.first_touch_bytes));

# For a run that must have overflowed its ring.
def nothing_unaccounted($truth):
  units_add_up($truth),
  (rows("loss") | any(.cause == "ring_full") | equals(true)),
  ((rows("loss") | sum(.count)) as $lost | rows("end")[0].lost | equals($lost));
