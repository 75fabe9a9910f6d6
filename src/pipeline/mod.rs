//! The pipeline for each node: resolve, lower, check.

use rayon::prelude::*;

use crate::blueprint::{Blueprint, Builder, Compiled, Inputs};
use crate::check;
use crate::diagnostic::Report;
use crate::distribution::Setup;
use crate::feature::{host, network, openbao, socialweb};
use crate::resolve::{Member, Node, Project};
use crate::source::Sources;

/// How many nodes' diagnostics are held before they are merged.
const BATCH: usize = 256;

impl Project {
    /// Compiles as far as it can: after an error the blueprint is incomplete, and good only for finding more.
    pub fn compile<'a>(&'a self, member: &'a Member, inputs: &Inputs, report: &mut Report) -> Compiled<'a> {
        let node = self.node(member, report);
        let blueprint = lower(&node, &self.sources, inputs, report);
        let compiled = Compiled { node, blueprint };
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
            let result = each(&self.compile(member, inputs, &mut found), &mut found);
            check::waive(&self.cluster, &mut found);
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
    host::lower(&mut builder);
    builder.finish()
}
