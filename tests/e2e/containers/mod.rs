//! Containers under a site's settings, with devices, with MPI, and when things go wrong. The options themselves are in
//! the lab's `containers.cases`.

mod devices;
mod faults;
mod programs;
mod site;

use harness::{Builder, Cluster, have_program, have_root};

pub fn can_run() -> bool {
    have_root() && have_program("busybox") && have_program("mksquashfs")
}

/// Two nodes with GPUs, and an enroot.conf.
fn builder() -> Builder {
    Cluster::builder().layout("containers")
}

/// What a script prints that has the functions of images.sh. It fails at the first of its commands that does.
#[track_caller]
fn out(cluster: &Cluster, script: &str) -> String {
    cluster.out(&format!(". \"$LAB/images.sh\"\n{script}"))
}
