# Checks of cpu_sample and blocked rows against the lines of the profiled workload.
include "recording";

# The rows of a kind, each with the frames of its site.
def profile($kind):
  INDEX(rows("site")[]; .site) as $sites
  | rows($kind) | map(.frames = ($sites[.site | tostring].frames // []));

def under($function): map(select(any(.frames[]; .function == $function)));
def at($function; $line): map(select(any(.frames[]; .function == $function and .line == $line)));

# Within a share of the expected time, and some milliseconds more.
def near($expected; $share; $ms):
  between($expected * (1 - $share) - $ms * 1e6; $expected * (1 + $share) + $ms * 1e6);

def median: sort | .[length / 2 | floor];

def functions_have_their_cpu_time($truth; $share):
  profile("cpu_sample") as $rows
  | $truth | map(select(.cpu_ns)) | group_by(.function)[] as $own
  | $rows | under($own[0].function) | sum(.cpu_ns) | near($own | sum(.cpu_ns); $share; 10);

# A host may steal time at any moment, which the workload takes for sleep; hence the median.
def lines_have_their_sleeps($truth; $ms):
  profile("blocked") as $rows
  | $truth | map(select(.blocked_ns)) | group_by(.function)[]
  | map(. as $own | $rows | map(select(.tid == $own.tid and (.step // -1) == $own.step))
        | at($own.function; $own.line) | sum(.blocked_ns) - $own.blocked_ns)
  | median | near(0; 0; $ms);

def idler($truth): profile("blocked") | map(select(.tid == $truth[0].idler));

# A thread that never wakes has slept through each step, to the nanosecond.
def idler_fills_the_steps($truth):
  idler($truth) as $rows
  | rows("step")[] | select(.partial | not) as $step
  | $rows | map(select(.step == $step.step)) | sum(.blocked_ns) | equals($step.duration_ns);
