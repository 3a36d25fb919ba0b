//! End-to-end tests on real daemons.
