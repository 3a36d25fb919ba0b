//! The rows of `table.rs` as data, and ways to find one.

use crate::bytes::Bytes;
use crate::change::Phase::{Ended, Started, Waiting};
use crate::flag::{CLUSTERS, Opt};
use crate::request::{JobOptions, Resources};
use crate::row::Command::{self, Salloc, Sbatch, Srun};
use crate::row::JsonNumber::{OrInfinite, OrUnset, OrZero};
use crate::row::Place::{After, Below};
use crate::row::{Field, JobOption, RestForm, count, flag, no_flag, optional, row, size, value};
use crate::value::{Kind, Value};
use crate::{parse, rules};

const NAME_BYTES: usize = 1024;
const PATH_BYTES: usize = 4096;
const COMMENT_BYTES: usize = 64 << 10;

macro_rules! declare_rows {
    (
        options { $($keeping:ident $option:ident: $option_type:ty $(as $kept:ident: $its:ty)? = $option_row:expr;)* }
        resources { $($resource:ident: $resource_type:ty = $resource_row:expr;)* }
        flags { $($flag_row:expr;)* }
    ) => {
        pub static OPTIONS: &[JobOption] = &[
            $($option_row.field(Field {
                name: stringify!($option),
                is_resource: false,
                get: |_, options| Value::of(&options.$option),
                set: |_, options, value| {
                    options.$option = value.into_field()?;
                    Ok(())
                },
            }),)*
            $($resource_row.field(Field {
                name: stringify!($resource),
                is_resource: true,
                get: |resources, _| Value::of(&resources.$resource),
                set: |resources, _, value| {
                    resources.$resource = value.into_field()?;
                    Ok(())
                },
            }),)*
            $($flag_row,)*
        ];
    };
}

table!(declare_rows);

/// The rows that give a command a flag, each with that flag.
pub fn flags_of(command: Command) -> impl Iterator<Item = (&'static JobOption, &'static Opt)> {
    let own = OPTIONS.iter().filter(move |option| option.commands.contains(&command));
    own.filter_map(|option| Some((option, option.flag.as_ref()?)))
}

/// The row that a key of `scontrol update` stands for: in full, or as the start of just one. Letter case and a sign do
/// not count.
pub fn with_update_key(typed: &str) -> Option<&'static JobOption> {
    let typed = typed.trim_end_matches(['+', '-']);
    let keys = |option: &JobOption| option.update.into_iter().flat_map(|(keys, _)| keys.split(','));
    let exact = OPTIONS.iter().find(|option| keys(option).any(|key| key.eq_ignore_ascii_case(typed)));
    if exact.is_some() {
        return exact;
    }
    let is_abbreviated = |key: &str| key.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
    let candidates: Vec<_> = OPTIONS.iter().filter(|option| keys(option).any(is_abbreviated)).collect();
    if let [only] = candidates[..] { Some(only) } else { None }
}

/// The variables in which a job finds those of its options that are set.
pub fn exported_variables(resources: &Resources, options: &JobOptions) -> Vec<(String, Bytes)> {
    let mut variables = Vec::new();
    for option in OPTIONS {
        let Some(name) = option.exported else { continue };
        let value = option.get(resources, options);
        if value != Value::Unset {
            variables.push((name.to_owned(), value.bytes()));
        }
    }
    variables
}
