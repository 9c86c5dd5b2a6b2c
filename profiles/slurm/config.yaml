# A Slurm cluster. It needs the extra `slurm`, and a file system that all nodes share.
# Each rule asks for threads, memory and time by the size of its input, and for more each time that it is tried again.
executor: slurm
jobs: 100
cores: 32 # the most for one job
retries: 2
keep-going: true
latency-wait: 60
# If the cluster has no defaults:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
