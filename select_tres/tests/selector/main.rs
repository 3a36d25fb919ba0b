//! The selector through its public interface.

mod blocks;
mod exhaustive;
mod extremes;
mod nodes;
mod one_node;
mod planning;
mod requests;
mod steps;
mod support;
