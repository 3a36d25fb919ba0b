//! Licenses over time, for backfill.
