# Whoever can reach a Dask scheduler or worker can run code on it. Only this job's own Pods may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: daskval
spec:
  podSelector:
    matchLabels:
      dask.org/cluster-name: daskval
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              dask.org/cluster-name: daskval
