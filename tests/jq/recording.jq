# Assertions, and selections from the array of a recording's rows.

def verdict:
  if length > 0 and all(. == true) then empty else error("the checks gave \(tojson)") end;

def equals($expected):
  . == $expected or error("expected \($expected | tojson), got \(tojson)");

def between($low; $high):
  (type == "number" and . >= $low and . <= $high)
  or error("expected \($low) to \($high), got \(tojson)");

def matches($regex): test($regex) or error("expected /\($regex)/, got \(tojson)");

def rows($kind): map(select(.kind == $kind));
def of($pid): map(select(.pid == ($pid | tonumber)));
def sum(field): map(field) | add // 0;

def source($name): .[0].sources[] | select(.name == $name);
def lost($unit): rows("loss") | map(select(.unit == $unit)) | sum(.count);
def lossless: rows("loss") + [rows("end")[].lost] | equals([0]);
# On a busy machine some kernels pass no hook for a few of the wake-ups.
def loses_only_skipped_hits:
  (rows("blocked") | sum(.waits) / 50) as $few
  | rows("loss") | (map(select(.cause != "recursion")) | equals([])), (sum(.count) | between(0; 20 + $few));

# The rows of a kind that belong to one region row.
def within($region; $kind):
  rows($kind) | map(select(.key == $region.key and .region == $region.region));

# The regions that start at an address, as last written.
def regions_at($start):
  rows("region") | map(select(.start == $start)) | group_by([.key, .region]) | map(last);

# Calls per PID, from the recording's ioctl rows or from the lines of the family workload.
def ioctls_by_pid: rows("ioctl") | group_by(.pid) | map([.[0].pid, sum(.calls)]);
def members: map([.pid, .ioctls]) | sort;

def calls_by_command:
  group_by([.device, .cmd])
  | map({device: .[0].device, cmd: .[0].cmd, calls: sum(.calls), errors: sum(.errors)});

def launches($regex): rows("launch") | map(select(.name | test($regex))) | sum(.calls);
