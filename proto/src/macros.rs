//! The two shapes that everything on the wire takes.

/// Declares structs whose fields travel by name, are left out when they hold their default, and take their default
/// when a peer leaves them out. So a field can be added without breaking an older peer.
macro_rules! message {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq)]
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])*
            pub $field: $type,
        )*}

        crate::named_fields!($name { $($field: stringify!($field),)* });
    )*};
}

/// Implements [`Wire`](crate::Wire) here, so that serde's code for a type is compiled once and not in every user.
macro_rules! wire {
    ($($type:ty),* $(,)?) => {$(
        impl $crate::Wire for $type {
            fn encode_into(&self, buffer: &mut Vec<u8>) -> Result<(), $crate::WireError> {
                rmp_serde::encode::write_named(buffer, self).map_err(|error| $crate::WireError(error.to_string()))
            }

            fn decode(bytes: &[u8]) -> Result<Self, $crate::WireError> {
                let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes);
                // Unknown fields are skipped by recursion, which a peer could otherwise drive through the stack.
                decoder.set_max_depth(32);
                serde::Deserialize::deserialize(&mut decoder).map_err(|error| $crate::WireError(error.to_string()))
            }
        }
    )*};
}
