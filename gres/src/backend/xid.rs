//! What the errors that NVIDIA's driver numbers say of a card, after NVIDIA's catalogue.

use serde::{Deserialize, Serialize};

use super::{Fault, Remedy};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Xid {
    /// The card's PCI address.
    pub card: String,
    pub number: u64,
    /// The GPU instance that it happened in, under MIG.
    pub instance: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The application's own error, or a mere notice.
    Harmless,
    /// A memory error that hit only the application which met it.
    Contained,
    /// The driver's verdict on the card settles it. This is the fault unless the driver finds the card sound.
    Depends(Option<Fault>),
    Closes(Fault),
}

pub fn meaning(number: u64) -> Meaning {
    let failure = |what: &str| Fault::failure(format!("Xid {number}: {what}")).needs(Remedy::Reset);
    match number {
        // The application is to be restarted.
        8 | 11 | 13 | 25 | 31 | 32 | 39..=41 | 60 | 68..=72 | 75..=77 | 80 | 82..=86 | 88 | 89 => Meaning::Harmless,
        96..=105 | 126..=135 | 139 => Meaning::Harmless,
        // To be ignored. 45 follows any application that is killed, and what else causes it has an Xid of its own.
        14 | 37 | 38 | 43..=45 | 63 | 66 | 67 | 92 | 93 | 106..=108 | 121 | 137 | 141 => Meaning::Harmless,
        152 | 153 | 157 | 160 | 161 => Meaning::Harmless,
        94 => Meaning::Contained,
        // The catalogue asks for a reset after 109, which NVIDIA's Kubernetes plugin ignores. 154 announces a verdict.
        109 | 154 => Meaning::Depends(None),
        48 => Meaning::Depends(Some(failure("double-bit ECC error"))),
        74 => Meaning::Depends(Some(failure("NVLink error"))),
        64 => Meaning::Closes(failure("a memory row or page could not be taken out of use")),
        79 => Meaning::Closes(failure("the GPU has fallen off the bus").needs(Remedy::Reboot)),
        95 => Meaning::Closes(failure("uncontained ECC error")),
        119 | 120 => Meaning::Closes(failure("GSP error")),
        140 => Meaning::Closes(failure("unrecovered ECC error")),
        46 | 62 | 110 | 136 | 143 | 155 | 156 | 158 => Meaning::Closes(failure("the GPU needs a reset")),
        _ => Meaning::Depends(Some(Fault::warning(format!("Xid {number}")))),
    }
}
