//! Which holes need which others, and which hold a secret.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use super::{Hole, HoleName, OpenBao, Source, Template, Transform};

/// `H` is a hole, or what the compiler keeps with one.
pub struct HoleGraph<'a, H = Hole> {
    pub holes: &'a BTreeMap<HoleName, H>,
    pub openbao: Option<&'a OpenBao>,
}

impl<'a, H: Borrow<Hole>> HoleGraph<'a, H> {
    /// The holes that a hole's value is made of, or that are needed to find it.
    pub fn inputs(&self, hole: &'a Hole) -> Vec<&'a HoleName> {
        let mut templates = hole.source.locators();
        templates.extend(hole.parts());
        if let Source::Openbao { .. } = hole.source
            && let Some(server) = self.openbao
        {
            templates.extend([&server.address, &server.mount, &server.role]);
            templates.extend(&server.namespace);
            templates.extend(server.jwt.locators());
            templates.extend(server.jwt.text());
        }
        templates.into_iter().flat_map(Template::holes).collect()
    }

    /// These holes, and every other that filling them may resolve.
    pub fn behind<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<(&'a HoleName, &'a H)> {
        self.reach(names, |hole| self.inputs(hole))
    }

    /// A secret whose value is part of one of these holes. One that only helps to find a value is not part of it.
    pub fn secret_among<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<&'a HoleName> {
        let held = self.reach(names, |hole| hole.parts().flat_map(Template::holes).collect());
        held.into_iter().find(|(_, hole)| H::borrow(hole).secret).map(|(name, _)| name)
    }

    /// Whether a hole is secret, or holds the value of one that is.
    pub fn is_secret(&self, name: &str) -> bool {
        self.secret_among([name]).is_some()
    }

    /// Whether a hole is needed in order to find itself.
    pub fn is_circular(&self, name: &HoleName) -> bool {
        let Some(hole) = self.holes.get(name) else { return false };
        let inputs = self.inputs(hole.borrow()).into_iter().map(|input| &**input);
        self.behind(inputs).iter().any(|(input, _)| *input == name)
    }

    fn reach<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
        next: impl Fn(&'a Hole) -> Vec<&'a HoleName>,
    ) -> Vec<(&'a HoleName, &'a H)> {
        let mut open: Vec<_> = names.into_iter().filter_map(|name| self.holes.get_key_value(name)).collect();
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        while let Some((name, hole)) = open.pop() {
            if seen.insert(name) {
                open.extend(next(hole.borrow()).into_iter().filter_map(|name| self.holes.get_key_value(name)));
                found.push((name, hole));
            }
        }
        found
    }
}

/// The names of the holes in these templates.
pub fn holes_in<'a>(templates: impl IntoIterator<Item = &'a Template>) -> impl Iterator<Item = &'a str> {
    templates.into_iter().flat_map(Template::holes).map(|name| &**name)
}

impl Hole {
    /// The templates whose text becomes part of the value.
    fn parts(&self) -> impl Iterator<Item = &Template> {
        self.source.text().into_iter().chain(self.transforms.iter().filter_map(Transform::text))
    }
}

impl Source {
    /// The templates that say where the value is.
    fn locators(&self) -> Vec<&Template> {
        match self {
            Self::Command(words) => words.iter().collect(),
            Self::Openbao { mount, path, .. } => vec![mount, path],
            Self::File(_) | Self::Credential(_) | Self::HostName | Self::Address { .. } | Self::Text(_) => Vec::new(),
        }
    }

    /// The template that is the value.
    fn text(&self) -> Option<&Template> {
        match self {
            Self::Text(text) => Some(text),
            Self::File(_)
            | Self::Command(_)
            | Self::Credential(_)
            | Self::Openbao { .. }
            | Self::HostName
            | Self::Address { .. } => None,
        }
    }
}

impl Transform {
    /// The template that it may add to the value.
    fn text(&self) -> Option<&Template> {
        match self {
            Self::UnlessPrefixed { prepend, .. } => Some(prepend),
            Self::Trim
            | Self::StripWhitespace
            | Self::StripNewlines
            | Self::Lowercase
            | Self::JsonField(_)
            | Self::EnvField(_)
            | Self::OfFamily(_)
            | Self::CertificateHash
            | Self::Gzip
            | Self::Base64 => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_secret_passes_into_what_holds_it_and_not_into_what_it_finds() {
        let holes: BTreeMap<HoleName, Hole> = from_value(json!({
            "role": {"source": {"file": "/role"}, "secret": true},
            "joined": {"source": {"text": "a ${{ role }}"}},
            "prefixed": {"source": "host-name", "transforms": [{"unless-prefixed": {"prefix": "", "prepend": "${{ joined }}"}}]},
            "found": {"source": {"openbao": {"mount": "kv", "path": "a", "field": "b"}}},
            "loop": {"source": {"command": ["echo", "${{ loop }}"]}},
        }))
        .unwrap();
        let server = json!({"address": "a", "mount": "jwt", "role": "${{ role }}", "jwt": {"file": "/jwt"}});
        let server: OpenBao = from_value(server).unwrap();
        let graph = HoleGraph { holes: &holes, openbao: Some(&server) };
        let those = |test: &dyn Fn(&HoleName) -> bool| {
            holes.keys().filter(|name| test(name)).map(|name| &**name).collect::<Vec<_>>()
        };
        assert_eq!(those(&|name| graph.is_secret(name)), ["joined", "prefixed", "role"]);
        assert_eq!(those(&|name| graph.is_circular(name)), ["loop"]);
        assert_eq!(graph.behind(["found"]).iter().map(|(name, _)| &***name).collect::<Vec<_>>(), ["found", "role"]);
    }
}
