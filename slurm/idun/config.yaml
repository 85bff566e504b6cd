# A Snakemake profile for NTNU's IDUN. It has been run on a test cluster, not on IDUN.
executor: slurm
jobs: 64
local-cores: 2
retries: 2 # each asks for twice the time and memory
latency-wait: 120
slurm-init-seconds-before-status-checks: 20

# The keys are those of `execution` in a config, which overrides them. Jobs inherit the modules
# that you have loaded; to have them load others, add for instance `modules: [foss/2023b]`.
config:
  - "site={mode: slurm, partition: CPUQ, launcher: srun --mpi=pmi2, max_ranks: 64}"
