//! The pipeline for each node: resolve, lower, check.

use rayon::prelude::*;

use crate::blueprint::{Blueprint, Builder, Compiled, Inputs};
use crate::diagnostic::Report;
use crate::feature::{host, network, openbao};
use crate::resolve::{Member, Node, Project};
use crate::source::Sources;
use crate::{check, distribution};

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

fn lower(node: &Node<'_>, sources: &Sources, inputs: &Inputs, report: &mut Report) -> Blueprint {
    let mut builder = Builder::new(node, sources, inputs, report);
    openbao::lower(&mut builder);
    distribution::lower(&mut builder);
    network::lower(&mut builder);
    // The manifest's own settings come last, since they lie over what is generated.
    host::lower(&mut builder);
    builder.finish()
}
