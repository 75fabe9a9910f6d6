//! kubeadm: real clusters from compiler output, its documents under the real validator, and the Kubernetes rules.

mod boots;
mod documents;
mod install;
mod premises;
mod recovery;
mod releases;
mod rules;
mod support;
mod upgrades;
