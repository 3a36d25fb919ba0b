//! `trestle image`, and as much of `enroot` as job scripts call.

mod cache;
pub(crate) mod enroot;
mod import;
mod work;

use std::ffi::OsString;

use crate::command::Outcome;

#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub(crate) struct Image {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write an image as a squashfs file
    Import(import::Import),
    /// List your images in this host's cache
    List {
        /// Print no header
        #[arg(long)]
        noheader: bool,
    },
    /// Remove images from this host's cache, and your downloaded layers with them
    Remove {
        /// Names or digests, as they are listed
        #[arg(value_name = "IMAGE", required_unless_present = "all")]
        images: Vec<OsString>,
        /// Every image that no step is using
        #[arg(long, conflicts_with = "images")]
        all: bool,
    },
    /// Put an image in this host's cache or, given srun's options, in the caches of those nodes
    Prefetch {
        image: OsString,
        #[arg(value_name = "SRUN OPTIONS", trailing_var_arg = true, allow_hyphen_values = true)]
        srun: Vec<OsString>,
    },
}

const DETAILS: &str = "\
Each user has a cache on each host.

Examples:
  trestle image import -o train.sqsh registry.example/team/train:1.2
  trestle image prefetch ./train.sqsh -w g[1-8]
  srun -w g1 trestle image list
  srun -w g1 trestle image remove --all";

impl Image {
    pub fn run(self) -> Outcome {
        match self.action {
            Action::Import(import) => import.run(),
            Action::List { noheader } => cache::list(noheader),
            Action::Remove { all: true, .. } => cache::remove_all(),
            Action::Remove { images, .. } => cache::remove(&images),
            Action::Prefetch { image, srun } if srun.is_empty() => cache::prefetch(&image),
            Action::Prefetch { image, srun } => cache::prefetch_on_nodes(&image, &srun),
        }
    }
}
