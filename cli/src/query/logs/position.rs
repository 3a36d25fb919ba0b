//! How far a file has been printed.

/// Enough to tell a file that has been emptied and written again, or another node's file of the same name.
const REMEMBERED: usize = 1024;

#[derive(Default)]
pub struct Position {
    printed: u64,
    /// The last of what was printed. Each read starts with it, and shows whether it is still there.
    recent: Vec<u8>,
}

impl Position {
    pub fn printed(&self) -> u64 {
        self.printed
    }

    pub fn next_offset(&self) -> u64 {
        self.printed - self.recent.len() as u64
    }

    /// What is new in the data that was read at [`Self::next_offset`]. Nothing if the file has been replaced, which is
    /// then to be read from its start.
    pub fn take<'a>(&mut self, data: &'a [u8]) -> Option<&'a [u8]> {
        let Some(new) = data.strip_prefix(&self.recent[..]) else {
            *self = Self::default();
            return None;
        };
        self.printed += new.len() as u64;
        self.recent = data[data.len().saturating_sub(REMEMBERED)..].to_vec();
        Some(new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(position: &mut Position, file: &str) -> String {
        loop {
            let offset = (position.next_offset() as usize).min(file.len());
            if let Some(new) = position.take(&file.as_bytes()[offset..]) {
                return String::from_utf8(new.to_vec()).unwrap();
            }
        }
    }

    #[test]
    fn what_is_appended_is_printed_once_and_a_replaced_file_from_its_start() {
        let mut position = Position::default();
        let long = "line\n".repeat(1000);
        assert_eq!(print(&mut position, &long), long);
        assert_eq!(print(&mut position, &long), "");
        assert_eq!(print(&mut position, &format!("{long}more\n")), "more\n");
        assert_eq!(print(&mut position, "short\n"), "short\n");
        assert_eq!(print(&mut position, "other and longer\n"), "other and longer\n");
    }
}
