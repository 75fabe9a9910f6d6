//! What only one node has, and the words that stand for it where nodes are shown together.

use std::sync::Arc;

use super::tree::ReviewTree;
use crate::resolve::network::nth_address;

/// Each value with its word. A range comes before the addresses, since it may hold one's text.
#[derive(Clone, Default)]
pub struct Identity(Vec<(String, String)>);

impl Identity {
    /// `member` is `nodes/NAME` or `pools/NAME`.
    pub fn of(member: &str, tree: &ReviewTree) -> Self {
        let (index, name) = (tree.index(), member.strip_prefix("nodes/"));
        let mut pairs = Vec::new();
        for kind in ["pod-range", "pod-gateway", "address", "fingerprint"] {
            let entry = kind.replace("gateway", "range");
            let lines = index.lines().filter_map(|line| line.strip_prefix(&entry)?.strip_prefix(' '));
            let own = lines.filter_map(|rest| match rest.split_once(' ') {
                Some((secret, value)) => {
                    name.filter(|name| replace_word(secret, name, "") != secret).map(|_| value.to_owned())
                }
                None if kind == entry => Some(rest.to_owned()),
                None => Some(nth_address(rest.parse().ok()?, 1).to_string()),
            });
            let word = |number| if number == 1 { format!("<{kind}>") } else { format!("<{kind}-{number}>") };
            pairs.extend(own.zip(1..).map(|(value, number)| (value, word(number))));
        }
        pairs.extend(name.map(|name| (name.to_owned(), "<node>".to_owned())));
        Self(pairs)
    }

    pub fn remove_from(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (own, word)| replace_word(&text, own, word))
    }

    /// A file that is no text stays as it is.
    pub fn remove_from_file(&self, bytes: &Arc<[u8]>) -> Arc<[u8]> {
        str::from_utf8(bytes).map_or_else(|_| bytes.clone(), |text| self.remove_from(text).into_bytes().into())
    }

    pub fn fill(&self, tree: &ReviewTree) -> ReviewTree {
        let fill = |text: &str| self.0.iter().fold(text.to_owned(), |text, (own, word)| text.replace(word, own));
        let file = |bytes: &Arc<[u8]>| {
            str::from_utf8(bytes).map_or_else(|_| bytes.clone(), |text| fill(text).into_bytes().into())
        };
        ReviewTree(tree.0.iter().map(|(name, bytes)| (name.clone(), file(bytes))).collect())
    }

    /// As `node=NAME address=ADDRESS`.
    pub fn to_line(&self) -> String {
        let (others, name) = self.0.split_at(self.0.len().saturating_sub(1));
        let pairs = name.iter().chain(others).map(|(own, word)| format!("{}={own}", word.trim_matches(['<', '>'])));
        pairs.collect::<Vec<_>>().join(" ")
    }

    /// With the node's member name.
    pub fn from_line(line: &str) -> Option<(String, Self)> {
        let pairs = line.split_whitespace().map(|pair| pair.split_once('=')).collect::<Option<Vec<_>>>()?;
        let (_, name) = pairs.first().filter(|(word, _)| *word == "node")?;
        Some((
            format!("nodes/{name}"),
            Self(pairs.iter().map(|(word, own)| (own.to_string(), format!("<{word}>"))).collect()),
        ))
    }
}

fn replace_word(text: &str, word: &str, with: &str) -> String {
    let mut out = String::new();
    let mut done = 0;
    for (at, _) in text.match_indices(word) {
        let end = at + word.len();
        // A node may be called `address`.
        let is_a_word = text[..at].ends_with('<') && text[end..].starts_with(['>', '-']);
        if !is_a_word && !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric)
        {
            out.extend([&text[done..at], with]);
            done = end;
        }
    }
    out + &text[done..]
}
