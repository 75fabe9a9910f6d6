//! From a manifest to artifacts, as functions that commands call.
//!
//! Compiling, which this file holds, is pure. The other files read what it is given and write what it gives.

pub mod bundle;
mod carry;
pub mod executors;
pub mod folder;
pub mod ignoring;
pub mod image;
pub mod index;
pub mod lock;
pub mod private;
pub mod release;
pub mod revision;
pub mod starter;
pub mod turn;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use carry::shipment;
use rayon::prelude::*;

use crate::blueprint::{Blueprint, Builder, Compiled, Inputs};
use crate::check::{self, Tools};
use crate::diagnostic::Report;
use crate::distribution::Setup;
use crate::emit::Carrier;
use crate::feature::{host, network, openbao, socialweb};
use crate::resolve::{Member, Node, Project};
use crate::source::Sources;

/// How many nodes' diagnostics are held before they are merged.
const BATCH: usize = 256;

/// Reads the manifest and checks the cluster. The report may hold errors even so: nodes are still worth checking.
pub fn load(sources: Arc<Sources>, report: &mut Report) -> Option<Project> {
    let project = Project::load(sources, report)?;
    check::project(&project, report);
    Some(project)
}

/// Finds every mistake of every node, also those that only its carrier can show, and writes no output.
pub fn check_nodes(project: &Project, inputs: &Inputs, tools: Option<&Tools>, report: &mut Report) {
    project.compile_each(&project.cluster.all_members(), inputs, report, |compiled, report| {
        let carrier = Carrier::native(compiled.node.system());
        check::delivery::warn_unused(compiled, &[carrier], report);
        if compiled.node.platform().user_data.is_some() {
            let shipment = carry::shipment(compiled, inputs, report);
            let mut fitted = shipment.carry(carrier);
            if fitted.too_large.is_none() && compiled.node.takes_startup_script() {
                fitted = shipment.carry(Carrier::StartupScript);
            }
            check::delivery::size(compiled, &fitted, report);
        }
        if let Some(tools) = tools.filter(|_| !report.has_errors()) {
            // No real secret reaches a tool.
            let fitted = carry::shipment(compiled, &Inputs::STAND_IN, &mut Report::default()).carry(carrier);
            tools.check(compiled, fitted.unpacked().unwrap_or_default(), report);
        }
    });
    check::unused_waivers(&project.cluster, report);
}

impl Project {
    /// Each secret that travels in a bundle, with the members that get it.
    pub fn carried_secrets(&self) -> BTreeMap<String, Vec<&Member>> {
        let members = self.cluster.all_members();
        let names =
            |compiled: &Compiled<'_>, _: &mut Report| Vec::from_iter(compiled.blueprint.secrets.keys().cloned());
        let mut carried = BTreeMap::<_, Vec<_>>::new();
        for (member, names) in
            members.iter().zip(self.compile_each(&members, &Inputs::NAMED, &mut Report::default(), names))
        {
            names.into_iter().for_each(|name| carried.entry(name).or_default().push(*member));
        }
        carried
    }

    /// Compiles as far as it can: after an error the blueprint is incomplete, and good only for finding more.
    pub fn compile<'a>(&'a self, member: &'a Member, inputs: &Inputs, report: &mut Report) -> Compiled<'a> {
        let node = self.node(member, report);
        let blueprint = lower(&node, &self.sources, inputs, report);
        let compiled = Compiled::new(node, blueprint);
        check::node(&compiled, report);
        compiled
    }

    /// Compiles the members on all cores, and keeps only what `each` makes of them, in order.
    /// `each` is given that node's own report.
    pub fn compile_each<T: Send>(
        &self,
        members: &[&Member],
        inputs: &Inputs,
        report: &mut Report,
        each: impl Fn(&Compiled<'_>, &mut Report) -> T + Sync,
    ) -> Vec<T> {
        let one = |member: &&Member| {
            let mut found = Report::default();
            let compiled = self.compile(member, inputs, &mut found);
            let result = each(&compiled, &mut found);
            check::waive(&compiled.node, &mut found);
            (result, found)
        };
        let mut results = Vec::with_capacity(members.len());
        for batch in members.chunks(BATCH) {
            // One node is done before threads would have started.
            let done: Vec<_> =
                if batch.len() == 1 { batch.iter().map(one).collect() } else { batch.par_iter().map(one).collect() };
            for (member, (result, found)) in batch.iter().zip(done) {
                report.absorb(&member.name, found);
                results.push(result);
            }
        }
        results
    }
}

/// Within a phase, steps keep the order in which they are added here.
fn lower(node: &Node<'_>, sources: &Sources, inputs: &Inputs, report: &mut Report) -> Blueprint {
    let setup = Setup::of(node);
    let kubelet = setup.as_ref().map(|setup| &setup.kubelet);
    let mut builder = Builder::new(node, sources, inputs, report);
    match kubelet {
        Some(kubelet) if kubelet.prep_unit.is_some() => socialweb::join::lower(&mut builder, kubelet),
        _ => openbao::lower(&mut builder),
    }
    if let Some(setup) = &setup {
        setup.lower(&mut builder);
        socialweb::meshd::lower(&mut builder, &setup.kubelet);
    }
    network::lower(&mut builder, kubelet);
    // The manifest's own settings come last, since they lie over what is generated.
    host::lower(&mut builder, kubelet);
    builder.finish()
}
