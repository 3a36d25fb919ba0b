//! Serde for structs whose fields travel by name.
//!
//! The derived reader keeps every field in a variable of its own until the end, and accepts positional input too. For
//! structs of dozens of fields that is several times the code, and the time to compile it.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Visitor};

/// Reads a field's name, and gives it back if it is one of these. The search begins after the last hit, since fields
/// mostly come in order.
pub struct FieldName<'a> {
    pub names: &'static [&'static str],
    pub next: &'a mut usize,
}

impl FieldName<'_> {
    fn find(self, name: &[u8]) -> &'static str {
        let mut indexes = (*self.next..self.names.len()).chain(0..*self.next);
        let Some(index) = indexes.find(|&index| self.names[index].as_bytes() == name) else { return "" };
        *self.next = index + 1;
        self.names[index]
    }
}

impl<'de> DeserializeSeed<'de> for FieldName<'_> {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for FieldName<'_> {
    type Value = &'static str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field's name")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(self.find(name.as_bytes()))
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
                struct Fields;

                impl<'de> serde::de::Visitor<'de> for Fields {
                    type Value = $name;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str(concat!("the fields of ", stringify!($name)))
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<$name, A::Error> {
                        let (mut read, mut next, names) = ($name::default(), 0, &[$($key),*]);
                        while let Some(name) = map.next_key_seed($crate::fields::FieldName { names, next: &mut next })? {
                            match name {
                                $($key => read.$field = map.next_value()?,)*
                                _ => map.next_value().map(|_: serde::de::IgnoredAny| ())?,
                            }
                        }
                        Ok(read)
                    }
                }

                deserializer.deserialize_map(Fields)
            }
        }
    };
}
