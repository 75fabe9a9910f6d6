//! k3s and k0s: what is generated, the rules over raw settings, and boots against the stand-ins.

mod charts;
mod flags;
mod k0s;
mod k3s;
mod manifests;
mod rules;
mod settings;
mod site;
mod support;
mod upgrades;
