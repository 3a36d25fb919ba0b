//! The rounds of a repeating reservation.
