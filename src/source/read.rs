//! Reads a `Tree` as a typed value, taking each scalar as the type that its field wants.
//!
//! serde stops at the first error. To find them all, the entry at fault is left out and the reading repeated.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::codes::{BOOT_VALUE_MISPLACED, KEY_MISSING, KEY_UNKNOWN, VALUE_INVALID};
use super::tree::boolean;
use super::{Entry, Tree, Value, misplaced};
use crate::diagnostic::{Code, Report, Span, Spanned, closest, slip, suggest};
use crate::syntax::{MARK, Text};

/// Beyond this many faults in one value, the rest wait for the next run.
const MAX_ERRORS: usize = 200;
/// The newtype name by which a type asks for the tree itself.
const HANDOVER: &str = "$swc::Tree";

thread_local! {
    /// serde has no channel for foreign data, so the tree crosses to the visitor here.
    static HANDED_OVER: Cell<Option<Tree>> = const { Cell::new(None) };
}

/// What can be read of `tree`. Each fault is reported, and its entry left out.
pub fn read<T: DeserializeOwned>(tree: &Tree, report: &mut Report) -> Option<T> {
    let state = State::default();
    let mut result = None;
    for _ in 0..MAX_ERRORS {
        match T::deserialize(Reader { tree, key: tree.span, state: &state }) {
            Ok(value) => result = Some(value),
            Err(error) => {
                if let Some((code, cause, fix)) = error.finding {
                    report.add(code, error.span.unwrap_or(tree.span), cause, fix);
                }
                if error.entry.is_some_and(|entry| state.left_out.borrow_mut().insert(entry)) {
                    continue;
                }
            }
        }
        break;
    }
    report.append(state.found.into_inner());
    result
}

/// Finds the faults of a layer that no node uses: it need not be complete, and its expressions stay unevaluated.
pub fn read_partial<T: DeserializeOwned>(tree: &Tree, report: &mut Report) {
    let mut found = Report::default();
    read::<T>(tree, &mut found);
    found.retain(|diagnostic| diagnostic.code.name != KEY_MISSING.name);
    report.append(found);
}

#[derive(Default)]
struct State {
    left_out: RefCell<HashSet<*const Tree>>,
    found: RefCell<Report>,
}

#[derive(Debug, Default)]
struct ReadError {
    /// Absent when the fault only follows from one that has been reported.
    finding: Option<(&'static Code, String, String)>,
    span: Option<Span>,
    /// The innermost entry or item that holds the error.
    entry: Option<*const Tree>,
    missing: Option<&'static str>,
}

impl ReadError {
    fn new(code: &'static Code, cause: String, fix: impl Into<String>) -> Self {
        Self { finding: Some((code, cause, fix.into())), ..Self::default() }
    }

    fn inside(mut self, entry: &Tree, span: Span) -> Self {
        self.span.get_or_insert(span);
        self.entry.get_or_insert(entry);
        self
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.finding.as_ref().map_or("", |(_, cause, _)| cause))
    }
}

impl std::error::Error for ReadError {}

impl de::Error for ReadError {
    /// The last line is the fix, as `Invalid` writes it.
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        let (cause, fix) = message.rsplit_once('\n').unwrap_or((&message, "correct the value"));
        Self::new(VALUE_INVALID, cause.to_owned(), fix)
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::new(VALUE_INVALID, format!("`{word}` is not a choice here"), suggest(word, known.iter().copied(), ""))
    }

    fn missing_field(key: &'static str) -> Self {
        Self {
            missing: Some(key),
            ..Self::new(KEY_MISSING, format!("`{key}` is missing"), format!("add `{key}:` here"))
        }
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    tree: &'a Tree,
    /// The key under which it stands.
    key: Span,
    state: &'a State,
}

impl<'a> Reader<'a> {
    fn unexpected(self, wanted: &str, fix: &str) -> ReadError {
        match self.tree.value {
            Value::Failed | Value::Expression(_) => ReadError::default(),
            _ => ReadError::new(VALUE_INVALID, format!("expected {wanted}, but found {}", self.tree.kind()), fix),
        }
    }

    fn marked_text(self) -> Result<&'a str, ReadError> {
        match &self.tree.value {
            Value::Scalar { text, .. } => Ok(text),
            Value::Blank => Ok(""),
            _ => Err(self.unexpected("one value", "write one value; put quotes around text with `: `, `[` or `{`")),
        }
    }

    fn text(self) -> Result<&'a str, ReadError> {
        let text = self.marked_text()?;
        let Some(hole) = text.split(MARK).nth(1) else { return Ok(text) };
        let fix = "write a fixed value here; put this one in a file's content or in a service's `environment`";
        Err(ReadError::new(
            BOOT_VALUE_MISPLACED,
            format!("`{hole}` is only known at boot, and this is needed now"),
            fix,
        ))
    }

    fn is_kept(self, tree: &Tree) -> bool {
        !tree.is_null() && !self.state.left_out.borrow().contains(&std::ptr::from_ref(tree))
    }

    /// In a map with fixed keys the values belong together, so each of them can stand for the map.
    fn mark_damaged(self, has_fixed_keys: bool) {
        let values = self.tree.entries().iter().take(if has_fixed_keys { 64 } else { 0 }).map(|entry| entry.value.span);
        self.state.found.borrow_mut().mark_damaged([self.tree.span, self.key].into_iter().chain(values));
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        keys: Option<&'a [&'a str]>,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        if !matches!(self.tree.value, Value::Map(_) | Value::Blank) {
            let example = keys.and_then(|keys| keys.first()).map_or("name", |key| key);
            return Err(self.unexpected("a map", &format!("write keys and values here, such as `{example}: ...`")));
        }
        let mut access = Entries { reader: self, rest: self.tree.entries().iter(), keys, current: None, meant: vec![] };
        visitor.visit_map(&mut access).map_err(|error| {
            let was_given = |key| self.tree.get(key).is_some_and(|value| !value.is_null() && !self.is_kept(value));
            match error.missing.filter(|_| error.entry.is_none()) {
                Some(key) if was_given(key) || access.meant.contains(&key) => ReadError::default(),
                _ => error,
            }
        })
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
            let text = self.text()?;
            let fix = || format!("write a whole number from {} to {}", <$type>::MIN, <$type>::MAX);
            let error = |_| ReadError::new(VALUE_INVALID, format!("{text:?} is not a number that fits here"), fix());
            visitor.$visit(text.parse().map_err(error)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = ReadError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.tree.value {
            Value::Map(_) => self.visit_entries(None, visitor),
            Value::List(_) => self.deserialize_seq(visitor),
            _ => self.deserialize_str(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let text = self.text()?;
        let error = || ReadError::new(VALUE_INVALID, format!("{text:?} is not a boolean"), "write `true` or `false`");
        visitor.visit_bool(boolean(text).ok_or_else(error)?)
    }

    whole_numbers!(deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        self.deserialize_str(visitor)
    }

    /// `Text` asks for bytes to say that it takes holes.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        self.marked_text()?;
        self.deserialize_newtype_struct(HANDOVER, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.tree.value {
            Value::Null | Value::Blank => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        if name == HANDOVER {
            if matches!(self.tree.value, Value::Failed | Value::Expression(_)) {
                return Err(ReadError::default());
            }
            HANDED_OVER.set(Some(self.tree.clone()));
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let is_list = matches!(self.tree.value, Value::List(_));
        visitor.visit_seq(Items { reader: self, rest: self.tree.items().iter(), is_list })
    }

    /// Asks for a map or, failing that, a list.
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, ReadError> {
        if matches!(self.tree.value, Value::Map(_)) {
            self.deserialize_map(visitor)
        } else {
            self.deserialize_seq(visitor)
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        self.visit_entries(None, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        self.visit_entries(Some(keys), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        visitor.visit_enum(self.text()?.into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u64 f32 f64 char byte_buf unit unit_struct tuple_struct identifier
    }
}

struct Items<'a> {
    reader: Reader<'a>,
    rest: std::slice::Iter<'a, Tree>,
    is_list: bool,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = ReadError;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, ReadError> {
        let left_out = |item: &Tree| self.reader.state.left_out.borrow().contains(&std::ptr::from_ref(item));
        let Some(tree) = self.rest.find(|item| !self.is_list || !left_out(item)) else { return Ok(None) };
        seed.deserialize(Reader { tree, ..self.reader }).map(Some).map_err(|error| error.inside(tree, tree.span))
    }
}

struct Entries<'a> {
    reader: Reader<'a>,
    rest: std::slice::Iter<'a, Entry>,
    /// The keys that a struct takes; a map takes any.
    keys: Option<&'a [&'a str]>,
    current: Option<&'a Entry>,
    /// The keys that misspelt ones seem to mean, which are therefore not missing as well.
    meant: Vec<&'a str>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = ReadError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, ReadError> {
        for entry in &mut self.rest {
            if let (Some(keys), Some(key)) = (self.keys, entry.key.as_str())
                && !keys.contains(&key)
            {
                self.meant.extend(closest(key, keys.iter().copied()));
                let fix = match misplaced::help(key).filter(|_| slip(key, keys.iter().copied()).is_none()) {
                    Some(elsewhere) => elsewhere.to_owned(),
                    None => suggest(key, keys.iter().copied(), "remove it; `swc-gen schema` lists the keys"),
                };
                let cause = format!("there is no key `{}` here", Text::from(key).shown());
                self.reader.state.found.borrow_mut().add(KEY_UNKNOWN, entry.key.span, cause, fix);
                self.reader.mark_damaged(true);
            } else if self.reader.is_kept(&entry.value) {
                self.current = Some(entry);
                let key = seed.deserialize(Reader { tree: &entry.key, ..self.reader });
                return key.map(Some).map_err(|error| error.inside(&entry.value, entry.key.span));
            } else if !entry.value.is_null() {
                self.reader.mark_damaged(self.keys.is_some());
            }
        }
        Ok(None)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, ReadError> {
        let Entry { key, value } = self.current.ok_or_else(ReadError::default)?;
        seed.deserialize(Reader { tree: value, key: key.span, ..self.reader })
            .map_err(|error| error.inside(value, value.span))
    }
}

/// Receives the tree that a `Reader` hands over, and reads `T` from the same place.
struct Receiver<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Receiver<T> {
    type Value = (Tree, T);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value of a manifest")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, reader: D) -> Result<Self::Value, D::Error> {
        let tree = HANDED_OVER.take().ok_or_else(|| de::Error::custom("this is not read from a manifest"))?;
        Ok((tree, T::deserialize(reader)?))
    }
}

/// A value left as it was written: raw settings, or one that takes several forms.
#[derive(Clone, Debug)]
pub struct Raw(pub Tree);

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let (tree, de::IgnoredAny) = reader.deserialize_newtype_struct(HANDOVER, Receiver(PhantomData))?;
        Ok(Self(tree))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let (tree, value) = reader.deserialize_newtype_struct(HANDOVER, Receiver(PhantomData))?;
        Ok(Self::new(value, tree.span))
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let (tree, de::IgnoredAny) = reader.deserialize_bytes(Receiver(PhantomData))?;
        Ok(match tree.value {
            Value::Scalar { text, .. } => text.into(),
            _ => Self::default(),
        })
    }
}

/// Gives a wrapper the schema of what it wraps.
macro_rules! schema_as {
    ($(impl$(<$parameter:ident>)? for $wrapper:ty as $inner:ty;)*) => {$(
        impl$(<$parameter: JsonSchema>)? JsonSchema for $wrapper {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                <$inner>::schema_name()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<$inner>()
            }
        }
    )*};
}

schema_as! {
    impl for Raw as serde_json::Value;
    impl for Text as String;
    impl<T> for Spanned<T> as T;
}
