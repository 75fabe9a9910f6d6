//! Whole files for `nft -f`, and what an input chain that drops by default lets in.

use std::collections::BTreeSet;

use super::{NFT_SYNTAX, Statement, Table, Token, statements};
use crate::diagnostic::{Report, Span, Spanned, suggest};
use crate::syntax::{Ports, nft};

const COMMANDS: [&str; 6] = ["table", "flush", "include", "define", "add", "delete"];

#[derive(Default)]
pub struct Ruleset {
    /// Each `flush ruleset`.
    pub flushes: Vec<Span>,
    /// The input chains that drop by default, each with the only TCP ports that it lets in.
    pub closed_inputs: Vec<Spanned<Vec<Ports>>>,
}

/// `is_whole` says that no other file includes it, so that it starts outside any table.
pub fn check_file(text: &Spanned<String>, is_whole: bool, report: &mut Report) -> Ruleset {
    let mut ruleset = Ruleset::default();
    let mut table = Table { body: text, report, faults: 0 };
    let Some(tokens) = table.tokens().filter(|tokens| table.is_balanced(tokens)) else { return ruleset };
    // A command outside a table may add to any chain, and define any name.
    let mut is_closed = is_whole && tokens.iter().all(|token| token.text != "include");
    if is_closed {
        table.variables(&tokens);
    }
    let mut defined = BTreeSet::new();
    for statement in statements(&tokens) {
        let first = statement[0];
        match (first.text, statement.get(1).map(|token| token.text), inside(statement)) {
            ("flush", Some("ruleset"), _) if ruleset.flushes.is_empty() => ruleset.flushes.push(span_of(text, first)),
            ("flush" | "define" | "delete" | "destroy", ..) | ("table", _, None) => {}
            ("table", _, Some(body)) => {
                if let [_, family, _, open, ..] = statement
                    && open.text == "{"
                {
                    table.one_of(*family, &nft::FAMILIES);
                }
                for declaration in statements(body) {
                    table.declaration(declaration);
                    defined.extend(declaration.get(1).map(|name| (declaration[0].text == "chain", name.text)));
                }
                ruleset.closed_inputs.extend(closed_in(text, body));
            }
            ("chain", ..) if is_whole && statement.get(2).is_some_and(|open| open.text == "{") => {
                table.add(NFT_SYNTAX, first, "a chain stands inside a table", "put it in `table inet NAME { ... }`");
            }
            (word, ..) if is_whole && !word.starts_with('$') && !nft::keywords().any(|known| known == word) => {
                table.add(NFT_SYNTAX, first, "no command of nft starts so", suggest(word, COMMANDS, ""));
            }
            _ => is_closed = false,
        }
    }
    if is_closed {
        table.references(&tokens, &defined);
    } else {
        ruleset.closed_inputs.clear();
    }
    ruleset
}

impl Table<'_> {
    /// For a text that includes no other, and that no other includes.
    fn variables(&mut self, tokens: &[Token<'_>]) {
        let definitions = tokens.windows(2).filter(|pair| ["define", "redefine"].contains(&pair[0].text));
        let name =
            |text: &'_ str| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().map(str::to_owned);
        let defined: BTreeSet<String> = definitions.filter_map(|pair| name(pair[1].text)).collect();
        for token in tokens {
            if token.text.strip_prefix('$').and_then(name).is_some_and(|it| !it.is_empty() && !defined.contains(&it)) {
                self.add(NFT_SYNTAX, *token, "nothing defines this variable", "add `define NAME = VALUE` above it");
            }
        }
    }
}

/// As `Ruleset::closed_inputs`, for what stands between a table's braces.
pub fn closed_inputs(body: &Spanned<String>) -> Vec<Spanned<Vec<Ports>>> {
    let mut table = Table { body, report: &mut Report::default(), faults: 0 };
    table.tokens().map(|tokens| closed_in(body, &tokens)).unwrap_or_default()
}

fn span_of(text: &Spanned<String>, token: Token<'_>) -> Span {
    text.span.at_offset(text, token.offset, token.text.len())
}

/// What the statement's braces hold.
fn inside<'t, 'a>(statement: Statement<'t, 'a>) -> Option<&'t [Token<'a>]> {
    let open = statement.iter().position(|token| token.text == "{")?;
    statement.get(open + 1..statement.len() - 1)
}

fn closed_in(text: &Spanned<String>, table: &[Token<'_>]) -> Vec<Spanned<Vec<Ports>>> {
    let closed = |chain: &[Token<'_>]| {
        let pair = |words: [&str; 2]| chain.windows(2).find(|pair| [pair[0].text, pair[1].text] == words);
        let policy = pair(["hook", "input"]).and(pair(["policy", "drop"]))?;
        let ports: Option<Vec<Vec<Ports>>> = statements(chain).map(tcp_ports).collect();
        Some(Spanned::new(ports?.concat(), span_of(text, policy[0])))
    };
    statements(table).filter(|it| it[0].text == "chain").filter_map(inside).filter_map(closed).take(8).collect()
}

/// The TCP ports to which a rule may admit a new connection from outside. `None` if that could be any.
fn tcp_ports(rule: Statement<'_, '_>) -> Option<Vec<Ports>> {
    let words: Vec<&str> = rule.iter().map(|token| token.text.trim_matches(['"', ':'])).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    if has(&["jump", "goto", "include", "queue", "!="]) || has(&["vmap"]) && !has(&["established"]) {
        return None;
    }
    let is_for_others = has(&["established"]) && !has(&["new"])
        || has(&["lo"]) && !has(&["{"])
        || has(&["udp", "icmp", "icmpv6", "ipv6-icmp", "igmp"]) && !has(&["tcp"]);
    if is_for_others || !has(&["accept"]) {
        return Some(Vec::new());
    }
    let after = &words[words.iter().position(|word| *word == "dport")? + 1..];
    let set = match after {
        ["{", rest @ ..] => &rest[..rest.iter().position(|word| *word == "}")?],
        _ => after.get(..1)?,
    };
    let number = |word: &str| match word {
        "ssh" => "22".parse().ok(),
        "http" => "80".parse().ok(),
        "https" => "443".parse().ok(),
        other => other.parse().ok(),
    };
    set.iter().filter(|word| ![",", "\n"].contains(word)).map(|word| number(word)).collect()
}
