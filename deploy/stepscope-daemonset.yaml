# Runs stepscope's daemon on every node of a Kubernetes cluster, for traces on demand.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: stepscope
  labels:
    app.kubernetes.io/name: stepscope
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stepscope
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stepscope
    spec:
      # Other pods' processes.
      hostPID: true
      # The node's interfaces, and its name in rows and in %h. No port is opened.
      hostNetwork: true
      # It never calls the API server, and the token's folder could not be made in a read-only /run.
      automountServiceAccountToken: false
      # At SIGTERM the daemon ends its traces, and gives each 60 s to write its last rows.
      terminationGracePeriodSeconds: 75
      nodeSelector:
        kubernetes.io/os: linux
      # GPU nodes are usually tainted.
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: stepscope
          image: localhost/stepscope:latest # replace it with yours
          imagePullPolicy: IfNotPresent
          command: [stepscope, daemon, -o, /var/log/stepscope/, --keep-time, 14d, --keep-size, 2G]
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            # For the daemon and its traces together. A limit on CPU would lose events.
            limits:
              memory: 2Gi
          volumeMounts:
            - { name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true }
            # The runtime's state has the names of pods and containers.
            - { name: run, mountPath: /run, readOnly: true, mountPropagation: HostToContainer }
            - { name: socket, mountPath: /run/stepscope }
            - { name: recordings, mountPath: /var/log/stepscope }
      volumes:
        - { name: cgroups, hostPath: { path: /sys/fs/cgroup, type: Directory } }
        - { name: run, hostPath: { path: /run, type: Directory } }
        - { name: socket, hostPath: { path: /run/stepscope, type: DirectoryOrCreate } }
        - { name: recordings, hostPath: { path: /var/log/stepscope, type: DirectoryOrCreate } }
