//! Declaring the types that are stored, and how each stands for a type of the controller.

use std::sync::Arc;

use proto::accounting::{Action, Amount, TresAmounts};
use proto::restart::RestartCause;
use proto::{Bytes, Component};
use select_tres::Ask;
use trestle_core::Details;
use trestle_core::accounts::Tres;

/// The form that a `T` takes on disk.
pub trait Stores<T> {
    fn store(value: &T) -> Self;
    fn load(self) -> T;
}

/// Declares a record whose fields are left out while they hold their default. A field's key is its name, unless one is
/// given.
macro_rules! record {
    ($name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        record!($name { $(stringify!($field) => $field: $type,)* });
    };
    ($name:ident { $($key:expr => $field:ident: $type:ty,)* }) => {
        #[derive(Default, PartialEq)]
        pub struct $name { $(pub $field: $type,)* }

        proto::named_fields!($name { $($field: $key,)* });
    };
}

/// Declares the record that [`Stores`] a struct, field by field. The fields after `without` are not stored.
macro_rules! mirror {
    ($name:ident of $source:ident { $($($key:literal)? $field:ident: $type:ty,)* } $(without $($rest:ident),*)?) => {
        record!($name { $($($key =>)? $field: $type,)* });

        impl Stores<$source> for $name {
            fn store(value: &$source) -> Self {
                Self { $($field: Stores::store(&value.$field),)* }
            }

            fn load(self) -> $source {
                $source { $($field: self.$field.load(),)* $($($rest: Default::default(),)*)? }
            }
        }
    };
}

/// Implements [`Stores`] with a function for each way, or for types that are stored as they are.
macro_rules! stored_as {
    ($($type:ty => $disk:ty, $store:expr, $load:expr;)*) => {$(
        impl Stores<$type> for $disk {
            fn store(value: &$type) -> Self {
                $store(value)
            }

            fn load(self) -> $type {
                $load(self)
            }
        }
    )*};
    ($($type:ty),*) => { stored_as! { $($type => $type, Clone::clone, std::convert::identity;)* } };
}

stored_as!(bool, u8, u16, u32, u64, i64, String, Bytes, Action, Amount, Component, Details, Ask);

stored_as! {
    Arc<str> => String, ToString::to_string, Arc::from;
    RestartCause => String, ToString::to_string, |word: String| word.parse().unwrap_or_default();
    Tres => TresAmounts, Tres::to_amounts, |amounts: TresAmounts| Tres::from_counts(&amounts);
}

impl<T, R: Stores<T>> Stores<Option<T>> for Option<R> {
    fn store(value: &Option<T>) -> Self {
        value.as_ref().map(R::store)
    }

    fn load(self) -> Option<T> {
        self.map(R::load)
    }
}

impl<T, R: Stores<T>> Stores<Vec<T>> for Vec<R> {
    fn store(values: &Vec<T>) -> Self {
        values.iter().map(R::store).collect()
    }

    fn load(self) -> Vec<T> {
        self.into_iter().map(R::load).collect()
    }
}

impl<T, U, R: Stores<T>, S: Stores<U>> Stores<(T, U)> for (R, S) {
    fn store((first, second): &(T, U)) -> Self {
        (R::store(first), S::store(second))
    }

    fn load(self) -> (T, U) {
        (self.0.load(), self.1.load())
    }
}

impl<T, R: Stores<T>> Stores<Arc<T>> for R {
    fn store(value: &Arc<T>) -> Self {
        <R as Stores<T>>::store(value)
    }

    fn load(self) -> Arc<T> {
        Arc::new(<R as Stores<T>>::load(self))
    }
}

impl<T, R: Stores<T>> Stores<Box<T>> for R {
    fn store(value: &Box<T>) -> Self {
        <R as Stores<T>>::store(value)
    }

    fn load(self) -> Box<T> {
        Box::new(<R as Stores<T>>::load(self))
    }
}
