//! How tasks are started, signalled and ended on a node.
