//! The main pass: starts jobs in the order of the queue until the next one in every lane has to wait.
