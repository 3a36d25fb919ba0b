//! What is kept for jobs that have no planned start.
