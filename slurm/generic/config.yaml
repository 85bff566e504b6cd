# A Snakemake profile for any SLURM cluster. Copy this folder to make one for your site.
executor: slurm
jobs: 32
local-cores: 2
retries: 2 # each asks for twice the time and memory
latency-wait: 60
# The shortest pause between two looks at the queue.
slurm-init-seconds-before-status-checks: 5

# The keys are those of `execution` in a config, which overrides them.
config:
  - "site={mode: slurm, launcher: srun --mpi=pmi2, max_ranks: 32}"
