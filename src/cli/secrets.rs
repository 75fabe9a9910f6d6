//! `swc-gen secrets`.

use std::path::PathBuf;

use super::session::{ManifestArgs, Outcome, conclude, note, print};
use crate::diagnostic::Format;
use crate::manifest::Role;
use crate::pipeline::folder::cannot;
use crate::pipeline::{self, ignoring};
use crate::resolve::{Member, Project};
use crate::review::listed;
use crate::secrets::lifetime::{self, Order, State};
use crate::secrets::{ENCRYPTED_ENDING, IGNORE_FILE, Keeper, is_for_git};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen secrets
  swc-gen secrets --status
  swc-gen secrets --rotate admin.kubeconfig
  swc-gen secrets prod.yaml --secrets keys")]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// The secrets folder [default: secrets/CLUSTER beside the manifest]
    #[arg(long, value_name = "DIR")]
    secrets: Option<PathBuf>,
    /// Write nothing; list each secret with its expiry and its nodes
    #[arg(long)]
    status: bool,
    /// Renew this secret, and say which nodes to update
    #[arg(long, value_name = "NAME", conflicts_with = "status")]
    rotate: Option<String>,
}

pub fn run(args: Args) -> Outcome {
    let _turn = args.manifest.take_turn(None)?;
    let (project, report) = args.manifest.load_with_secrets(args.secrets.as_deref(), Format::Human)?;
    conclude(&report, &project.sources, Format::Human)?;
    if args.status {
        return status(&project, &args);
    }
    let mut keeper = Keeper::open(&project, args.secrets.as_deref())?;
    keeper.encrypt()?;
    let rotated = args.rotate.as_ref().map(|name| keeper.rotate(name).map(|order| (name, order))).transpose()?;
    if rotated.is_none() {
        keeper.make_missing()?;
    }
    let lock = keeper.lock()?;
    let has_new_lock = pipeline::lock::save(&lock)?;
    print(keeper.written.iter().map(|path| format!("{}\n", path.display())).collect::<String>().as_bytes())?;
    if keeper.is_encrypted() {
        let path = project.path.with_file_name(IGNORE_FILE);
        if ignoring::open_secrets_folder(&project.path).map_err(|error| cannot("write", &path, &error))? {
            keeper.notes.push(format!("Changed {}, so that git sees the encrypted files.", path.display()));
        }
    }
    let advice = advice_on_git(&mut keeper);
    keeper.warnings.iter().for_each(|warning| note(&format!("warning: {warning}\n")));
    keeper.notes.iter().for_each(|done| note(&format!("{done}\n")));
    let commit = if has_new_lock { format!(" Commit {}.", lock.path().display()) } else { String::new() };
    note(&match keeper.written.len() {
        0 => format!("Nothing to make in {}.{commit}\n", keeper.folder().display()),
        count => format!("Made {count} in {}. {advice}{commit}\n", keeper.folder().display()),
    });
    if let Some((name, order)) = rotated {
        note(&after_rotation(&project, name, &order));
    }
    Ok(())
}

/// What to do with the folder. It warns where git does not treat it as it should.
fn advice_on_git(keeper: &mut Keeper<'_>) -> &'static str {
    let is_encrypted = keeper.is_encrypted();
    let folder = keeper.folder().display().to_string();
    let seen = ignoring::seen_by_git(keeper.folder());
    let is_plain = |name: &&String| if is_encrypted { !is_for_git(name) } else { !name.starts_with('.') };
    let exposed: Vec<String> = seen.iter().flatten().filter(is_plain).cloned().collect();
    if !exposed.is_empty() {
        keeper.warnings.push(format!(
            "git tracks {} in {folder}. Run `git rm --cached` on each, and count a secret that was committed as known",
            listed(&exposed)
        ));
    }
    let is_hidden = seen.is_some_and(|seen| !seen.iter().any(|name| name.ends_with(ENCRYPTED_ENDING)));
    if is_encrypted && is_hidden && !keeper.written.is_empty() {
        keeper.warnings.push(format!(
            "git ignores the encrypted files; `git check-ignore -v {folder}` names the pattern to remove"
        ));
    }
    match (is_encrypted, exposed.is_empty()) {
        (true, _) => "Commit the folder: its secrets are encrypted.",
        (false, true) => "Back the folder up: git ignores it.",
        (false, false) => "Back the folder up.",
    }
}

fn names<'a>(members: impl IntoIterator<Item = &'a Member>) -> Vec<String> {
    let name = |member: &Member| format!("{}{}", if member.elastic { "pool " } else { "" }, member.name);
    members.into_iter().map(name).collect()
}

fn status(project: &Project, args: &Args) -> Outcome {
    let mut states = lifetime::states(project, args.secrets.as_deref())?;
    let carried = project.carried_secrets();
    // What the folder does not answer for comes from sops.
    for name in carried.keys() {
        states.entry(name.clone()).or_insert(State::Lasting);
    }
    let now = time::OffsetDateTime::now_utc();
    let width = states.keys().map(String::len).max().unwrap_or(0).max("SECRET".len());
    let mut table = format!("{:width$}  {:20}  NODES\n", "SECRET", "EXPIRES");
    for (name, state) in &states {
        let expiry = match state {
            State::Missing => "(missing)".to_owned(),
            State::Lasting => "never".to_owned(),
            State::Ends(end) => format!("{}{}", end.date(), if *end <= now { " (expired)" } else { "" }),
        };
        let nodes = carried.get(name).map_or("none".to_owned(), |members| listed(&names(members.iter().copied())));
        table += &format!("{name:width$}  {expiry:20}  {nodes}\n");
    }
    print(table.as_bytes())
}

fn after_rotation(project: &Project, name: &str, order: &Order) -> String {
    let cluster = &project.cluster;
    let of_role = |role: Role| names(cluster.nodes().filter(|member| member.role == role));
    let mut turns = of_role(Role::ControlPlane);
    let mut rest = Vec::new();
    let closing = match order {
        Order::NoNode => return format!("No node has {name}. Copies of the old one work until they expire.\n"),
        Order::ControlPlanes => {
            "The old token then stops working. Nodes that have joined need no other; new machines need the new bundles."
        }
        Order::ControlPlanesThenWorkers => {
            rest = of_role(Role::Worker);
            "An agent that restarts with the old token cannot connect. New machines need the new bundles."
        }
        Order::NodeThenAll(node) => {
            turns = vec![node.clone()];
            rest = names(cluster.nodes().filter(|member| *member.name.value != **node));
            "Its pods are cut off from each other node until that one is updated."
        }
    };
    turns.extend((!rest.is_empty()).then(|| format!("in any order: {}", listed(&rest))));
    let turns: String = turns.iter().zip(1..).map(|(turn, number)| format!("{number}. {turn}\n")).collect();
    let is_read_at_boot = project.declared_secrets().iter().any(|(own, it)| &*own.value == name && !it.is_carried());
    let first = if is_read_at_boot { "Put the new value where the nodes read it. " } else { "" };
    format!(
        "{first}Run `swc-gen bundle`, and then `swc-boot apply --update BUNDLE` on these nodes, in this order:\n{turns}{closing}\n"
    )
}
