# A sweep as a DaskJob. The Dask operator starts the scheduler and the workers, runs the command, and removes them
# when it succeeds. Set the image and the two s3:// paths, and create the Secret `daskval-s3` (docs/clusters.md).
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: daskval
spec:
  job:
    spec:
      restartPolicy: OnFailure # The next attempt resumes from the checkpoint under --out.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: &non-root
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes: &volumes
        - {name: tmp, emptyDir: {}}
      containers:
        - name: runner
          image: &image daskval:latest
          imagePullPolicy: IfNotPresent
          # The operator sets DASK_SCHEDULER_ADDRESS.
          command: [daskval, compare, "s3://daskval/data", --out, "s3://daskval/results", --worker-timeout, 30m]
          envFrom: &storage
            - secretRef: {name: daskval-s3}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: tmp, mountPath: /tmp}
  cluster:
    spec:
      scheduler:
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *non-root
          volumes: *volumes
          containers:
            - name: scheduler
              image: *image
              imagePullPolicy: IfNotPresent
              command: [dask, scheduler, --host, $(POD_IP), --port, "8786", --dashboard-address, "127.0.0.1:8787"]
              env:
                - &pod-ip {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              envFrom: *storage
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
              readinessProbe:
                tcpSocket: {port: tcp-comm}
                periodSeconds: 5
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 2Gi}
              securityContext: *confined
              volumeMounts: *mounts
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: daskval
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
      worker:
        replicas: 2
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *non-root
          volumes: *volumes
          containers:
            - name: worker
              image: *image
              imagePullPolicy: IfNotPresent
              command: [dask, worker, --name, $(DASK_WORKER_NAME), --host, $(POD_IP), --nthreads, "1",
                        --memory-limit, 2GiB, --dashboard-address, "127.0.0.1:0"]
              env:
                - *pod-ip
              envFrom: *storage
              resources:
                requests: {cpu: "1", memory: 2304Mi} # The worker's limit, and room for its supervisor.
                limits: {memory: 2304Mi}
              securityContext: *confined
              volumeMounts: *mounts
