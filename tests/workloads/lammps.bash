#!/bin/bash
# Melts Lennard-Jones atoms in LAMMPS under MPI, for STEPS steps at each gate, and prints the mean
# time of a step as LAMMPS measured it. STEPS should be a multiple of 20, the period of its work.
#
# usage: lammps.bash RANKS STEPS
set -euo pipefail
ranks=$1 steps=$2

coproc lammps {
	OMP_NUM_THREADS=1 exec mpirun.openmpi --allow-run-as-root --oversubscribe --mca plm isolated \
		--mca ras ^slurm --mca pml ob1 --mca btl self,vader -n "$ranks" lmp -log none
}

# run ARGUMENT...: leaves the time that it took in $seconds.
run() {
	local line
	echo "run $* post no" >&"${lammps[1]}"
	while read -r line; do
		[[ $line =~ ^Loop\ time\ of\ ([^ ]+) ]] || continue
		seconds=${BASH_REMATCH[1]}
		return
	done <&"${lammps[0]}"
	echo 'LAMMPS has ended' >&2
	return 1
}

cat >&"${lammps[1]}" <<-EOF
	lattice fcc 0.8442
	region box block 0 20 0 20 0 20
	create_box 1 box
	create_atoms 1 box
	mass 1 1.0
	velocity all create 1.44 1 loop geom
	pair_style lj/cut 2.5
	pair_coeff 1 1 1.0 1.0
	neigh_modify delay 0 every 20 check no
	fix 1 all nve
EOF
# Steps get dearer until the crystal has melted.
run 100
while echo 'waiting: ready' >&2 && read -r; do
	run "$steps" pre no
	LC_ALL=C printf '{"events":%d,"ns_per_event":[%d]}\n' "$steps" $(($(LC_ALL=C printf %.0f "${seconds}e9") / steps))
done
