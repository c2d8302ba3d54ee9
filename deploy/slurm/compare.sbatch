#!/usr/bin/env bash
# Runs the client and Dask's scheduler. They submit the workers as further jobs, and cancel them on the way out.
#
#   sbatch deploy/slurm/compare.sbatch /shared/data.parquet --out /shared/results --workers 20
#
# The arguments are those of `daskval compare`. Submit it from the environment in which daskval is installed, and from
# a folder that the nodes share. If it is pre-empted or runs out of time, submit it again: it resumes from --out.
#
#SBATCH --job-name=daskval
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
#SBATCH --time=02:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=daskval-%j.log
set -euo pipefail

# The workers' jobs would inherit these, and Slurm refuses a mix of them.
unset SLURM_MEM_PER_CPU SLURM_MEM_PER_GPU SLURM_MEM_PER_NODE

# exec, so that Slurm's SIGTERM reaches daskval. Later flags override these.
exec daskval compare --cluster slurm --workers 4 --worker-timeout 1h "$@"
