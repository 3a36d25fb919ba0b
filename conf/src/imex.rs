//! `SwitchType` and `SwitchParameters`.

use crate::Error;
use crate::values::{Values, plugin};

/// The driver makes 2,048 channels by default, and channel 0 is never given out.
const USUAL_CHANNELS: u32 = 2047;
/// A step is fenced from each channel by a branch of a BPF program, and the kernel takes only so many.
const MOST_CHANNELS: u32 = 4000;

/// How jobs get IMEX channels, under `switch/nvidia_imex`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Imex {
    /// Jobs get the channels from 1 to this.
    pub channels: u32,
    /// The major number of the channels' files, in place of the one in /proc/devices.
    pub major: Option<u32>,
}

impl Imex {
    pub(crate) fn read(values: &mut Values) -> Result<Option<Self>, Error> {
        let kind = plugin(&values.text("SwitchType")).to_ascii_lowercase();
        if kind != "nvidia_imex" {
            if !["", "none"].contains(&kind.as_str()) {
                values.unsupported("SwitchType", "SwitchType: no interconnect is set up, but for switch/nvidia_imex");
            }
            values.words("SwitchParameters", &[])?;
            return Ok(None);
        }
        let words = values.words("SwitchParameters", &["imex_channel_count", "imex_dev_major"])?;
        let asked = words.number("imex_channel_count")?.unwrap_or(USUAL_CHANNELS);
        if asked == 0 {
            return Err(values
                .place("SwitchParameters")
                .error("SwitchParameters: imex_channel_count must be at least 1"));
        }
        if asked > MOST_CHANNELS {
            values.warn("SwitchParameters", format!("SwitchParameters: only {MOST_CHANNELS} IMEX channels are used"));
        }
        Ok(Some(Self { channels: asked.min(MOST_CHANNELS), major: words.number("imex_dev_major")? }))
    }
}
