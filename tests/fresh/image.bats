#!/usr/bin/env bats
# Builds deploy/Containerfile with Podman and runs the DaemonSet's command in it. `tools/fresh image`
# runs this in a guest, after `make tarball`.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables
# shellcheck disable=SC2086 # LAB has no spaces

load ../helpers
load ../guest/lean
load ../guest/containers

podman=(podman --cgroup-manager cgroupfs --events-backend none --runtime crun --root "$LAB/podman")

@test "the image, on a base of glibc and busybox, runs the daemon and traces a job outside it" {
	local command
	install_packages
	mkdir -p /etc/containers /run/stepscope /var/log/stepscope
	echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/etc/containers/policy.json
	make_image steps
	cp -L --parents -t $LAB/image "/lib/$(uname -m)-linux-gnu/libm.so.6"
	ln -s sh $LAB/image/bin/cat
	tar -C $LAB/image -c . | "${podman[@]}" import - base
	"${podman[@]}" build --pull=never --network none --build-arg BASE=localhost/base -t stepscope \
		-f "$TESTS/../deploy/Containerfile" "$BUILD/dist"

	mapfile -t command < <(yq -r '.spec.template.spec.containers[0] | .image, .command[]' \
		"$TESTS/../deploy/stepscope-daemonset.yaml")
	spawn pod "${podman[@]}" run --name pod --pull never --privileged --read-only --pid host --network host \
		--uts host --pids-limit 0 -v /sys/fs/cgroup:/sys/fs/cgroup:ro -v /run/stepscope:/run/stepscope \
		-v /var/log/stepscope:/var/log/stepscope --entrypoint '' "${command[@]}"
	await_line pod 'stepscope: tracing'

	start steps 7 0
	"${podman[@]}" exec pod stepscope ctl start -p "${pid[steps]}" "${COMMON_OPTIONS[@]}" "${PROBES[@]}" \
		--method tracepoint --timeout "${PATIENCE}s" -o /var/log/stepscope/job.jsonl
	play steps
	"${podman[@]}" exec pod stepscope ctl stop all
	finish steps
	"${podman[@]}" exec pod cat /var/log/stepscope/job.jsonl >steps.trace.jsonl
	holds_only steps '{host: "guest", comm: "steps"}'

	"${podman[@]}" kill --signal TERM pod
	reap pod
}
