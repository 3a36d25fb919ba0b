//! How a message fills a frame.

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
