//! The structure of raw nftables tables. The firewall is one transaction, so one bad line would leave the node without.
//!
//! This is no full parser: the rest of a rule's syntax is for nft itself, through `check --with-tools`.

mod file;

use std::collections::BTreeSet;

pub use file::{check_file, closed_inputs};

use crate::diagnostic::{Code, Report, Spanned, closest, suggest};
use crate::syntax::nft;

crate::diagnostic::codes! {
    NFT_FLUSH = Error "nft-flush",
        "`flush ruleset` erases the rules of kube-proxy and the CNI plugins. A raw table is replaced whole on each load, \
         so it needs no flush.";
    NFT_SYNTAX = Error "nft-syntax",
        "nft would refuse a raw table, and with it the whole firewall: a brace or quote is unmatched, a word is \
         misplaced or too long, or a chain or set is not defined.";
}

/// Text that is not nftables at all would give a fault for each line.
const MOST_FAULTS: usize = 20;
const IN_TABLE: [&str; 16] = [
    "chain",
    "set",
    "map",
    "flowtable",
    "counter",
    "quota",
    "limit",
    "ct",
    "secmark",
    "synproxy",
    "flags",
    "comment",
    "define",
    "redefine",
    "undefine",
    "include",
];
/// What starts a rule in releases after the one that the keywords are from.
const NEWER_KEYWORDS: [&str; 6] = ["last", "vxlan", "geneve", "gre", "gretap", "tunnel"];
const HOOKS: [&str; 7] = ["prerouting", "input", "forward", "output", "postrouting", "ingress", "egress"];
const NAT_HOOKS: [(&str, &[&str]); 4] = [
    ("masquerade", &["postrouting"]),
    ("snat", &["postrouting", "input"]),
    ("dnat", &["prerouting", "output"]),
    ("redirect", &["prerouting", "output"]),
];

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    offset: usize,
}

/// The tokens up to a line's end or a semicolon, with whatever their braces hold.
type Statement<'t, 'a> = &'t [Token<'a>];

struct Table<'a> {
    body: &'a Spanned<String>,
    report: &'a mut Report,
    faults: usize,
}

pub(super) fn check(body: &Spanned<String>, report: &mut Report) {
    let mut table = Table { body, report, faults: 0 };
    let Some(tokens) = table.tokens().filter(|tokens| table.is_balanced(tokens)) else { return };
    let mut defined = BTreeSet::new();
    for statement in statements(&tokens) {
        table.declaration(statement);
        defined.extend(statement.get(1).map(|name| (statement[0].text == "chain", name.text)));
    }
    if tokens.iter().all(|token| token.text != "include") {
        table.references(&tokens, &defined);
    }
}

fn statements<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = Statement<'t, 'a>> {
    let mut depth = 0;
    let ends_one = move |token: &Token<'_>| {
        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
        depth == 0 && ["\n", ";"].contains(&token.text)
    };
    tokens.split(ends_one).filter(|statement| !statement.is_empty())
}

impl<'a> Table<'a> {
    fn add(&mut self, code: &'static Code, token: Token<'_>, message: impl Into<String>, help: impl Into<String>) {
        self.faults += 1;
        if self.faults <= MOST_FAULTS {
            let span = self.body.span.at_offset(self.body, token.offset, token.text.chars().count());
            self.report.add(code, span, message, help);
        }
    }

    fn tokens(&mut self) -> Option<Vec<Token<'a>>> {
        let text: &'a str = self.body;
        let mut tokens = Vec::new();
        let mut offset = 0;
        while let Some(first) = text[offset..].chars().next() {
            let rest = &text[offset..];
            let length = match first {
                '#' => rest.find('\n').unwrap_or(rest.len()),
                '\\' if rest.starts_with("\\\n") => 2,
                '"' if rest[1..].contains('"') => rest[1..].find('"').unwrap_or_default() + 2,
                '"' | '\r' => {
                    let (message, help) = match first {
                        '"' => ("this quote is never closed", "close it"),
                        _ => ("nft does not take CRLF line ends", "save the text with LF line ends"),
                    };
                    self.add(NFT_SYNTAX, Token { text: &rest[..1], offset }, message, help);
                    return None;
                }
                _ => rest.find(|c| " \t\r\n{};,\"#".contains(c)).unwrap_or(rest.len()).max(1),
            };
            if !" \t#\\".contains(first) {
                tokens.push(Token { text: &rest[..length], offset });
            }
            offset += length;
        }
        Some(tokens)
    }

    fn is_balanced(&mut self, tokens: &[Token<'_>]) -> bool {
        let mut open = Vec::new();
        for token in tokens {
            if token.text == "{" {
                open.push(*token);
            } else if token.text == "}" && open.pop().is_none() {
                self.add(
                    NFT_SYNTAX,
                    *token,
                    "this brace closes nothing",
                    "remove it: the table's own braces are added",
                );
                return false;
            }
        }
        open.last().inspect(|brace| self.add(NFT_SYNTAX, **brace, "this brace is never closed", "add `}`")).is_none()
    }

    fn declaration(&mut self, statement: Statement<'_, '_>) {
        let first = statement[0];
        match (first.text, &statement[1..]) {
            ("flush", _) => self.flush(first),
            ("table", _) => {
                self.add(
                    NFT_SYNTAX,
                    first,
                    "the key already names the table",
                    "write only what stands between its braces",
                );
            }
            ("chain" | "set" | "map" | "flowtable", [name, open, inside @ .., _]) if open.text == "{" => {
                if let Err(invalid) = nft::check_name(name.text) {
                    self.add(NFT_SYNTAX, *name, invalid.cause, invalid.fix);
                }
                if first.text == "chain" {
                    self.chain(inside);
                }
            }
            (kind @ ("chain" | "set" | "map" | "flowtable"), _) => {
                self.add(
                    NFT_SYNTAX,
                    first,
                    format!("the {kind} has no name or no body"),
                    format!("write `{kind} NAME {{` on one line"),
                );
            }
            (word, _) if IN_TABLE.contains(&word) => {}
            (word, _) => {
                let help = closest(word, IN_TABLE)
                    .map_or("put rules inside `chain NAME { ... }`".into(), |it| format!("did you mean `{it}`?"));
                self.add(NFT_SYNTAX, first, format!("`{word}` cannot start a line of a table"), help);
            }
        }
    }

    fn flush(&mut self, token: Token<'_>) {
        self.add(
            NFT_FLUSH,
            token,
            "a flush would wipe rules that are not this table's",
            "remove it: the table is replaced on each load",
        );
    }

    fn chain(&mut self, inside: &[Token<'_>]) {
        let mut base = None;
        for statement in statements(inside) {
            let first = statement[0];
            let words: Vec<&str> = statement.iter().map(|token| token.text).collect();
            match words[..] {
                ["flush", ..] => self.flush(first),
                ["type", kind, "hook", hook, ..] if words.contains(&"priority") => {
                    let is_sound =
                        self.one_of(statement[1], &["filter", "nat", "route"]) & self.one_of(statement[3], &HOOKS);
                    base = is_sound.then_some((kind, hook));
                }
                ["type", ..] => {
                    let help = "write `type filter hook input priority filter;`";
                    self.add(NFT_SYNTAX, first, "a base chain needs its type, hook and priority", help);
                }
                ["policy", verdict, ..] if !verdict.starts_with('$') => {
                    _ = self.one_of(statement[1], &["accept", "drop"])
                }
                _ => self.rule(statement, base),
            }
        }
    }

    fn one_of(&mut self, token: Token<'_>, choices: &[&str]) -> bool {
        let is_known = choices.contains(&token.text);
        if !is_known {
            let help = suggest(token.text, choices.iter().copied(), "");
            self.add(NFT_SYNTAX, token, format!("`{}` is not a choice here", token.text), help);
        }
        is_known
    }

    /// `base` is the chain's type and hook.
    fn rule(&mut self, statement: Statement<'_, '_>, base: Option<(&str, &str)>) {
        let first = statement[0];
        let starters = || nft::keywords().chain(NEWER_KEYWORDS);
        if first.text.chars().all(|c| c.is_ascii_alphabetic()) && !starters().any(|word| word == first.text) {
            let help =
                suggest(first.text, starters(), "start with a match or a verdict, such as `tcp dport 22 accept`");
            self.add(NFT_SYNTAX, first, format!("no rule starts with `{}`", first.text), help);
        }
        let mut depth = 0;
        for (at, token) in statement.iter().enumerate() {
            depth += i32::from(token.text == "{") - i32::from(token.text == "}");
            let before = at.checked_sub(1).map_or("", |at| statement[at].text);
            // These words also name a connection's status and an ICMP type.
            let is_value = depth > 0 || ["status", "type", ",", "!=", "==", "!", "&", "|"].contains(&before);
            let hooks = NAT_HOOKS.iter().find(|(word, _)| *word == token.text && !is_value).map(|(_, hooks)| hooks);
            if let (Some(hooks), Some((kind, hook))) = (hooks, base)
                && (kind != "nat" || !hooks.contains(&hook))
            {
                let help = format!("move it to a chain of `type nat hook {}`", hooks[0]);
                self.add(NFT_SYNTAX, *token, format!("the kernel refuses `{}` in this chain", token.text), help);
            }
            self.operand(before, *token);
        }
    }

    fn operand(&mut self, before: &str, token: Token<'_>) {
        let value = token.text.trim_matches('"');
        let (message, help) = match before {
            "comment" if value.len() > 128 => ("the comment is too long", "keep it within 128 bytes"),
            "iifname" | "oifname" if token.text.starts_with('"') && value.trim_end_matches('*').len() > 15 => {
                ("no interface has so long a name", "use at most 15 characters")
            }
            "dport" | "sport" if value.parse::<u64>().is_ok_and(|port| port > 65535) => {
                ("there is no such port", "write a number up to 65535")
            }
            _ => return,
        };
        self.add(NFT_SYNTAX, token, message, help);
    }

    /// `defined` holds each declared name, and whether it is a chain's.
    fn references(&mut self, tokens: &[Token<'_>], defined: &BTreeSet<(bool, &str)>) {
        for pair in tokens.windows(2) {
            let (is_chain, name) = match (pair[0].text, pair[1].text.strip_prefix('@')) {
                ("jump" | "goto", _) => (true, pair[1].text),
                // `@th,16,16` and its like are raw payload.
                (_, Some(name)) if !["ll", "nh", "th", "ih"].contains(&name) => (false, name),
                _ => continue,
            };
            if self.faults < MOST_FAULTS && nft::check_name(name).is_ok() && !defined.contains(&(is_chain, name)) {
                let (kind, known) =
                    (if is_chain { "chain" } else { "set" }, defined.iter().filter(|it| it.0 == is_chain));
                let help = suggest(name, known.map(|it| it.1), "define it in this table");
                self.add(NFT_SYNTAX, pair[1], format!("this table has no {kind} `{name}`"), help);
            }
        }
    }
}
