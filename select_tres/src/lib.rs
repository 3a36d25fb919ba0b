//! Chooses cores and GPUs together.
