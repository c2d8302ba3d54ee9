# Site settings for the workers' jobs. Copy this to ~/.config/dask/jobqueue.yaml and fill in what your site needs.
jobqueue:
  slurm:
    cores: 1               # Threads per worker; --threads overrides it.
    memory: 2GiB           # Per job; --memory-limit overrides it.
    walltime: "02:00:00"   # A worker that runs out of time is replaced.
    queue: null            # The partition.
    account: null
    interface: null        # The network between the nodes, such as ib0.
    local-directory: null  # Fast disk on the nodes, for parsed CSV.
    log-directory: null    # Set it to keep the workers' logs.
    job-script-prologue: []  # Such as "module load python".
