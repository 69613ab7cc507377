#!/usr/bin/env bats
# --container with real Docker, containerd and Podman.
#
# further guest: -k 6.12 -n 1 -m 3072
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables
# shellcheck disable=SC2086 # LAB and CGROUPS have no spaces

load ../helpers
load lean
COMMON_OPTIONS+=(--method tracepoint) # which an emulated kernel attaches faster
load containers
load ../recipes

# hidden_as ARGUMENT REGEX: what --container resolves to, read from a refusal to save a trace.
hidden_as() {
	refused 1 "the processes of $2 are outside" unshare --pid --fork --mount-proc \
		"$STEPSCOPE" record -o precious --container "$1"
}

setup_file() {
	setup
	install_packages
	make_image steps
	tar -C $LAB/image -cf $LAB/image.tar .
	printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >containerd.toml
	serve /run/containerd/containerd.sock containerd -c containerd.toml --root $LAB/containerd
}

@test "Docker: by name, with a data-root that only a flag has moved" {
	export DOCKER_HOST=unix://$LAB/docker.sock DOCKER_CONFIG=$LAB/docker-client
	echo '{}' >daemon.json
	serve $LAB/docker.sock dockerd --config-file daemon.json -H "$DOCKER_HOST" -G root \
		--data-root $LAB/docker --containerd /run/containerd/containerd.sock \
		--bridge none --iptables=false
	docker import $LAB/image.tar lab
	local run=(docker run -i --network none --pull never)
	spawn train "${run[@]}" --name train --cidfile train.id -e RANK=3 -e WORLD_SIZE=8 lab steps 7 0
	spawn serve "${run[@]}" --name serve lab steps 11 0
	await_ready train serve
	hidden_as "$(head -c 8 train.id)" "container $(head -c 12 train.id) \\(train\\)"
	trace_one --container train train serve
	finish_all train serve
	holds_only train "{container: \"$(<train.id)\", container_name: \"train\", rank: 3}"
}

# run_in_pod NAME NAMESPACE POD COMMAND...: with the annotations and cgroup that the CRI plugin gives.
run_in_pod() {
	local id uid
	id=$(sha256sum <<<"$1") uid=$(md5sum <<<"$2/$3")
	printf %s "${id::64}" >"$1.id"
	make_root "$1"
	spawn "$1" ctr -n k8s.io run --rm --rootfs --env PATH=/bin \
		--cgroup "/kubepods/burstable/pod${uid::32}/${id::64}" \
		--annotation io.kubernetes.cri.container-name=main \
		--annotation io.kubernetes.cri.sandbox-namespace="$2" \
		--annotation io.kubernetes.cri.sandbox-name="$3" \
		"$LAB/$1/rootfs" "${id::64}" "${@:4}"
}

@test "containerd: by pod and by a pod's container, among pods of one name" {
	run_in_pod red red worker-0 steps 7 0
	run_in_pod blue blue worker-0 steps 11 0
	await_ready red blue
	refused 1 '2 matches: pod (red|blue)/worker-0, pod (red|blue)/worker-0' \
		"$STEPSCOPE" record -o precious --container worker-0
	hidden_as blue/worker-0/main "container $(head -c 12 blue.id) \\(blue/worker-0/main\\)"
	trace_one --container red/worker-0 red blue
	finish_all red blue
	holds_only red "{container: \"$(<red.id)\", container_name: \"main\",
		pod: \"worker-0\", pod_namespace: \"red\"}"
}

# The options for ctr that a kubelet would make of the DaemonSet, and its command.
daemonset_words() {
	yq -r '.spec.template.spec | . as $pod | .containers[0]
		| (select($pod.hostPID) | "--with-ns=pid:/proc/1/ns/pid"),
		(select($pod.hostNetwork) | "--net-host", "--with-ns=uts:/proc/1/ns/uts"),
		(select(.securityContext.privileged) | "--privileged"),
		(select(.securityContext.readOnlyRootFilesystem) | "--read-only"),
		(.volumeMounts[] | . as $mount | ($pod.volumes[] | select(.name == $mount.name)) as $volume
			| "--mount=type=bind,src=\($volume.hostPath.path),dst=\(.mountPath),options=rbind:"
				+ if .readOnly then "ro" else "rw" end),
		"--rootfs", env.LAB + "/pod/rootfs", "stepscope", .command[]' \
		"$TESTS/../deploy/stepscope-daemonset.yaml"
}

@test "the DaemonSet's container traces a namespace's pods under the node's name, and stops in order" {
	local words
	mapfile -t words < <(LAB=$LAB daemonset_words)
	# The guest's own files stand in for the image.
	mkdir -p $LAB/pod/rootfs/{usr,etc,opt} /run/stepscope /var/log/stepscope
	mount --bind /usr $LAB/pod/rootfs/usr
	cp -a /bin /lib /lib64 $LAB/pod/rootfs/
	cp "$STEPSCOPE" $LAB/pod/rootfs/opt/
	spawn pod ctr -n k8s.io run --rm --env PATH=/opt:/usr/bin "${words[@]}"
	run_in_pod green green worker-0 steps 7 0
	await_line pod 'stepscope: tracing'
	await_ready green

	prepare_recipes
	stand_in kubectl 'pod=$2; shift 3; exec ctr -n k8s.io task exec --exec-id $$ $pod "$@" </dev/null'
	export OPTIONS="${COMMON_OPTIONS[*]} ${PROBES[*]}"
	follow_recipe kubectl env PODS=stepscope NAMESPACE=green
	await_line kubectl 'stepscope: tracing'
	play green
	"$STEPSCOPE" ctl stop all
	reap kubectl
	finish green
	cp run1/stepscope.jsonl green.trace.jsonl
	holds_only green '{host: "guest", pod: "worker-0", pod_namespace: "green"}'

	ctr -n k8s.io task kill --signal TERM stepscope
	reap pod
	same "$(tail -qn 1 /var/log/stepscope/*guest*.jsonl | jq -r .reason)" signal
}

@test "Podman: root's and a user's, by name, with moved storage" {
	local slice=/user.slice/user-4242.slice/user@4242.service
	echo "lab:x:4242:4242::$LAB/home:/bin/sh" >>/etc/passwd
	mkdir -p $LAB/home /run/user/4242 $CGROUPS$slice/session /etc/containers
	chown -R 4242 $LAB/home /run/user/4242 $CGROUPS$slice
	chmod 700 /run/user/4242

	local podman=(podman --cgroup-manager cgroupfs --events-backend none --runtime crun)
	local run=(run -i --network none --security-opt seccomp=unconfined --pids-limit 0)
	spawn roots "${podman[@]}" --root $LAB/podman "${run[@]}" --name roots --cidfile roots.id \
		--rootfs $LAB/image:O steps 7 0
	cp -a $LAB/image $LAB/home/image
	chown -R 4242:4242 $LAB/home
	spawn users sh -c 'echo 0 >"$0/session/cgroup.procs" && cd / && exec "$@"' $CGROUPS$slice \
		setpriv --reuid 4242 --regid 4242 --clear-groups \
		env HOME=$LAB/home XDG_RUNTIME_DIR=/run/user/4242 "${podman[@]}" "${run[@]}" \
		--name users --cidfile $LAB/home/id --cgroup-parent $slice \
		--rootfs $LAB/home/image steps 11 0
	await_ready roots users
	hidden_as users "container $(head -c 12 $LAB/home/id) \\(users\\)"
	trace_one --container roots roots users
	finish_all roots users
	holds_only roots "{container: \"$(<roots.id)\", container_name: \"roots\"}"
}
