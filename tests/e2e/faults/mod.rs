//! Faults on real processes: kills, partitions, full disks and damaged state.

mod disk;
mod healing;
mod kills;
mod leases;
mod partition;
mod vanishing;
