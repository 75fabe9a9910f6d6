//! Shapes that many settings share.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, Visitor};

use crate::bundle::Arch;
use crate::diagnostic::{Span, Spanned};
use crate::source::{Raw, Tree};

/// A collection by name or path, whose keys remember their lines.
pub type Map<K, V> = BTreeMap<Spanned<K>, V>;
/// A setting that may be left out.
pub type Maybe<T> = Option<Spanned<T>>;
pub type List<T> = Vec<Spanned<T>>;

/// A map whose order matters: as written, lower layers first.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(inline, with = "BTreeMap<String, V>", bound = "V: JsonSchema", description = "")]
pub struct Ordered<K, V>(pub Vec<(Spanned<K>, V)>);

impl<K, V> Default for Ordered<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Ordered<K, V> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_map(Self::default())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Ordered<K, V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// One value, or a map that says more.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(inline, untagged, description = "")]
pub enum OneOr<One, Many> {
    One(One),
    Many(Many),
}

impl<'de, One: Deserialize<'de>, Many: Deserialize<'de>> Deserialize<'de> for OneOr<One, Many> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        struct Either<One, Many>(PhantomData<(One, Many)>);

        impl<'de, One: Deserialize<'de>, Many: Deserialize<'de>> Visitor<'de> for Either<One, Many> {
            type Value = OneOr<One, Many>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("one value or a map")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                One::deserialize(text.into_deserializer()).map(OneOr::One)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Many::deserialize(MapAccessDeserializer::new(map)).map(OneOr::Many)
            }
        }

        reader.deserialize_any(Either(PhantomData))
    }
}

/// One value for every machine, or one for each architecture.
pub type ByArch<T> = Spanned<OneOr<T, BTreeMap<Arch, Spanned<T>>>>;

impl<T> ByArch<T> {
    pub fn for_arch(&self, arch: Arch) -> Option<Spanned<&T>> {
        match &self.value {
            OneOr::One(value) => Some(Spanned::new(value, self.span)),
            OneOr::Many(each) => each.get(&arch).map(|value| Spanned::new(&value.value, value.span)),
        }
    }

    pub fn is_one(&self) -> bool {
        matches!(self.value, OneOr::One(_))
    }
}

/// A cluster setting that is evaluated for each node. The cluster itself sees only that it is there, and its keys.
#[derive(Clone, Debug)]
pub struct PerNode<T>(Tree, PhantomData<T>);

impl<T> PerNode<T> {
    pub fn span(&self) -> Span {
        self.0.span
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|value| !value.is_null())
    }
}

impl<'de, T> Deserialize<'de> for PerNode<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Raw::deserialize(reader).map(|Raw(tree)| Self(tree, PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for PerNode<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// Another program's settings, passed on as they are written.
#[derive(Clone, Debug)]
pub struct RawMap(pub Tree);

impl<'de> Deserialize<'de> for RawMap {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let Raw(tree) = Raw::deserialize(reader)?;
        match tree.value {
            crate::source::Value::Map(_) => Ok(Self(tree)),
            _ => Err(de::Error::custom(format!("expected a map, but found {}\nwrite keys and values", tree.kind()))),
        }
    }
}

impl JsonSchema for RawMap {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "RawMap".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object"})
    }
}
