//! Control planes that could reboot at the same time.

use super::schedule::Schedule;
use crate::diagnostic::{Report, Spanned};
use crate::resolve::{Member, Project};

crate::diagnostic::codes! {
    UPDATES_OVERLAP = Warning "updates-overlap",
        "Two control planes may reboot for an update at the same time, and the cluster's API would then be down.";
}

pub fn control_planes_take_turns(project: &Project, report: &mut Report) {
    let Some(kubernetes) = &project.cluster.kubernetes else { return };
    let mut earlier: Vec<(&Member, Spanned<Schedule>)> = Vec::new();
    for member in kubernetes.control_planes(&project.cluster.members) {
        // Mistakes in its settings are left to the rules for each node.
        let mut found = Report::default();
        let node = project.node(member, &mut found);
        let Some(schedule) = Schedule::of(&node).filter(|_| !found.has_errors()) else { continue };
        if member.elastic && !matches!(schedule.value, Schedule::Off) {
            let message = format!("the control planes of the pool {} may reboot for an update together", member.name);
            report.add(UPDATES_OVERLAP, schedule.span, message, "set `updates: off` there, and replace them in turn");
            return;
        }
        if let Some((other, theirs)) = earlier.iter().find(|(_, theirs)| theirs.overlaps(&schedule)) {
            let message = format!("{} and {} may reboot for an update together", other.name, member.name);
            let help = "give each control plane a window of its own, as in `updates: {day: sun, start: \"03:00\"}`";
            let diagnostic = report.add(UPDATES_OVERLAP, schedule.span, message, help);
            if theirs.span != schedule.span {
                diagnostic.also(theirs.span, "the other one");
            }
            return;
        }
        earlier.push((member, schedule));
    }
}
