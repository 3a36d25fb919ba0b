//! A Slurm-compatible, GPU-first workload manager.
