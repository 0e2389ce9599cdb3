#!/usr/bin/env bash
# Runs one `graphfeed host` on each node of the allocation. Arguments are those of that command:
#
#   sbatch --nodes 4 deploy/slurm/train.sbatch --part-config parts --num-trainers 4 \
#     -- python examples/data_parallel.py --classes 4 --checkpoint saved
#
# If a trainer dies, all trainers are restarted, up to 3 times unless --restart-trainers is given.
# If a node dies, Slurm queues the job again. A script that calls graph.resume then continues from
# its last graph.save.
# `graphfeed` must be on PATH, and the partitions at the same path on every node.
#
#SBATCH --job-name=graphfeed
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Slurm hands the environment to the tasks, so the token is on no command line.
export GRAPHFEED_TOKEN=${GRAPHFEED_TOKEN:-$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')}
hosts=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed "s/\$/:${GRAPHFEED_PORT:-30050}/" | paste -sd,)

# The hosts stop each other when one fails, so srun need not.
exec srun --cpu-bind=none --kill-on-bad-exit=0 --wait=0 \
  bash -c 'exec graphfeed host --host-rank "$SLURM_NODEID" "$@"' graphfeed \
  --hosts "$hosts" --job "slurm-$SLURM_JOB_ID" --restart-trainers 3 "$@"
