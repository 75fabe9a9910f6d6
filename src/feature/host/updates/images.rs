//! Systems that update as a whole, through an agent of their own.

use minijinja::context;
use serde_json::json;

use super::schedule::Schedule;
use super::{NAME, script_unit};
use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, Edit, EditLines, STATE_DIR, UnitName};
use crate::diagnostic::{Span, Spanned};
use crate::syntax::templates::builtin;
use crate::syntax::toml;
use crate::syntax::unit::{self, UnitFile};

pub(super) fn zincati(b: &mut Builder<'_>, schedule: Spanned<Schedule>, joined: Vec<String>) {
    let agent = UnitName::known("zincati.service");
    let updates = match schedule.value {
        Schedule::Off => json!({"enabled": false}),
        Schedule::Immediate => json!({"strategy": "immediate"}),
        Schedule::Window(window) => {
            let days: Vec<&str> = window.days().iter().map(|day| day.name()).collect();
            let window = json!({"days": days, "start_time": window.start, "length_minutes": window.minutes.get()});
            json!({"strategy": "periodic", "periodic": {"window": [window]}})
        }
    };
    // After Zincati's own files, and before those that its manual has users write.
    let path = AbsPath::known(format!("/etc/zincati/config.d/50-{}-updates.toml", b.node.cluster.prefix()));
    b.file(path.clone(), File::new(toml::document(&json!({"updates": updates})), schedule.span));
    b.known_unit(&agent, schedule.span).reads.push(path);
    if !matches!(schedule.value, Schedule::Off) {
        hold_back(b, &agent, UnitFile::default(), joined, schedule.span);
    }
}

/// The settings go in a drop-in, so that `update.conf`, which lies over them, stays the user's.
pub(super) fn locksmith(b: &mut Builder<'_>, schedule: Spanned<Schedule>, joined: Vec<String>) {
    let agent = UnitName::known("locksmithd.service");
    let origin = schedule.span;
    let settings = |variables: &[String]| {
        let words: Vec<String> = variables.iter().map(|variable| unit::word(variable)).collect();
        UnitFile::default().service("Environment", words.join(" "))
    };
    match schedule.value {
        Schedule::Off => {
            b.drop_in(&agent, &drop_in_name(b), settings(&["REBOOT_STRATEGY=off".into()]), origin);
            // Otherwise an update is still installed, and the next reboot takes it.
            let edits = [Edit::Set { prefix: "SERVER=".into(), line: "SERVER=disabled".into() }].into();
            let edit = Action::EditLines(EditLines { path: AbsPath::known("/etc/flatcar/update.conf"), edits });
            b.step(TaskId::MAIN, Phase::Identity, step("turn updates off", edit), origin);
        }
        Schedule::Immediate => hold_back(b, &agent, UnitFile::default(), joined, origin),
        Schedule::Window(window) => {
            let start = format!("REBOOT_WINDOW_START={}", window.opening());
            let length = format!("REBOOT_WINDOW_LENGTH={}m", window.minutes.get());
            // locksmith goes by local time.
            hold_back(b, &agent, settings(&[start, length, "TZ=UTC".into()]), joined, origin);
        }
    }
}

fn drop_in_name(b: &Builder<'_>) -> String {
    format!("50-{}-updates.conf", b.node.cluster.prefix())
}

/// Keeps the agent from starting until the node has joined. A task would do that too, but `status --wait` would then
/// wait for it.
fn hold_back(b: &mut Builder<'_>, agent: &UnitName, drop_in: UnitFile, joined: Vec<String>, origin: Span) {
    // `seal` empties this folder, so an image does not pass the marker on.
    let marker = format!("{STATE_DIR}/may-update");
    b.drop_in(agent, &drop_in_name(b), drop_in.unit("ConditionPathExists", &marker), origin);
    let values = context! { joined, marker, agent };
    let file = script_unit(b, "let the system update itself", builtin!("updates/agent.sh"), values, origin);
    b.unit(&b.node.cluster.service(NAME), file.installed(), origin);
}
