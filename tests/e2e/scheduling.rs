//! Which job starts when: the job that is next, preemption and reservations.
