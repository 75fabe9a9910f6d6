//! Files for `nft -f`. They give `flush` for each `flush ruleset`, and `input` for each chain that drops by default.

use super::{Parse, Setting};
use crate::diagnostic::{Report, Span, Spanned};
use crate::feature::network::rules::tables;

/// `is_whole` says that no other file includes it.
pub fn read(parse: &mut Parse<'_>, is_whole: bool) {
    let text = Spanned::new(parse.text.to_owned(), Span { end_line: u32::MAX, verbatim: true, ..Span::default() });
    let mut found = Report::default();
    let ruleset = tables::check_file(&text, is_whole, &mut found);
    for fault in found.sorted() {
        parse.add(parse.code, fault.span, &*fault.message, &*fault.help);
    }
    let setting = |key: &str, value: String, span| Setting { key: key.to_owned(), value, span };
    parse.out.settings.extend(ruleset.flushes.into_iter().map(|span| setting("flush", String::new(), span)));
    for chain in ruleset.closed_inputs {
        let ports: Vec<String> = chain.iter().map(ToString::to_string).collect();
        parse.out.settings.push(setting("input", ports.join(" "), chain.span));
    }
}
