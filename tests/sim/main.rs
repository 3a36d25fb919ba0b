//! The real controller core on a virtual clock, with modelled nodes, network and disk. A seed decides everything.
//!
//! `TRESTLE_SEEDS=FIRST..END` chooses the seeds of the fault simulation, and `TRESTLE_TRACE=1` prints what the nodes
//! are told.

mod accrual;
mod authority;
mod bugs;
mod checker;
mod clouds;
mod crontabs;
mod dependencies;
mod disk;
mod fabric;
mod faults;
mod goodput;
mod hangs;
mod healing;
mod het;
mod jobs;
mod lease;
mod losses;
mod many_jobs;
mod node;
mod nodes;
mod owners;
mod parts;
mod policy;
mod preemption;
mod quotas;
mod random;
mod reconfiguration;
mod repair;
mod reservation_flags;
mod reservations;
mod restart;
mod services;
mod settings;
mod slices;
mod srun;
mod stalls;
mod starvation;
mod users;
mod work;
mod world;
