//! Serde for structs whose fields travel by name.
//!
//! The derived reader keeps every field in a variable of its own until the end, and accepts positional input too. With
//! it, a debug build of this crate and `proto` takes a third longer, and makes a third more code.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Visitor};

/// Reads a field's name, and gives its place among these, or their number. The search begins after the last hit,
/// since fields mostly come in order.
pub struct FieldName<'a> {
    pub names: &'static [&'static str],
    pub next: &'a mut usize,
}

impl FieldName<'_> {
    fn find(self, name: &[u8]) -> usize {
        let mut indexes = (*self.next..self.names.len()).chain(0..*self.next);
        let Some(index) = indexes.find(|&index| self.names[index].as_bytes() == name) else { return self.names.len() };
        *self.next = index + 1;
        index
    }
}

impl<'de> DeserializeSeed<'de> for FieldName<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for FieldName<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field's name")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(self.find(name.as_bytes()))
    }
}

/// Reads a value where it is to stay, since records are large and moving them costs more than decoding.
pub struct InPlace<'a, T>(pub &'a mut T);

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for InPlace<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        T::deserialize_in_place(deserializer, self.0)
    }
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Implements serde for a struct with a default, from each field and its name. A field that holds its default is left
/// out, one that is left out reads as its default, and an unknown one is passed over.
#[macro_export]
macro_rules! named_fields {
    ($name:ident { $($field:ident: $key:expr,)* }) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeStruct;
                let is_set = [$(!$crate::fields::is_default(&self.$field)),*];
                let count = is_set.iter().filter(|is_set| **is_set).count();
                let mut fields = serializer.serialize_struct(stringify!($name), count)?;
                let [$($field),*] = is_set;
                $(if $field {
                    fields.serialize_field($key, &self.$field)?;
                })*
                fields.end()
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut read = Self::default();
                Self::deserialize_in_place(deserializer, &mut read).map(|()| read)
            }

            /// Fields that are left out keep what `place` has, so that is to be the default.
            fn deserialize_in_place<D: serde::Deserializer<'de>>(from: D, place: &mut Self) -> Result<(), D::Error> {
                struct Fields<'a>(&'a mut $name);

                impl<'de> serde::de::Visitor<'de> for Fields<'_> {
                    type Value = ();

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str(concat!("the fields of ", stringify!($name)))
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
                        let names = &[$($key),*];
                        let mut next = 0;
                        while let Some(found) =
                            map.next_key_seed($crate::fields::FieldName { names, next: &mut next })?
                        {
                            let mut places = 0..;
                            $(if places.next() == Some(found) {
                                map.next_value_seed($crate::fields::InPlace(&mut (self.0).$field))?;
                                continue;
                            })*
                            map.next_value::<serde::de::IgnoredAny>()?;
                        }
                        Ok(())
                    }
                }

                from.deserialize_map(Fields(place))
            }
        }
    };
}

/// Declares structs whose fields travel by name, are left out when they hold their default, and take their default
/// when a peer leaves them out. So a field can be added without breaking an older peer.
#[macro_export]
macro_rules! message {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq)]
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])*
            pub $field: $type,
        )*}

        $crate::named_fields!($name { $($field: stringify!($field),)* });
    )*};
}
