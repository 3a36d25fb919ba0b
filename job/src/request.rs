//! What a command asks for. The fields are the rows of `table.rs`, and travel under these names and in this order.

use crate::bytes::Bytes;
use crate::value::{Time, WarningSignal};

macro_rules! declare_structs {
    (
        options { $($keeping:ident $option:ident: $option_type:ty $(as $kept:ident: $its:ty)? = $option_row:expr;)* }
        resources { $($resource:ident: $resource_type:ty = $resource_row:expr;)* }
        flags { $($flag_row:expr;)* }
    ) => {
        message! {
            /// All that is said of a job beside its resources.
            pub struct JobOptions { $(pub $option: $option_type,)* }

            /// The options that size and place a job or step. Nothing here is derived: `None` means that the user did
            /// not say. Text is as typed after the option, and sizes are in MiB.
            #[derive(Eq, Hash)]
            pub struct Resources { $(pub $resource: $resource_type,)* }
        }
    };
}

table!(declare_structs);

message! {
    /// The whole request of a job, or of one component of a heterogeneous job.
    pub struct Component {
        pub resources: Resources,
        pub options: JobOptions,
    }
}
