//! The room that preemption has made for a job, until its victims have left.
