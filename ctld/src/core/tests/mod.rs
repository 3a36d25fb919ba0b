//! The core on a virtual clock, with modelled nodes.
