//! Data on one line, with no more punctuation than a reader needs.

use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::{Serialize, forward_to_deserialize_any};

/// Far more than a plan has, so that a damaged line cannot exhaust the stack.
const DEEPEST: usize = 32;

/// The value as JSON, with a space after each `:` and `,`, and without the quotes that tell nothing.
pub fn flow(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("keys are strings");
    let mut out = String::with_capacity(json.len());
    let mut rest = json.as_str();
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(if first == '"' {
            string_length(rest).expect("JSON closes its strings")
        } else {
            first.len_utf8()
        });
        match first {
            '"' if is_word(&token[1..token.len() - 1]) => out.push_str(&token[1..token.len() - 1]),
            ':' | ',' => out.extend([first, ' ']),
            _ => out.push_str(token),
        }
        rest = after;
    }
    out
}

/// The length of the quoted string that `text` starts with.
fn string_length(text: &str) -> Option<usize> {
    let mut at = 1;
    while *text.as_bytes().get(at)? != b'"' {
        at += if text.as_bytes()[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn is_word(text: &str) -> bool {
    !["", "true", "false", "null"].contains(&text) && !text.ends_with(':') && text.chars().all(is_in_word)
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./:@=+".contains(c)
}

/// Reads what `flow` wrote from the start of `text`, and moves past it.
pub fn read<T: DeserializeOwned>(text: &mut &str) -> Option<T> {
    T::deserialize(Value::read(text, 0)?).ok()
}

/// A bare `1000` may be a number or a string, so a word waits for the type that reads it.
enum Value {
    Word(String),
    Quoted(String),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
}

impl Value {
    fn read(text: &mut &str, depth: usize) -> Option<Self> {
        if depth > DEEPEST {
            return None;
        }
        if skip(text, "[") {
            return items(text, "]", |text| Self::read(text, depth + 1)).map(Self::List);
        }
        if skip(text, "{") {
            let member = |text: &mut &str| {
                let key = Self::read(text, depth + 1)?;
                *text = text.strip_prefix(": ")?;
                Some((key, Self::read(text, depth + 1)?))
            };
            return items(text, "}", member).map(Self::Map);
        }
        if text.starts_with('"') {
            let (quoted, rest) = text.split_at(string_length(text)?);
            *text = rest;
            return serde_json::from_str(quoted).ok().map(Self::Quoted);
        }
        // No word ends in a colon, so that one follows a key.
        let word = text.split(|c| !is_in_word(c)).next()?.trim_end_matches(':');
        *text = &text[word.len()..];
        (!word.is_empty()).then(|| Self::Word(word.to_owned()))
    }
}

/// Moves past `mark`, and tells whether it was there.
pub fn skip(text: &mut &str, mark: &str) -> bool {
    let Some(rest) = text.strip_prefix(mark) else { return false };
    *text = rest;
    true
}

fn items<T>(text: &mut &str, end: &str, item: impl Fn(&mut &str) -> Option<T>) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while !skip(text, end) {
        if !items.is_empty() {
            *text = text.strip_prefix(", ")?;
        }
        items.push(item(text)?);
    }
    Some(items)
}

impl IntoDeserializer<'_> for Value {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Value {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Word(word) if word == "true" || word == "false" => visitor.visit_bool(word == "true"),
            Self::Word(text) | Self::Quoted(text) => visitor.visit_string(text),
            Self::List(items) => SeqDeserializer::new(items.into_iter()).deserialize_any(visitor),
            Self::Map(members) => MapDeserializer::new(members.into_iter()).deserialize_any(visitor),
        }
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Word(word) => visitor.visit_u64(word.parse().map_err(Error::custom)?),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Word(word) if word == "null" => visitor.visit_none(),
            other => visitor.visit_some(other),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Word(name) => visitor.visit_enum(name.into_deserializer()),
            Self::Map(members) => {
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(members.into_iter())))
            }
            other => other.deserialize_any(visitor),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_plain_words_lose_their_quotes() {
        let value = serde_json::json!({"a": ["/bin/sh", "x, y", "\"\\", "", "true", true, 1, "é"]});
        assert_eq!(super::flow(&value), r#"{a: [/bin/sh, "x, y", "\"\\", "", "true", true, 1, "é"]}"#);
    }
}
