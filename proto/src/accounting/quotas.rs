//! Guarantees, and what is borrowed and lent.

use super::{Amount, exact_size};

message! {
    /// One account's part of one TRES: at present, or in TRES-seconds over a period.
    pub struct QuotaRow {
        pub account: String,
        pub tres: String,
        /// Its `GuaranteedTRES`.
        pub guarantee: Amount,
        /// What is left of that to its own jobs, after the accounts beneath it and the nodes that are down.
        pub share: Amount,
        pub used: Amount,
        /// Its use beyond its share.
        pub borrowed: Amount,
        /// What borrowers have of its share.
        pub lent: Amount,
    }
}

impl QuotaRow {
    /// The guarantee, the share, and what is used, borrowed and lent.
    pub fn amounts(&self) -> [Amount; 5] {
        [self.guarantee, self.share, self.used, self.borrowed, self.lent]
    }

    /// The same for people: memory as a size, and the rest to two decimals at most.
    pub fn texts(&self) -> [String; 5] {
        self.amounts().map(|amount| match self.tres.as_str() {
            "mem" => exact_size(amount.round()),
            _ => Amount::from_f64((amount.to_f64() * 100.0).round() / 100.0).to_string(),
        })
    }
}
