//! Command lines and configuration keys, held to a table of flags.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Outcome, require};

/// Values by flag. Only a list has more than one.
pub struct Flags {
    kinds: BTreeMap<&'static str, &'static str>,
    pub values: BTreeMap<String, Vec<String>>,
}

impl Flags {
    /// `table` has a command, a flag and a kind on each line.
    pub fn new(table: &'static str, command: &str) -> Self {
        let rows = table.lines().filter_map(|line| line.strip_prefix(command)?.strip_prefix('\t')?.split_once('\t'));
        Self { kinds: rows.collect(), values: BTreeMap::new() }
    }

    fn kind(&self, name: &str) -> Outcome<&'static str> {
        self.kinds.get(name).copied().ok_or_else(|| format!("flag provided but not defined: {name}").into())
    }

    pub fn add(&mut self, name: &str, value: &str) -> Outcome {
        let kind = self.kind(name)?;
        let fits = match kind {
            "bool" => value.parse::<bool>().is_ok(),
            "int" => value.parse::<i64>().is_ok(),
            "duration" => value == "0" || value.ends_with(['s', 'm', 'h']),
            _ => !value.is_empty(),
        };
        require(fits, format!("{value:?} is no {kind}, as {name} needs"))?;
        let values = self.values.entry(name.to_owned()).or_default();
        require(kind == "list" || values.is_empty(), format!("{name} is given twice"))?;
        values.push(value.to_owned());
        Ok(())
    }

    pub fn add_arguments(&mut self, arguments: &[&str]) -> Outcome {
        let mut rest = arguments.iter().copied();
        while let Some(word) = rest.next() {
            let flag = word.strip_prefix("--").ok_or_else(|| format!("{word:?} is not a flag"))?;
            match flag.split_once('=') {
                Some((name, value)) => self.add(name, value)?,
                None if self.kind(flag)? == "bool" => self.add(flag, "true")?,
                None => self.add(flag, rest.next().unwrap_or_default())?,
            }
        }
        Ok(())
    }

    /// A key of a configuration file replaces an earlier file's, unless it ends in a plus.
    pub fn add_key(&mut self, key: &str, value: &Value) -> Outcome {
        self.values.remove(key);
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let name = key.trim_end_matches('+');
        require(self.kind(name)? != "string" || value.is_string(), format!("YAML has changed the text of {name}"))?;
        items.iter().try_for_each(|item| self.add(name, &item.as_str().map_or_else(|| item.to_string(), str::to_owned)))
    }

    pub fn one(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.last().map(String::as_str)
    }

    pub fn needed(&self, name: &str) -> Outcome<&str> {
        self.one(name).ok_or_else(|| format!("--{name} is required").into())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.one(name) == Some("true")
    }

    /// A list's items, split at commas too.
    pub fn all(&self, name: &str) -> Vec<String> {
        self.values.get(name).into_iter().flatten().flat_map(|value| value.split(',')).map(str::to_owned).collect()
    }
}
