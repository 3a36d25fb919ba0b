//! Container images, from a real registry and real squashfs files.

mod commands;
mod rig;
mod steps;
