# Accounts for a load that ran while the whole system was traced.
include "recording";

# The rows of the processes that `is_root` selects, and of their descendants. Keys rise with time.
# Rows that were folded so far as to lose their process can only be the load's.
def family(is_root):
  (reduce (rows("process") | sort_by(.key))[] as $process ({};
     if ($process | is_root) or .["\($process.parent_key)"] then .["\($process.key)"] = true
     else . end)) as $keys
  | map(select($keys["\(.key)"] or (.other and .key == null)));

# A line of the account. `uncounted` more may have happened, but only among what was lost.
def account($unit; $recorded; $happened; $uncounted):
  lost($unit) as $lost
  | {$unit, $happened, $recorded, $lost,
     met: ($recorded <= $happened and $recorded + $lost >= $happened
           and $recorded + $lost <= $happened + $uncounted)};

def account($unit; $recorded; $happened): account($unit; $recorded; $happened; 0);

def all_are_met: map(select(.met | not)) | equals([]);

# Against the line of the crowd workload. A loss does not say on which node its pages were. Folded rows
# may hold the ioctls of the shell that waits for it, which all fail.
def crowd_accounts($truth):
  family(.pid == $truth.pid) as $own
  | account("processes"; $own | rows("process") | map(select(.origin == "fork")) | length;
            $truth.processes),
    account("mappings"; $own | rows("mapping") | sum(.calls); $truth.mappings),
    account("ioctls"; $own | rows("ioctl") | sum(.calls - .errors); $truth.ioctls),
    account("first_touch_bytes";
            $own | rows("first_touch") | map(select(.page_node == $truth.node)) | sum(.bytes);
            $truth.bytes; $truth.faulted_bytes - $truth.bytes);

# Against what `perf stat -x,` counted for the command that it ran. The allocator also counts pages that
# a fault gives back at once: in some layouts of the stack, one in each forked child. A process whose
# every event was lost has no row, so a child may have to be known by its name.
def storm_accounts($perf; $counts):
  def counted($regex):
    [$counts / "\n" | .[] / "," | select(.[2] // "" | test($regex))[0] | tonumber] | add;
  (family(.pid == $perf or .comm == "true") | family(.origin == "exec" and .pid != $perf)) as $own
  | account("processes"; $own | rows("process") | map(select(.origin == "fork")) | length;
            counted("task_newtask"))
    as $processes
  | (if lost("first_touch_bytes") > 0 then $processes | .met = (.recorded <= .happened)
     else $processes end),
    account("mappings"; $own | rows("mapping") | sum(.calls); counted("map$|brk$|shm[ad]t$")),
    account("ioctls"; $own | rows("ioctl") | sum(.calls); counted("ioctl$")),
    (account("first_touch_bytes"; $own | rows("first_touch") | sum(.bytes);
             counted("mm_page_alloc") * 4096)
     | .met = (.happened as $all | $all - .recorded - .lost
               | . > -$all / 1000 and . < $all / 1000 + $processes.happened * 4096));
