//! Lengths of time.

use conf::units::format_seconds;

/// Seconds as squeue and sinfo show them: `0:07`, `1:30:00`, `2-00:00:00`.
pub fn compact(seconds: u64) -> String {
    match seconds {
        ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
        _ => format_seconds(seconds),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        let seconds = [0, 67, 5400, 93_600];
        assert_eq!(seconds.map(compact), ["0:00", "1:07", "1:30:00", "1-02:00:00"]);
        assert_eq!(seconds.map(format_seconds), ["00:00:00", "00:01:07", "01:30:00", "1-02:00:00"]);
    }
}
