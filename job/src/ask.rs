//! A job's [`Resources`] as the controller keeps them.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::fields::is_default;
use crate::request::Resources;

/// The options that were given, which are few of those that there are. Each has a method that reads it. On disk it is
/// a [`Resources`].
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Resources", into = "Resources")]
pub struct Ask {
    /// In the order of the table, so that equal options make equal lists.
    given: Box<[Given]>,
}

static NOTHING_GIVEN: LazyLock<Resources> = LazyLock::new(Resources::default);

macro_rules! declare_ask {
    (
        options { $($options:tt)* }
        resources { $($field:ident: $type:ty = $row:expr;)* }
        $($other_sections:tt)*
    ) => {
        /// Its variants are named as the fields are.
        #[expect(non_camel_case_types)]
        #[derive(Clone, PartialEq, Eq, Hash)]
        enum Given {
            $($field($type),)*
        }

        impl Ask {
            $(pub fn $field(&self) -> &$type {
                for given in &self.given {
                    if let Given::$field(value) = given {
                        return value;
                    }
                }
                &NOTHING_GIVEN.$field
            })*
        }

        impl From<Resources> for Ask {
            fn from(resources: Resources) -> Self {
                let count = 0 $(+ usize::from(!is_default(&resources.$field)))*;
                let mut given = Vec::with_capacity(count);
                $(if !is_default(&resources.$field) {
                    given.push(Given::$field(resources.$field));
                })*
                Self { given: given.into() }
            }
        }

        impl Given {
            fn put_in(self, resources: &mut Resources) {
                match self {
                    $(Self::$field(value) => resources.$field = value,)*
                }
            }
        }
    };
}

table!(declare_ask);

impl Ask {
    pub fn to_resources(&self) -> Resources {
        let mut resources = Resources::default();
        for given in &self.given {
            given.clone().put_in(&mut resources);
        }
        resources
    }
}

impl From<Ask> for Resources {
    fn from(ask: Ask) -> Self {
        ask.to_resources()
    }
}

impl fmt::Debug for Ask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_resources().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ask_keeps_what_was_given_and_nothing_else() {
        let resources = Resources {
            ntasks: Some(0),
            exclusive: Some(String::new()),
            gpus: Some("a100:2".into()),
            contiguous: true,
            ..Resources::default()
        };
        let ask = Ask::from(resources.clone());
        assert_eq!(ask.given.len(), 4);
        assert_eq!((*ask.ntasks(), ask.gpus().as_deref(), *ask.contiguous()), (Some(0), Some("a100:2"), true));
        assert_eq!((*ask.min_nodes(), ask.gres().as_deref(), *ask.overcommit()), (None, None, false));
        assert_eq!(ask.to_resources(), resources);
    }
}
