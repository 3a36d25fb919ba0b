//! A Slurm-compatible, GPU-first workload manager.

mod accounting;
mod client;
mod daemons;
mod query;
mod site;
mod text;
