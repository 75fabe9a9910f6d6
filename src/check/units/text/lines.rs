//! A unit's logical lines: without comments, and with continued lines joined.

use super::Place;

pub const LONGEST: usize = 1 << 20;

pub struct Line {
    /// Whatever was left out in joining has become spaces, so an offset here is an offset from `start` in the file.
    pub text: String,
    pub start: usize,
    /// Where in the file the second and later physical lines start.
    pub continued: Vec<usize>,
}

impl Line {
    pub fn place(&self) -> Place {
        self.start..self.start + self.text.len()
    }
}

pub fn join(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut open: Option<Line> = None;
    for (start, physical) in physical_lines(text) {
        if physical.trim_ascii_start().starts_with(['#', ';']) {
            continue;
        }
        let mut line = open.take().unwrap_or(Line { text: String::new(), start, continued: Vec::new() });
        if start > line.start {
            line.text.extend(std::iter::repeat_n(' ', start - line.place().end));
            line.continued.push(start);
        }
        line.text.push_str(physical);
        if physical.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
            line.text.pop();
            open = Some(line);
        } else {
            lines.extend(trimmed(line));
        }
    }
    lines.extend(open.and_then(trimmed));
    lines
}

/// Each line and its offset. systemd ends a line at LF, CR or CRLF, and skips a byte order mark.
fn physical_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    std::iter::from_fn(move || {
        let start = text.len() - rest.len();
        let (line, ending) =
            rest.split_at(rest.bytes().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len()));
        rest = ending.strip_prefix("\r\n").or(ending.get(1..)).unwrap_or_default();
        (start < text.len()).then_some((start, line))
    })
}

fn trimmed(mut line: Line) -> Option<Line> {
    line.text.truncate(line.text.trim_ascii_end().len());
    let indent = line.text.len() - line.text.trim_ascii_start().len();
    line.text.drain(..indent);
    line.start += indent;
    line.continued.retain(|&start| start > line.start);
    (!line.text.is_empty()).then_some(line)
}
