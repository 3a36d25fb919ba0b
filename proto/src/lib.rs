//! Wire messages, framing and authentication.
