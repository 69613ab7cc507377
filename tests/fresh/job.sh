#!/bin/bash
# The main job, with nothing but bash, coreutils and grep: attach to a running solver, report, and
# start one with the library. It works in a folder of its own, far from any checkout.
#
# usage: job.sh SIMULATION STEPSCOPE...     the workload's path, and the command that runs stepscope
set -euo pipefail

simulation=$1 stepscope=("${@:2}")
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

expect() { grep -qE -- "$2" "$1" || { echo "job: no '$2' in:"; cat "$1"; exit 1; } >&2; }

coproc JOB { exec "$simulation" 2>&1; }
job=$! to_job=${JOB[1]}
read -r -u "${JOB[0]}"
"${stepscope[@]}" record -p "$job" --step time_step --launch launch_stencil --start-step -1 --steps 5 -o - >job.jsonl
exec {to_job}>&-
wait "$job"

# A step of the solver has 32 tiles, and an ioctl from each of its four workers.
grep '"kind":"step"' job.jsonl | grep '"launches":32[,}]' | grep -c '"ioctls":4[,}]' >steps || true
expect steps '^5$'
expect job.jsonl '"kind":"site".*simulation\.c'
"${stepscope[@]}" report - <job.jsonl >report.txt
expect report.txt '^ +time_step +5 '

# shellcheck disable=SC2016 # the traced shell expands it
"${stepscope[@]}" record --inject -- bash -c 'echo "$(</proc/$$/maps)"' >maps 2>summary || { cat summary >&2; exit 1; }
expect maps '/libstepscope\.so$'
expect summary '^Heap .*[1-9].* allocations'
echo "job: $("${stepscope[@]}" --version) counted 5 steps of 32 launches, named their lines, and loaded its library"
