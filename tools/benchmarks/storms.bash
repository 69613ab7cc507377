# Whether --max-overhead holds its budget.
# shellcheck shell=bash disable=SC2034,SC2154 # tools/bench reads the settings, and has pid

cases+=(launch_storm malloc_storm)

# The target is 1.5 times the budget. The median round leaves out the first, which pays for the
# moment in which the storm is noticed.
case_launch_storm() {
	title='thread CPU time per launch in a storm, under --max-overhead 1'
	options=(--launch hot --max-overhead 1) peer=untraced target=0.015
	spawn job "$WORKLOADS/storm" launch 200 100
}

case_malloc_storm() {
	title='thread CPU time per malloc and free in a storm, under --max-overhead 1'
	options=(-s +heap --max-overhead 1) peer=untraced target=0.015
	spawn job "$WORKLOADS/storm" malloc 200 100
}
