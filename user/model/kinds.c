/* The kinds of row and their columns. */
#include "model/kinds.h"

#include <string.h>

#include "model/alloc.h"

const struct column columns[COL_COUNT] = {
#define COLUMN(identifier, name, type, unit) [COL_##identifier] = { name, TYPE_##type, unit },
	COLUMNS(COLUMN)
#undef COLUMN
};

/* clang-format off */
#define ALWAYS(column, role, help) { COL_##column, ROLE_##role, true, help }
#define MAYBE(column, role, help) { COL_##column, ROLE_##role, false, help }

#define PID_HELP "Process ID, as ps shows it where stepscope runs"
#define KEY_HELP "The process row; tells apart processes that share a PID through reuse or exec"
#define PROCESS ALWAYS(PID, LABEL, PID_HELP), ALWAYS(KEY, LABEL, KEY_HELP)
#define PROCESS_OR_OTHER MAYBE(PID, LABEL, PID_HELP), MAYBE(KEY, LABEL, KEY_HELP), \
	MAYBE(OTHER, LABEL, "True where small rows beyond --max-keys were folded into this one; " \
			    "the labels in which they differed are absent")
#define INTERVAL ALWAYS(INTERVAL_NS, GAUGE, "The time that the counters cover, ending at timestamp")
#define SITE \
	MAYBE(SITE, LABEL, "The site row of the call stack; absent where none could be taken"), \
	MAYBE(SITE_ESTIMATED, LABEL, "True where the counts are exact, but their stack was inferred from a sample")
#define REPEATED MAYBE(REPEATED, LABEL, "True for a copy, with counters of 0, that lets a daemon's file be read alone")
#define SCALED \
	MAYBE(ESTIMATED, LABEL, "True where the counters are scaled up, from the time for which --max-overhead had the probes on or from samples"), \
	MAYBE(OBSERVED_SHARE, GAUGE, "With estimated, the share of the calls that was seen"), \
	MAYBE(AT_LEAST, LABEL, "True where the probes took most of the observed time, so that the true counts may be far higher")

static const struct field header[] = {
	ALWAYS(FORMAT, LABEL, "Version of the recording format"),
	ALWAYS(RECORDING, LABEL, "Random name of this recording; keys and regions are numbered within it"),
	MAYBE(PART, LABEL, "Number of this file, from 1, in a daemon's recording"),
	MAYBE(OFFSET_NS, GAUGE, "How long after the start of that recording this file begins"),
	ALWAYS(VERSION, LABEL, "Version of stepscope"),
	ALWAYS(KERNEL, LABEL, "Kernel release"),
	ALWAYS(COMMAND_LINE, LABEL, "stepscope's arguments, as strings"),
	ALWAYS(TARGET, LABEL, "What was traced, in words"),
	ALWAYS(INTERVAL_NS, GAUGE, "The aggregation interval that was asked for"),
	ALWAYS(SOURCES, LABEL, "An object per source: name, and either method and blind (what that "
			       "method cannot see, as strings) or off (why it did not run)"),
};

static const struct field node[] = {
	ALWAYS(NODE, LABEL, "NUMA node"),
	ALWAYS(CPUS, LABEL, "Its CPUs as a list such as 0-7,16; empty for a memory-only node"),
	ALWAYS(MEMORY_BYTES, GAUGE, "Its memory; 0 for a CPU-only node"),
	REPEATED,
};

static const struct field process[] = {
	PROCESS,
	MAYBE(NS_PID, LABEL, "Process ID in the process's own PID namespace"),
	ALWAYS(COMM, LABEL, "Command name"),
	ALWAYS(ORIGIN, LABEL, "How it joined the trace: attach, fork, exec or moved (into the cgroup)"),
	MAYBE(PARENT_KEY, LABEL, "The traced process that forked it, or that it was before exec"),
	MAYBE(RANK, LABEL, "Global rank in its job"),
	MAYBE(LOCAL_RANK, LABEL, "Rank among its job's processes on this host"),
	MAYBE(WORLD_SIZE, LABEL, "Number of ranks in its job"),
	MAYBE(JOB, LABEL, "Slurm job ID"),
	MAYBE(CONTAINER, LABEL, "ID of its container"),
	MAYBE(CONTAINER_NAME, LABEL, "Name of its container"),
	MAYBE(POD, LABEL, "Name of its Kubernetes pod"),
	MAYBE(POD_NAMESPACE, LABEL, "Namespace of that pod"),
	MAYBE(CGROUP, LABEL, "Path of its cgroup"),
	REPEATED,
};

static const struct field site[] = {
	ALWAYS(SITE, LABEL, "Number of the site"),
	ALWAYS(FRAMES, LABEL, "An object per frame, innermost first. Where known: function, file, line; module and "
			      "offset (in its file) for native code; inlined and python where true"),
	ALWAYS(FRAME, LABEL, "The index of the user's own innermost frame, which the next four repeat"),
	MAYBE(FUNCTION, LABEL, "Its function"),
	MAYBE(FILE, LABEL, "Its source file"),
	MAYBE(LINE, LABEL, "Its line"),
	MAYBE(MODULE, LABEL, "Its program or library"),
	MAYBE(TRUNCATED, LABEL, "True where the outermost frames are missing"),
	MAYBE(STATE, LABEL, "For the main thread of a process that has collectives and made no call for an "
			    "interval: silent, or stopped by a signal or a debugger"),
	MAYBE(PID, LABEL, "With state, that process"),
	MAYBE(KEY, LABEL, "With state, its key"),
	REPEATED,
};

static const struct field region[] = {
	PROCESS,
	ALWAYS(REGION, LABEL, "Number of the region"),
	ALWAYS(START, LABEL, "First address"),
	ALWAYS(END, LABEL, "First address past it"),
	ALWAYS(BACKING, LABEL, "anon, shmem, file or hugetlb"),
	MAYBE(NAME, LABEL, "Path of its file, symbol of its global array, or [heap], [stack], [stack of thread TID]"),
	MAYBE(MODULE, LABEL, "For a global array, its program or library"),
	MAYBE(MOVED_FROM, LABEL, "The region that mremap moved here"),
	SITE,
	REPEATED,
};

#define PLACEMENT \
	PROCESS_OR_OTHER, \
	MAYBE(TID, LABEL, "The thread that touched the pages"), \
	MAYBE(REGION, LABEL, "The region; absent where the pages lie in no known mapping"), \
	ALWAYS(CPU_NODE, LABEL, "Node of the CPU on which the thread ran"), \
	ALWAYS(PAGE_NODE, LABEL, "Node on which the pages lie"), \
	ALWAYS(BACKING, LABEL, "anon (a private copy of a file's page too), shmem, file or hugetlb"), \
	ALWAYS(PAGE_SIZE, LABEL, "Size of each page or large folio"), \
	MAYBE(PINNED, LABEL, "Whether the thread's affinity kept it on the CPUs of one node"), \
	SITE, \
	INTERVAL

static const struct field first_touch[] = {
	PLACEMENT,
	ALWAYS(BYTES, COUNTER, "Memory that the thread caused to be allocated"),
};

static const struct field mapped_existing[] = {
	PLACEMENT,
	ALWAYS(BYTES, COUNTER, "Memory that existed already and was mapped"),
};

static const struct field resident[] = {
	PROCESS_OR_OTHER,
	MAYBE(REGION, LABEL, "The region"),
	ALWAYS(PHASE, LABEL, "attach, end, or last: the latest sample of a large region that was gone before the end"),
	MAYBE(START_NS, GAUGE, "For phase last, when the sample was taken"),
	ALWAYS(NODE, LABEL, "Node on which the pages lie"),
	ALWAYS(BYTES, GAUGE, "Resident memory; a shared page counts in each process that maps it"),
	MAYBE(ESTIMATED, LABEL, "True where bytes is scaled up from a sample of the pages"),
};

#define POLICY \
	MAYBE(POLICY, LABEL, "Memory policy: default, local, bind, preferred, preferred_many, interleave or weighted_interleave"), \
	MAYBE(POLICY_NODES, LABEL, "The policy's nodes, as a list such as 0-1,4; may be empty"), \
	MAYBE(POLICY_FLAGS, LABEL, "Any of static, relative and balancing, with commas; may be empty")

static const struct field thread[] = {
	PROCESS_OR_OTHER,
	MAYBE(TID, LABEL, "The thread"),
	MAYBE(NAME, LABEL, "Its name"),
	MAYBE(CPUS, LABEL, "Its affinity, as a list such as 0-7,16"),
	MAYBE(CPU_NODES, LABEL, "The nodes of those CPUs"),
	POLICY,
	MAYBE(ALLOWED_NODES, LABEL, "The nodes from which its cpuset lets it allocate"),
	MAYBE(UNLISTED, COUNTER, "Changes before this row that came too fast to get their own; with other, the rows folded"),
	REPEATED,
};

static const struct field range_policy[] = {
	PROCESS_OR_OTHER,
	MAYBE(START, LABEL, "First address"),
	MAYBE(END, LABEL, "First address past it"),
	POLICY,
	ALWAYS(CALLS, COUNTER, "Calls of mbind that succeeded; 0 for a range that was found bound"),
	ALWAYS(BYTES, COUNTER, "Their lengths, or that of the range that was found"),
	REPEATED,
};

static const struct field device_node[] = {
	PROCESS,
	ALWAYS(DEVICE, LABEL, "Its path on the host"),
	MAYBE(DRIVER, LABEL, "Its driver"),
	MAYBE(NAME, LABEL, "An RDMA adapter's name, such as mlx5_0, or a GPU's model"),
	MAYBE(PCI_ADDRESS, LABEL, "Its PCI address"),
	MAYBE(NODE, LABEL, "The NUMA node to which it is attached; absent where the kernel knows none"),
	MAYBE(CPUS, LABEL, "The CPUs that are local to it"),
	REPEATED,
};

static const struct field migration[] = {
	PROCESS_OR_OTHER,
	MAYBE(FROM_NODE, LABEL, "Node on which the pages lay"),
	ALWAYS(TO_NODE, LABEL, "Node to which they moved"),
	MAYBE(CAUSE, LABEL, "balancing, syscall_or_cpuset, mbind, demotion, collapse, hotplug, memory_failure, "
			    "contiguous_range, long_term_pin or other"),
	INTERVAL,
	ALWAYS(BYTES, COUNTER, "Memory moved"),
};

static const struct field access[] = {
	PROCESS_OR_OTHER,
	MAYBE(TID, LABEL, "The thread that made the access"),
	MAYBE(REGION, LABEL, "The region"),
	SITE,
	ALWAYS(CPU_NODE, LABEL, "Node of the CPU on which the thread ran"),
	ALWAYS(PAGE_NODE, LABEL, "Node on which the page lay"),
	ALWAYS(METHOD, LABEL, "hinting_faults or pmu"),
	INTERVAL,
	ALWAYS(SAMPLES, COUNTER, "Accesses that the method saw; a sample, not a count of all"),
};

static const struct field mapping[] = {
	PROCESS_OR_OTHER,
	ALWAYS(OP, LABEL, "mmap, munmap, mremap, brk, shmat or shmdt"),
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Calls, failed ones included"),
	ALWAYS(ERRORS, COUNTER, "Calls that failed"),
	ALWAYS(BYTES, COUNTER, "Length of the calls that succeeded, in whole pages: the new length for "
			       "mremap; for brk, the bytes by which the break moved either way"),
};

static const struct field heap[] = {
	PROCESS_OR_OTHER,
	MAYBE(TID, LABEL, "The thread that allocated the blocks"),
	SITE,
	INTERVAL,
	ALWAYS(ALLOCATIONS, COUNTER, "Blocks allocated; a realloc counts as one"),
	ALWAYS(BYTES, COUNTER, "Bytes requested for them"),
	MAYBE(MIN_BYTES, GAUGE, "The smallest request"),
	MAYBE(MAX_BYTES, GAUGE, "The largest request"),
	ALWAYS(FREES, COUNTER, "Blocks of this site and thread that any thread freed or reallocated"),
	ALWAYS(FREED_BYTES, COUNTER, "Their bytes"),
	MAYBE(TEMPORARIES, COUNTER, "Those of them that were freed before their thread allocated again; absent where sampled"),
	MAYBE(LIFETIME_NS, COUNTER, "Their lifetimes, summed"),
	MAYBE(MAX_NS, GAUGE, "The longest lifetime"),
	MAYBE(HISTOGRAM, COUNTER, "Freed blocks by lifetime"),
	MAYBE(REALLOCS, COUNTER, "Allocations that resized a block"),
	MAYBE(REALLOC_CHAINS, COUNTER, "Those of them that were a block's first resizing"),
	MAYBE(LONGEST_CHAIN, GAUGE, "The most times that one block had been resized"),
	MAYBE(ERRORS, COUNTER, "Calls that returned no block; they are not among the allocations"),
	MAYBE(UNFOLLOWED, COUNTER, "Allocations beyond --max-blocks, which no free and no live figure includes"),
	MAYBE(SAMPLES, COUNTER, "With the in-process library, the sampled allocations from which the row is estimated; heap_sizes has the exact totals"),
	SCALED,
};

static const struct field heap_sizes[] = {
	PROCESS_OR_OTHER,
	MAYBE(TID, LABEL, "The thread that allocated the blocks, where the in-process library counted them"),
	MAYBE(METHOD, LABEL, "library, where it counted them exactly and the process's heap rows are estimates"),
	ALWAYS(SIZE_CLASS_BYTES, LABEL, "The largest power of two that no request is below; 0 for empty ones"),
	INTERVAL,
	ALWAYS(ALLOCATIONS, COUNTER, "Blocks allocated"),
	ALWAYS(BYTES, COUNTER, "Bytes requested for them"),
	SCALED,
};

static const struct field heap_live[] = {
	PROCESS_OR_OTHER,
	MAYBE(TID, LABEL, "The thread that allocated the blocks"),
	SITE,
	ALWAYS(PHASE, LABEL, "peak, the moment of the process's most requested bytes; or end"),
	ALWAYS(BLOCKS, GAUGE, "Blocks that were allocated within the trace, and live then"),
	ALWAYS(BYTES, GAUGE, "Their bytes"),
	MAYBE(ESTIMATED, LABEL, "True where sampling, losses, --max-blocks or --max-overhead have left these inexact"),
};

static const struct field footprint[] = {
	PROCESS,
	INTERVAL,
	MAYBE(REQUESTED_BYTES, GAUGE, "Bytes of the live blocks that were allocated within the trace"),
	MAYBE(PEAK_REQUESTED_BYTES, GAUGE, "The most of them during the interval"),
	MAYBE(VIRTUAL_BYTES, GAUGE, "Size of the address space"),
	MAYBE(RESIDENT_BYTES, GAUGE, "Resident memory"),
	MAYBE(ESTIMATED, LABEL, "True where sampling, losses or --max-blocks have left the requested bytes inexact"),
};

static const struct field cpu_sample[] = {
	PROCESS_OR_OTHER,
	MAYBE(TID, LABEL, "The thread"),
	SITE,
	MAYBE(STEP, LABEL, "The step row during which the samples were taken"),
	MAYBE(IN_KERNEL, LABEL, "True where the thread was in the kernel, which it entered from the site"),
	INTERVAL,
	ALWAYS(SAMPLES, COUNTER, "Times that the timer found the thread here"),
	ALWAYS(CPU_NS, COUNTER, "The time on a CPU that they stand for; an estimate"),
};

static const struct field blocked[] = {
	PROCESS_OR_OTHER,
	MAYBE(TID, LABEL, "The thread"),
	SITE,
	MAYBE(STEP, LABEL, "The step row during which it slept"),
	MAYBE(UNINTERRUPTIBLE, LABEL, "True for the sleep that ps shows as D: mostly disks, page faults and kernel locks"),
	INTERVAL,
	ALWAYS(WAITS, COUNTER, "Times that it went to sleep here; 0 where an earlier sleep only went on"),
	ALWAYS(BLOCKED_NS, COUNTER, "Its time asleep, up to the wake-up"),
};

static const struct field ioctl[] = {
	PROCESS_OR_OTHER,
	MAYBE(DEVICE, LABEL, "Device node, or for other descriptors socket, pipe, file, anon_inode or invalid"),
	MAYBE(DRIVER, LABEL, "The driver, where it is recognised"),
	MAYBE(CMD, LABEL, "The request number"),
	MAYBE(NAME, LABEL, "Its name, where the driver's commands are known"),
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Calls that returned"),
	ALWAYS(ERRORS, COUNTER, "Calls that failed"),
	MAYBE(INTERRUPTED, COUNTER, "Calls that a signal cut short; these are no errors, and one that is restarted counts again"),
	ALWAYS(TOTAL_NS, COUNTER, "Time from entry to return, summed"),
	ALWAYS(MAX_NS, GAUGE, "The longest call"),
	ALWAYS(HISTOGRAM, COUNTER, "Calls by duration"),
};

#define DEVICE_SHARES \
	MAYBE(DEVICE_COMPUTE_NS, COUNTER, "The part of device_busy_ns in which a kernel ran that is no collective"), \
	MAYBE(DEVICE_COMMUNICATION_NS, COUNTER, "The part of device_busy_ns in which a collective ran, its wait for other ranks included"), \
	MAYBE(DEVICE_OVERLAP_NS, COUNTER, "The time in which both ran; it is a part of each of the last two")

static const struct field step[] = {
	PROCESS,
	MAYBE(RANK, LABEL, "Global rank of the process"),
	ALWAYS(STEP, LABEL, "Number of the step in its process, from 0 at the attach"),
	ALWAYS(STEPS, COUNTER, "Steps in this row: 1, or more where fast steps were summarised"),
	ALWAYS(BOUNDARY, LABEL, "The function or range whose entry began it"),
	ALWAYS(START_NS, GAUGE, "Its start, counted from the header's timestamp"),
	ALWAYS(DURATION_NS, COUNTER, "Time to the next boundary; the sum where steps is more than 1"),
	ALWAYS(PARTIAL, LABEL, "True where the end of the process or of the trace cut the row's last step short"),
	MAYBE(BUSY_NS, COUNTER, "Time from the boundary function's entry to its return, where each of the row's calls was seen to return"),
	MAYBE(MIN_NS, GAUGE, "Summarised rows: the shortest complete step"),
	MAYBE(MAX_NS, GAUGE, "Summarised rows: the longest complete step"),
	MAYBE(HISTOGRAM, COUNTER, "Summarised rows: the complete steps by duration"),
	MAYBE(FAULTS, COUNTER, "Minor and major page faults of all threads, as getrusage counts them"),
	MAYBE(FIRST_TOUCH_BYTES, COUNTER, "Memory first touched"),
	MAYBE(REMOTE_BYTES, COUNTER, "The part of it that landed on another node than the CPU's"),
	MAYBE(MAPPINGS, COUNTER, "Calls counted in mapping rows"),
	MAYBE(LAUNCHES, COUNTER, "Calls counted in launch rows"),
	MAYBE(IOCTLS, COUNTER, "Calls counted in ioctl rows"),
	MAYBE(ALLOCATIONS, COUNTER, "Blocks counted in heap rows"),
	MAYBE(ALLOCATED_BYTES, COUNTER, "Bytes requested for them"),
	MAYBE(HEAP_ESTIMATED, LABEL, "True where those two are estimated from the in-process library's samples"),
	MAYBE(COLLECTIVES, COUNTER, "Calls counted in collective rows"),
	MAYBE(COLLECTIVE_BYTES, COUNTER, "Their bytes, where known"),
	MAYBE(TOKENS, COUNTER, "Tokens in the batch that the boundary function was given"),
	MAYBE(DATA_LOADING_NS, COUNTER, "The stepping thread's time in the data loader. The seven phases add up to duration_ns"),
	MAYBE(FORWARD_NS, COUNTER, "Its time in the forward pass"),
	MAYBE(FORWARD_INFERRED, LABEL, "True where nothing marks the forward pass, and forward_ns is the unmarked time that led up to a backward pass"),
	MAYBE(BACKWARD_NS, COUNTER, "Its time in the backward pass"),
	MAYBE(OPTIMIZER_NS, COUNTER, "Its time in the optimizer"),
	MAYBE(COMMUNICATION_NS, COUNTER, "Its time in collectives, and waiting for them"),
	MAYBE(DEVICE_WAIT_NS, COUNTER, "Its time in synchronisation and blocking copies"),
	MAYBE(OTHER_NS, COUNTER, "The rest of its time"),
	MAYBE(ON_CPU_NS, COUNTER, "The stepping thread's time on a CPU. This and the next two add up to duration_ns"),
	MAYBE(WAITING_FOR_CPU_NS, COUNTER, "Its time on a run queue"),
	MAYBE(BLOCKED_NS, COUNTER, "Its time asleep"),
	MAYBE(TID, LABEL, "The stepping thread, where one thread passed both boundaries"),
	MAYBE(IOCTL_NS, COUNTER, "Its time in the calls counted in ioctls; a part of the phases and states above"),
	MAYBE(ROUND_TRIPS, COUNTER, "Times that it launched work and then waited for the device; waits with no launch between them count once"),
	MAYBE(DEVICE_BUSY_NS, COUNTER, "Time within the step in which any work of the process ran on any of its devices, whenever it was launched. "
				       "This and the next five are absent where work may be missing"),
	MAYBE(DEVICE_IDLE_NS, COUNTER, "The rest of duration_ns"),
	DEVICE_SHARES,
	MAYBE(DEVICES, GAUGE, "Devices on which that work ran"),
	MAYBE(TASK_CLOCK_NS, COUNTER, "CPU time of all threads"),
	MAYBE(CONTEXT_SWITCHES, COUNTER, "Context switches of all threads"),
	MAYBE(CPU_MIGRATIONS, COUNTER, "Moves of a thread to another CPU"),
	MAYBE(CYCLES, COUNTER, "CPU cycles of all threads"),
	MAYBE(INSTRUCTIONS, COUNTER, "Instructions of all threads"),
	MAYBE(NODE_MISSES, COUNTER, "Loads that another node's memory served"),
	MAYBE(COUNTERS_LAG_NS, GAUGE, "How long after its boundary the later of the two readings behind the last six came. Above 5% of duration_ns they are absent"),
	MAYBE(ESTIMATED, LABEL, "True where --max-overhead had probes off during it, so that launches, or allocations and their bytes, are estimates"),
	MAYBE(OBSERVED_SHARE, GAUGE, "With estimated, the share of its time for which the least observed of those probes were on"),
	MAYBE(AT_LEAST, LABEL, "True where the true counts may be far higher than those estimates"),
};

#define API MAYBE(API, LABEL, "The runtime's function that was called")
#define HOST_TIME \
	MAYBE(RETURNS, COUNTER, "Calls that were timed"), \
	MAYBE(HOST_TOTAL_NS, COUNTER, "Their time on the host, summed. For a call that only enqueues, this is not the device's time"), \
	MAYBE(HOST_MAX_NS, GAUGE, "The longest of them")
#define SHAPE \
	MAYBE(GRID, LABEL, "Blocks in x, y and z"), \
	MAYBE(BLOCK, LABEL, "Threads of a block in x, y and z"), \
	MAYBE(STREAM, LABEL, "The stream or queue")
#define DOMAIN MAYBE(DOMAIN, LABEL, "The marker's domain")
#define GROUP MAYBE(GROUP, LABEL, "The group row")

static const struct field launch[] = {
	PROCESS_OR_OTHER,
	MAYBE(NAME, LABEL, "The kernel, demangled, or the function of --launch; absent where the kernel's name is unknown"),
	API,
	MAYBE(GRAPH, LABEL, "True for the launch of a graph, whose kernels are not seen"),
	SHAPE,
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Launches, counted at the entry"),
	HOST_TIME,
	SCALED,
};

static const struct field copy[] = {
	PROCESS_OR_OTHER,
	API,
	MAYBE(DIRECTION, LABEL, "host_to_device, device_to_host, device_to_device or host_to_host; absent where the runtime infers it"),
	MAYBE(STREAM, LABEL, "The stream or queue"),
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Copies, counted at the entry"),
	MAYBE(BYTES, COUNTER, "Bytes asked for"),
	HOST_TIME,
	SCALED,
};

static const struct field device_memory[] = {
	PROCESS_OR_OTHER,
	API,
	MAYBE(OP, LABEL, "allocate or free"),
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Calls, counted at the entry"),
	MAYBE(BYTES, COUNTER, "Bytes asked for"),
	HOST_TIME,
};

static const struct field sync[] = {
	PROCESS_OR_OTHER,
	API,
	MAYBE(STREAM, LABEL, "The stream or queue"),
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Calls that wait for a device or for communication"),
	HOST_TIME,
};

static const struct field mark[] = {
	PROCESS_OR_OTHER,
	MAYBE(NAME, LABEL, "The marker's text"),
	DOMAIN,
	API,
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Times that it was set"),
	SCALED,
};

static const struct field group[] = {
	PROCESS,
	ALWAYS(GROUP, LABEL, "Number of the group"),
	ALWAYS(RUNTIME, LABEL, "The library that it belongs to"),
	MAYBE(IDENTITY, LABEL, "The same text in every rank of the communicator"),
	MAYBE(NAME, LABEL, "Its name, where the runtime has one"),
	MAYBE(SIZE, LABEL, "Ranks in it"),
	MAYBE(OWN_RANK, LABEL, "This process's rank in it"),
	REPEATED,
};

#define OPERATION \
	MAYBE(OP, LABEL, "allreduce, broadcast, send and so on"), \
	GROUP, \
	MAYBE(DATATYPE, LABEL, "Type of an element")

static const struct field collective[] = {
	PROCESS_OR_OTHER,
	OPERATION,
	MAYBE(SIZE_CLASS_BYTES, LABEL, "The largest power of two that no call's bytes are below; 0 for empty calls"),
	MAYBE(STEP, LABEL, "The step row during which the calls began"),
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Calls, counted at the entry"),
	MAYBE(BYTES, COUNTER, "Count times the type's size, summed"),
	MAYBE(FIRST_SEQUENCE, GAUGE, "Sequence number of the first call in its group"),
	MAYBE(SEQUENCE, GAUGE, "That of the last"),
	MAYBE(SEQUENCE_ORIGIN, LABEL, "runtime, where the numbers are its own; or attach, where they count from 0 at the first call seen"),
	MAYBE(START_NS, GAUGE, "Entry of the first call, counted from the header's timestamp"),
	HOST_TIME,
	MAYBE(DEVICE_CALLS, COUNTER, "Calls that were timed on the device. The device fields come in later rows with the same labels, in which calls is 0"),
	MAYBE(DEVICE_BYTES, COUNTER, "Their bytes, counted as for bytes"),
	MAYBE(DEVICE_TOTAL_NS, COUNTER, "Their time on the device, the wait for other ranks included, summed"),
	MAYBE(DEVICE_MAX_NS, GAUGE, "The longest of them"),
	MAYBE(DEVICE_FIRST_SEQUENCE, GAUGE, "The lowest sequence number among them"),
	MAYBE(DEVICE_LAST_SEQUENCE, GAUGE, "The highest"),
	MAYBE(DEVICE_SHARED_CALLS, COUNTER, "Calls that shared their kernel with others, as between ncclGroupStart and ncclGroupEnd, and so have no time of their own"),
};

#define ONE_CALL \
	PROCESS, \
	ALWAYS(TID, LABEL, "The thread that made the call"), \
	ALWAYS(CATEGORY, LABEL, "The kind of row that counts it"), \
	MAYBE(NAME, LABEL, "The kernel, range, marker or command"), \
	API, \
	OPERATION, \
	MAYBE(SEQUENCE, GAUGE, "Its sequence number in the group"), \
	MAYBE(PEER, LABEL, "The root, or the other end"), \
	MAYBE(BYTES, GAUGE, "Its bytes"), \
	MAYBE(STEP, LABEL, "The step row during which it began"), \
	ALWAYS(START_NS, GAUGE, "Its entry, counted from the header's timestamp"), \
	SHAPE, \
	DOMAIN, \
	MAYBE(DIRECTION, LABEL, "A copy's direction")

static const struct field pending[] = {
	ONE_CALL,
	ALWAYS(DURATION_NS, GAUGE, "How long it has lasted so far"),
	MAYBE(BEFORE_ATTACH, LABEL, "True where the call began before the attach, so that start_ns and duration_ns count from the attach"),
};

static const struct field event[] = {
	ONE_CALL,
	MAYBE(DEVICE, LABEL, "An ioctl's device"),
	MAYBE(CMD, LABEL, "An ioctl's request number"),
	MAYBE(DURATION_NS, GAUGE, "Its time on the host, where it was timed"),
};

static const struct field range[] = {
	PROCESS_OR_OTHER,
	MAYBE(NAME, LABEL, "The function, or the marker's text"),
	DOMAIN,
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Entries; over a recording, the sum of returns, unfinished and untimed"),
	ALWAYS(RETURNS, COUNTER, "Calls that returned and were timed"),
	ALWAYS(UNFINISHED, COUNTER, "Calls found to have been left by an exception or longjmp, or under way at the end"),
	ALWAYS(UNTIMED, COUNTER, "Calls whose end was not seen: lost, or after a tail call into other code"),
	MAYBE(TOTAL_NS, COUNTER, "Host time of the timed calls, summed"),
	MAYBE(BUSY_NS, COUNTER, "The same, but a recursive call within a timed one adds nothing"),
	MAYBE(MAX_NS, GAUGE, "The longest call"),
	MAYBE(HISTOGRAM, COUNTER, "Timed calls by duration"),
	MAYBE(DEVICE_CALLS, COUNTER, "Timed calls whose device work, if they had any, is known in full. The device fields cover these, "
				     "and come in later rows with the same labels, in which calls is 0"),
	MAYBE(DEVICE_BUSY_NS, COUNTER, "Time in which the work that was launched within a call ran on a device, also after the call's end, summed"),
	MAYBE(DEVICE_IDLE_NS, COUNTER, "The gaps between the start of a call's first work and the end of its last, summed; other work may have run in them"),
	DEVICE_SHARES,
	SCALED,
};

#define DEVICE_WORK \
	ALWAYS(CATEGORY, LABEL, "kernel, copy, fill or collective"), \
	MAYBE(NAME, LABEL, "The kernel, demangled; absent where the runtime gives no name"), \
	MAYBE(RUNTIME, LABEL, "What timed it: cupti, mspti or opencl"), \
	MAYBE(GPU, LABEL, "The device, as that runtime numbers them in the process; this may differ from a gpu row's index"), \
	MAYBE(STREAM, LABEL, "The stream or queue, as that runtime numbers them; this may differ from a launch row's"), \
	MAYBE(DIRECTION, LABEL, "A copy's direction: host_to_device, device_to_host, device_to_device or host_to_host")

static const struct field device_work[] = {
	PROCESS_OR_OTHER,
	DEVICE_WORK,
	INTERVAL,
	ALWAYS(CALLS, COUNTER, "Pieces of work that had ended, and were reported during the interval"),
	MAYBE(BYTES, COUNTER, "Their bytes, where known"),
	ALWAYS(DEVICE_TOTAL_NS, COUNTER, "Their time from start to end on the device, summed; work that ran concurrently counts in full"),
	ALWAYS(DEVICE_MAX_NS, GAUGE, "The longest of them"),
};

static const struct field device_event[] = {
	PROCESS,
	DEVICE_WORK,
	MAYBE(GRAPH, LABEL, "True where the launch of a graph started it"),
	MAYBE(CORRELATION, LABEL, "The runtime's number of the launch"),
	MAYBE(TID, LABEL, "The thread that launched it"),
	MAYBE(STEP, LABEL, "The step row during which it was launched"),
	MAYBE(LAUNCH_NS, GAUGE, "A moment within that thread's call, counted from the header's timestamp"),
	ALWAYS(START_NS, GAUGE, "Its start on the device, counted likewise"),
	ALWAYS(DURATION_NS, GAUGE, "Its time on the device"),
	MAYBE(CLOCK_ERROR_NS, GAUGE, "How far start_ns may be off, since the device has a clock of its own"),
	MAYBE(BYTES, GAUGE, "Its bytes; for a collective, those of the host's call"),
	MAYBE(OP, LABEL, "For a collective that belongs to exactly one call of the host, that call's operation"),
	MAYBE(GROUP, LABEL, "That call's group row"),
	MAYBE(SEQUENCE, GAUGE, "Its sequence number in the group"),
};

#define OF_JOB \
	MAYBE(JOB, LABEL, "The Slurm job that it serves; several are separated by commas"), \
	MAYBE(CONTAINER, LABEL, "ID of the container that it serves, likewise")

static const struct field gpu[] = {
	ALWAYS(DEVICE, LABEL, "Its name on this host, such as nvidia0, card1 or davinci2"),
	ALWAYS(VENDOR, LABEL, "nvidia, amd, intel or ascend"),
	MAYBE(GPU, LABEL, "Its index, as the vendor's tools count"),
	MAYBE(UUID, LABEL, "Its UUID"),
	MAYBE(PCI_ADDRESS, LABEL, "Its PCI address"),
	MAYBE(NAME, LABEL, "Its model"),
	MAYBE(STATE, LABEL, "hung or lost; absent while it answers"),
	OF_JOB,
	INTERVAL,
	MAYBE(TEMPERATURE_C, GAUGE, "Its temperature"),
	MAYBE(POWER_W, GAUGE, "Its power draw"),
	MAYBE(UTILIZATION, GAUGE, "Share of the time, 0 to 1, in which a kernel ran"),
	MAYBE(MEMORY_UTILIZATION, GAUGE, "Share of the time in which its memory was read or written"),
	MAYBE(MEMORY_TOTAL_BYTES, GAUGE, "Its framebuffer"),
	MAYBE(MEMORY_FREE_BYTES, GAUGE, "The free part"),
	MAYBE(MEMORY_USED_BYTES, GAUGE, "The part in use"),
	MAYBE(MEMORY_RESERVED_BYTES, GAUGE, "The part that the driver reserves"),
	MAYBE(MEMORY_USED_RATIO, GAUGE, "Used, divided by total less reserved"),
	MAYBE(TENSOR_ACTIVE, GAUGE, "Share of the cycles in which the tensor pipe was active"),
	MAYBE(FP64_ACTIVE, GAUGE, "The same for the FP64 pipe"),
	MAYBE(FP32_ACTIVE, GAUGE, "The same for the FP32 pipe"),
	MAYBE(FP16_ACTIVE, GAUGE, "The same for the FP16 pipe"),
	MAYBE(SM_CLOCK_HZ, GAUGE, "Clock of its cores"),
	MAYBE(MEMORY_CLOCK_HZ, GAUGE, "Clock of its memory"),
	MAYBE(THROTTLE_REASONS, LABEL, "Why its clocks are held down, separated by commas; empty if they are not"),
	MAYBE(ECC_CORRECTED, COUNTER, "Memory errors that were corrected"),
	MAYBE(ECC_UNCORRECTED, COUNTER, "Those that were not"),
	MAYBE(XID_ERRORS, COUNTER, "XID errors"),
	MAYBE(XID, GAUGE, "Number of the latest of them"),
	MAYBE(PCIE_XMIT_BYTES, COUNTER, "Sent over PCIe"),
	MAYBE(PCIE_RCV_BYTES, COUNTER, "Received over PCIe"),
	MAYBE(NVLINK_XMIT_BYTES, COUNTER, "Sent over NVLink"),
	MAYBE(NVLINK_RCV_BYTES, COUNTER, "Received over NVLink"),
	MAYBE(MIG_INSTANCES, GAUGE, "Instances into which MIG splits it; absent where there are none"),
	MAYBE(SAMPLED, LABEL, "Fields that come from a short sample and not from the whole interval, separated by commas"),
};

static const struct field gpu_process[] = {
	ALWAYS(DEVICE, LABEL, "As in the gpu row"),
	ALWAYS(PID, LABEL, PID_HELP),
	MAYBE(COMM, LABEL, "Command name"),
	OF_JOB,
	INTERVAL,
	MAYBE(MEMORY_USED_BYTES, GAUGE, "Its share of the framebuffer"),
	MAYBE(UTILIZATION, GAUGE, "Share of the time, 0 to 1, in which one of its kernels ran"),
	MAYBE(MEMORY_UTILIZATION, GAUGE, "Share of the time in which it read or wrote the GPU's memory"),
};

static const struct field port[] = {
	ALWAYS(DEVICE, LABEL, "The adapter, such as mlx5_0; from the fabric source, the node's description"),
	ALWAYS(PORT, LABEL, "Number of the port"),
	MAYBE(LINK_LAYER, LABEL, "InfiniBand or Ethernet"),
	MAYBE(STATE, LABEL, "active, down, init or armed; hung while it does not answer; gone, once, when it was removed"),
	OF_JOB,
	INTERVAL,
	MAYBE(LINK_BYTES_PER_S, GAUGE, "The link's rate in each direction"),
	MAYBE(XMIT_BYTES, COUNTER, "Sent"),
	MAYBE(RCV_BYTES, COUNTER, "Received"),
	MAYBE(XMIT_PACKETS, COUNTER, "Packets sent"),
	MAYBE(RCV_PACKETS, COUNTER, "Packets received"),
	MAYBE(UTILIZATION, GAUGE, "The busier direction's share, 0 to 1, of the link's rate less its line code"),
	MAYBE(XMIT_WAIT, COUNTER, "Ticks in which data was ready but could not be sent; a tick's length depends on the device"),
	MAYBE(SYMBOL_ERRORS, COUNTER, "Symbol errors"),
	MAYBE(RCV_ERRORS, COUNTER, "Packets received with an error, such as a wrong CRC"),
	MAYBE(XMIT_DISCARDS, COUNTER, "Packets dropped because the port was down or congested"),
	MAYBE(LINK_DOWNED, COUNTER, "Times that the link went down"),
	MAYBE(LINK_RECOVERIES, COUNTER, "Times that it recovered from errors"),
	MAYBE(LINK_INTEGRITY_ERRORS, COUNTER, "Times that physical errors passed the link's threshold"),
	MAYBE(BUFFER_OVERRUNS, COUNTER, "Times that the receive buffer kept overrunning"),
	MAYBE(RCV_REMOTE_ERRORS, COUNTER, "Packets received that an earlier hop had marked as bad"),
	MAYBE(XMIT_CONSTRAINT_ERRORS, COUNTER, "Packets not sent, for a wrong partition key or a filter"),
	MAYBE(RCV_CONSTRAINT_ERRORS, COUNTER, "Packets dropped on receipt, for a wrong partition key or a filter"),
	MAYBE(VL15_DROPPED, COUNTER, "Subnet management packets dropped for want of a buffer"),
	MAYBE(ECN_MARKED_PACKETS, COUNTER, "RoCE packets that arrived marked as congested"),
	MAYBE(CNP_SENT, COUNTER, "Congestion notifications sent"),
	MAYBE(CNP_HANDLED, COUNTER, "Those received and obeyed"),
	MAYBE(CNP_IGNORED, COUNTER, "Those received and ignored"),
	MAYBE(OUT_OF_BUFFER, COUNTER, "Packets dropped for want of a receive buffer"),
	MAYBE(OUT_OF_SEQUENCE, COUNTER, "Packets received out of order"),
	MAYBE(ACK_TIMEOUTS, COUNTER, "Acknowledgements that did not come in time"),
	MAYBE(RETRANSMISSIONS, COUNTER, "Adaptive retransmissions of RoCE"),
	MAYBE(SATURATED, LABEL, "Fields that are absent because their counters are stuck at their largest value, separated by commas"),
	MAYBE(NODE_TYPE, LABEL, "From the fabric source only: adapter, switch or router"),
	MAYBE(GUID, LABEL, "The node's GUID"),
	MAYBE(LID, LABEL, "The address by which the port is reached"),
	MAYBE(PEER_DEVICE, LABEL, "The description of the node at the link's other end"),
	MAYBE(PEER_GUID, LABEL, "Its GUID"),
	MAYBE(PEER_PORT, LABEL, "Its port"),
	MAYBE(LINK_WIDTH, GAUGE, "Lanes in use"),
	MAYBE(LINK_SPEED, LABEL, "A lane's speed, such as EDR"),
	MAYBE(BEST_LINK_WIDTH, GAUGE, "The most lanes that both ends support and at least one has enabled"),
	MAYBE(BEST_LINK_SPEED, LABEL, "The highest speed that both ends support and at least one has enabled"),
	MAYBE(COUNTER_BITS, GAUGE, "Width of the counters of bytes and packets: 32 or 64"),
};

static const struct field cpu[] = {
	ALWAYS(NODE, LABEL, "NUMA node"),
	OF_JOB,
	INTERVAL,
	MAYBE(UTILIZATION, GAUGE, "Share of its CPUs' time, 0 to 1, that was neither idle nor waiting for I/O"),
	MAYBE(USER_NS, COUNTER, "Time in user space"),
	MAYBE(NICE_NS, COUNTER, "The same at a lowered priority"),
	MAYBE(SYSTEM_NS, COUNTER, "Time in the kernel"),
	MAYBE(IDLE_NS, COUNTER, "Idle time"),
	MAYBE(IOWAIT_NS, COUNTER, "Idle time with I/O under way"),
	MAYBE(IRQ_NS, COUNTER, "Time in interrupts"),
	MAYBE(SOFTIRQ_NS, COUNTER, "Time in soft interrupts"),
	MAYBE(STEAL_NS, COUNTER, "Time that the hypervisor took"),
};

static const struct field memory[] = {
	MAYBE(NODE, LABEL, "NUMA node; absent in the row for the whole host"),
	OF_JOB,
	INTERVAL,
	MAYBE(MEMORY_TOTAL_BYTES, GAUGE, "Its memory"),
	MAYBE(MEMORY_FREE_BYTES, GAUGE, "The free part"),
	MAYBE(AVAILABLE_BYTES, GAUGE, "What could be had without swapping"),
	MAYBE(FILE_BYTES, GAUGE, "The page cache"),
	MAYBE(ANON_BYTES, GAUGE, "Anonymous pages"),
};

static const struct field pressure[] = {
	ALWAYS(RESOURCE, LABEL, "cpu, memory or io"),
	OF_JOB,
	INTERVAL,
	MAYBE(SOME_NS, COUNTER, "Time in which some task waited for it"),
	MAYBE(FULL_NS, COUNTER, "Time in which all that were not idle did"),
};

static const struct field network[] = {
	ALWAYS(DEVICE, LABEL, "The interface"),
	OF_JOB,
	INTERVAL,
	MAYBE(LINK_BYTES_PER_S, GAUGE, "The link's rate in each direction"),
	MAYBE(XMIT_BYTES, COUNTER, "Sent"),
	MAYBE(RCV_BYTES, COUNTER, "Received"),
	MAYBE(XMIT_PACKETS, COUNTER, "Packets sent"),
	MAYBE(RCV_PACKETS, COUNTER, "Packets received"),
	MAYBE(UTILIZATION, GAUGE, "The busier direction's share of the link's rate, 0 to 1"),
	MAYBE(XMIT_ERRORS, COUNTER, "Errors in sending"),
	MAYBE(RCV_ERRORS, COUNTER, "Errors in receiving"),
	MAYBE(XMIT_DISCARDS, COUNTER, "Packets dropped in sending"),
	MAYBE(RCV_DISCARDS, COUNTER, "Packets dropped in receiving"),
};

static const struct field disk[] = {
	ALWAYS(DEVICE, LABEL, "The device"),
	OF_JOB,
	INTERVAL,
	MAYBE(READS, COUNTER, "Reads completed"),
	MAYBE(WRITES, COUNTER, "Writes completed"),
	MAYBE(READ_BYTES, COUNTER, "Read"),
	MAYBE(WRITTEN_BYTES, COUNTER, "Written"),
	MAYBE(READ_NS, COUNTER, "The reads' time, summed"),
	MAYBE(WRITE_NS, COUNTER, "The writes' time, summed"),
	MAYBE(BUSY_NS, COUNTER, "Time with a request under way"),
	MAYBE(UTILIZATION, GAUGE, "That time's share, 0 to 1"),
};

static const struct field filesystem[] = {
	ALWAYS(MOUNT, LABEL, "Where it is mounted"),
	MAYBE(DEVICE, LABEL, "What is mounted"),
	MAYBE(FS_TYPE, LABEL, "Its type"),
	MAYBE(STATE, LABEL, "hung, or failed where it answers with an error; otherwise absent"),
	OF_JOB,
	INTERVAL,
	MAYBE(SIZE_BYTES, GAUGE, "Its size"),
	MAYBE(FREE_BYTES, GAUGE, "The free part"),
	MAYBE(AVAILABLE_BYTES, GAUGE, "The part of that which users may fill"),
	MAYBE(INODES, GAUGE, "Its inodes"),
	MAYBE(FREE_INODES, GAUGE, "The free ones"),
};

static const struct field nfs[] = {
	ALWAYS(MOUNT, LABEL, "Where it is mounted"),
	MAYBE(DEVICE, LABEL, "The server and its export"),
	OF_JOB,
	INTERVAL,
	MAYBE(READ_BYTES, COUNTER, "Read from the server"),
	MAYBE(WRITTEN_BYTES, COUNTER, "Written to it"),
	MAYBE(READS, COUNTER, "READ requests"),
	MAYBE(WRITES, COUNTER, "WRITE requests"),
	MAYBE(CALLS, COUNTER, "Requests of all kinds"),
	MAYBE(RETRANSMISSIONS, COUNTER, "Requests that were sent again"),
	MAYBE(TOTAL_NS, COUNTER, "Round-trip time of all requests, summed"),
};

static const struct field overhead[] = {
	ALWAYS(SOURCE, LABEL, "The source whose probes cost this"),
	INTERVAL,
	ALWAYS(OVERHEAD_NS, COUNTER, "Hits times their cost, in the busiest thread of the process that paid most; an estimate"),
	ALWAYS(OVERHEAD_RATIO, GAUGE, "That as a share of the interval"),
	ALWAYS(BUDGET_RATIO, GAUGE, "The share that --max-overhead allows all sources together"),
	ALWAYS(THINNED, GAUGE, "The source's thinned rows in this interval"),
};

static const struct field thinned[] = {
	MAYBE(PID, LABEL, PID_HELP "; absent where the probes serve every process"),
	MAYBE(KEY, LABEL, KEY_HELP),
	ALWAYS(SOURCE, LABEL, "The source of the probes"),
	ALWAYS(NAME, LABEL, "The function, or launches, copies, markers or malloc"),
	INTERVAL,
	ALWAYS(UNOBSERVED_NS, COUNTER, "The time for which the probes were off"),
};

static const struct field blind[] = {
	PROCESS,
	MAYBE(NAME, LABEL, "The file; absent where the process ended before its files could be read"),
	ALWAYS(START_NS, GAUGE, "When the code could first run, counted from the header's timestamp"),
	ALWAYS(DURATION_NS, COUNTER, "Time until it was probed"),
};

static const struct field note[] = {
	ALWAYS(SOURCE, LABEL, "The part of stepscope that speaks"),
	ALWAYS(MESSAGE, LABEL, "What could not be seen or done, and the remedy"),
	REPEATED,
};

static const struct field loss[] = {
	ALWAYS(SOURCE, LABEL, "The source that lost something"),
	ALWAYS(CAUSE, LABEL, "ring_full, process_table_full, disk_full, write_failed, no_memory, return_unseen, mapping_changed, recursion, channel_full, dropped_in_job or unfinished"),
	ALWAYS(UNIT, LABEL, "What was lost: first_touch_bytes, mapped_existing_bytes, mappings, ioctls, "
			    "migrated_bytes, policy_changes, samples, rows, "
			    "launches, range_calls, runtime_calls, timings, steps, processes, threads, layout_changes, probe_hits, device_work or heap_records"),
	INTERVAL,
	ALWAYS(COUNT_LOST, COUNTER, "How many of that unit"),
};

static const struct field end[] = {
	ALWAYS(REASON, LABEL, "duration, steps, signal, target_exited or error; or rotated, where the next part follows"),
	ALWAYS(DURATION_NS, GAUGE, "Time traced. In a daemon's file, this and the next two cover that file"),
	ALWAYS(LOST, GAUGE, "Sum of count over all loss rows; 0 means that nothing was lost"),
	ALWAYS(CPU_NS, GAUGE, "stepscope's own CPU time in user space and system calls, without its probes"),
	ALWAYS(PEAK_MEMORY_BYTES, GAUGE, "stepscope's own peak resident memory"),
	MAYBE(EXIT_STATUS, LABEL, "The command's exit status, where it ended within the trace"),
};

#define KIND(fields, help) { #fields, help, fields, ARRAY_SIZE(fields) }

const struct kind kinds[KIND_COUNT] = {
	[KIND_HEADER] = KIND(header, "The first line of a file"),
	[KIND_NODE] = KIND(node, "A NUMA node of the host"),
	[KIND_PROCESS] = KIND(process, "A traced process, before the first row about it"),
	[KIND_SITE] = KIND(site, "A call stack, once. It may come after the rows that refer to it"),
	[KIND_REGION] = KIND(region, "What one mapping call created, a mapping found at the attach, a large block or a global "
				     "array, before the first row about it. It is written again if it changes"),
	[KIND_FIRST_TOUCH] = KIND(first_touch, "New pages, per thread, region, node pair and interval"),
	[KIND_MAPPED_EXISTING] = KIND(mapped_existing, "Shared or cached pages that were mapped but not "
						       "allocated, per thread, region, node pair and interval"),
	[KIND_RESIDENT] = KIND(resident, "Where a region's pages lie, at the attach and at the end, or lay before it went"),
	[KIND_THREAD] = KIND(thread, "Where a thread may run and allocate, when it is first seen and after each change"),
	[KIND_RANGE_POLICY] = KIND(range_policy, "A memory policy on a range of addresses"),
	[KIND_DEVICE_NODE] = KIND(device_node, "A GPU or RDMA adapter that a process has open, once"),
	[KIND_MIGRATION] = KIND(migration, "Pages that moved, per process, node pair, cause and interval"),
	[KIND_ACCESS] = KIND(access, "Sampled memory accesses, per thread, region, site, node pair and interval"),
	[KIND_MAPPING] = KIND(mapping, "Calls that change the address space, per process, operation and interval"),
	[KIND_HEAP] = KIND(heap, "Calls of malloc and its kin, per thread, site and interval"),
	[KIND_HEAP_SIZES] = KIND(heap_sizes, "The same calls, per process, size class and interval"),
	[KIND_HEAP_LIVE] = KIND(heap_live, "Live blocks per thread and site, at a process's peak and at its end"),
	[KIND_FOOTPRINT] = KIND(footprint, "A process's memory at the end of an interval"),
	[KIND_CPU_SAMPLE] = KIND(cpu_sample, "Sampled time on a CPU, per thread, site, step and interval"),
	[KIND_BLOCKED] = KIND(blocked, "Time asleep, per thread, site, step and interval"),
	[KIND_IOCTL] = KIND(ioctl, "ioctl calls, per process, device, command and interval"),
	[KIND_STEP] = KIND(step, "A step: from one entry of the boundary function to the next in that process"),
	[KIND_LAUNCH] = KIND(launch, "Launches, per process, kernel, shape, stream and interval"),
	[KIND_RANGE] = KIND(range, "Timed functions and marked ranges, per process, name and interval"),
	[KIND_MARK] = KIND(mark, "Markers of a moment, per process, name and interval"),
	[KIND_COPY] = KIND(copy, "Copies to, from and within devices, per process, function, direction and interval"),
	[KIND_DEVICE_MEMORY] = KIND(device_memory, "Allocations and frees on devices, per process, function and interval"),
	[KIND_SYNC] = KIND(sync, "Waits, per process, function and interval"),
	[KIND_GROUP] = KIND(group, "A communicator, before the first row about it. It is written again if more becomes known"),
	[KIND_COLLECTIVE] = KIND(collective, "Communication, per process, operation, group, type, size class, step and interval"),
	[KIND_PENDING] = KIND(pending, "A collective or a wait that has not returned for a whole interval, at the end of each"),
	[KIND_EVENT] = KIND(event, "One call, with --events"),
	[KIND_DEVICE_WORK] = KIND(device_work, "Work that ran on a device, per process, name, device, stream and interval; needs the in-process library"),
	[KIND_DEVICE_EVENT] = KIND(device_event, "One piece of such work, with --events"),
	[KIND_GPU] = KIND(gpu, "A GPU or NPU, per interval"),
	[KIND_GPU_PROCESS] = KIND(gpu_process, "A process's use of a GPU, per interval"),
	[KIND_PORT] = KIND(port, "An InfiniBand or RoCE port, per interval"),
	[KIND_CPU] = KIND(cpu, "The host's CPUs, per NUMA node and interval"),
	[KIND_MEMORY] = KIND(memory, "The host's memory, per NUMA node and interval"),
	[KIND_PRESSURE] = KIND(pressure, "Time that tasks were stalled, per resource and interval"),
	[KIND_NETWORK] = KIND(network, "A network interface, per interval"),
	[KIND_DISK] = KIND(disk, "A block device, per interval"),
	[KIND_FILESYSTEM] = KIND(filesystem, "A mounted file system"),
	[KIND_NFS] = KIND(nfs, "An NFS mount, per interval"),
	[KIND_OVERHEAD] = KIND(overhead, "What a source cost the job; written under --max-overhead"),
	[KIND_THINNED] = KIND(thinned, "Probes that --max-overhead had off for a part of the interval"),
	[KIND_BLIND] = KIND(blind, "A time during which a process's code was not probed yet, so that calls may be missing"),
	[KIND_NOTE] = KIND(note, "A warning that qualifies the recording"),
	[KIND_LOSS] = KIND(loss, "What happened but was not recorded, per source, cause, unit and interval"),
	[KIND_END] = KIND(end, "The last line of a recording that was closed in good order"),
};
/* clang-format on */

enum kind_id kind_named(const char *name)
{
	enum kind_id kind = 0;

	while (kind < KIND_COUNT &&
	       (*name != *kinds[kind].name || strcmp(name, kinds[kind].name) != 0))
		kind++;
	return kind;
}
