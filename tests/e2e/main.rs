//! The end-to-end tests, a module per area. They make one binary, since linking is most of the cost of building one.

mod accounting;
mod controller;
mod devices;
mod failover;
mod faults;
mod het;
mod hooks;
mod hosts;
mod isolation;
mod lab;
mod lifecycle;
mod limits;
mod manual;
mod mpi;
mod nodes;
mod parsers;
mod queries;
mod security;
mod site;
mod state;
mod submit;
mod updates;
mod upgrades;
mod web;
