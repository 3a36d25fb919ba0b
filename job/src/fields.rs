//! Serde for structs whose fields travel by name.
//!
//! The derived reader keeps every field in a variable of its own until the end, and accepts positional input too. With
//! it, a debug build of this crate and `proto` takes a third longer, and makes a third more code.

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Implements serde for a struct with a default, from each field and its name. A field that holds its default is left
/// out, one that is left out reads as its default, and an unknown one is passed over. Names are borrowed, so the
/// input must be in memory.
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
                        let mut read = <$name>::default();
                        while let Some(key) = map.next_key::<&str>()? {
                            match key {
                                $($key => read.$field = map.next_value()?,)*
                                _ => {
                                    map.next_value::<serde::de::IgnoredAny>()?;
                                }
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
