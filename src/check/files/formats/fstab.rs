//! /etc/fstab. It gives each mount point with its options.

use super::Parse;

const FORM: &str =
    "write `DEVICE FOLDER TYPE OPTIONS 0 0`, with no space between options, and `\\040` for one in a path";

pub fn read(parse: &mut Parse<'_>) {
    parse.each_line(&['#'], |parse, line| {
        let fields: Vec<&str> = line.split_ascii_whitespace().take_while(|field| !field.starts_with('#')).collect();
        let [_, point, kind, ref rest @ ..] = fields[..] else {
            return parse.fault(line, "an entry has at least a device, a folder and a type", FORM);
        };
        if let Some(field) = rest.iter().skip(1).take(2).find(|field| field.parse::<i32>().is_err()) {
            parse.fault(field, "the two fields after the options are numbers, so this entry is skipped", FORM);
        } else if kind != "swap" && !point.starts_with('/') && point != "none" {
            parse.fault(point, "a mount point starts with `/`", FORM);
        } else if kind != "swap" {
            parse.set(line, point.trim_end_matches('/').replace("\\040", " "), *rest.first().unwrap_or(&""));
        }
    });
}
