//! What k3s servers must agree on.

use serde_json::Value;

use super::table::{EQUAL_ON_SERVERS, FLAGS};
use crate::diagnostic::{Report, Spanned};
use crate::distribution::SharedSettings;
use crate::manifest::Role;
use crate::resolve::Node;

pub(super) fn shared_settings(node: &Node<'_>) -> Option<SharedSettings> {
    let mut found = Report::default();
    let raw = FLAGS.read(node.settings.k3s.as_ref(), Role::ControlPlane, &[], &mut found);
    let is_set = |value: &Value| !value.is_null() && *value != false;
    let equal = raw.iter().filter(|(name, value)| EQUAL_ON_SERVERS.contains(name) && is_set(value));
    let mut settings: SharedSettings = equal.map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
    if let Some(disable) = raw.get("disable") {
        let items = disable.as_array().into_iter().flatten().filter_map(Value::as_str);
        if items.flat_map(|item| item.split(',')).any(|item| item.trim() == "servicelb") {
            settings.insert("disable: servicelb".to_owned(), Spanned::new(true.into(), disable.span));
        }
    }
    (!found.has_errors()).then_some(settings)
}
